"""Turns an HTTP reply into a storable answer, or into a failure that says what to do."""

import re
from typing import Any

from msgspec.structs import replace

from driftd.answers import Answer, FaultKind, Finish, Request, ToolCall
from driftd.providers.bodies import Reply
from driftd.providers.caches import sign_of_replay
from driftd.providers.details import storable_details
from driftd.providers.documents import BadDocument, parse, well_formed
from driftd.providers.failure import Failure
from driftd.providers.kind import Kind
from driftd.providers.redaction import Redactor
from driftd.providers.rejections import Rejection

_MEANING = {
    FaultKind.RATE_LIMIT: "rate limited; lower concurrency or set requests_per_minute",
    FaultKind.QUOTA: "the quota or credit is spent; check the account's billing and limits",
    FaultKind.AUTH: "access was refused; check the key and its permissions",
    FaultKind.MODEL_NOT_FOUND: "no such model; it may be retired, or model or base_url may be wrong",
    FaultKind.BAD_REQUEST: "the request was refused",
    FaultKind.SERVER: "the provider failed",
    FaultKind.TIMEOUT: "the provider timed out",
    FaultKind.CONNECTION: "the proxy wants credentials",
}
SHAPE_ERRORS = (LookupError, TypeError, AttributeError, ValueError, OverflowError)


class Rejected(Failure):
    def __init__(self, rejection: Rejection) -> None:
        meaning = _MEANING[rejection.kind]
        if 300 <= rejection.status < 400:
            target = re.split("[?#]", rejection.headers.get("location", ""))[0]
            meaning = f"redirects are not followed; set base_url to match {target}"
        status = f"HTTP {rejection.status}" if rejection.status >= 300 else f"an error inside HTTP {rejection.status}"
        text = f"{meaning} ({status})" + (f": {rejection.message}" if rejection.message else "")
        super().__init__(rejection.kind, text, temporary=rejection.temporary, wait=rejection.wait())
        self.rejection = rejection


def document_in(reply: Reply, kind: Kind) -> Any:
    """The body of a reply that reports no error."""
    if reply.status >= 300:
        rejection = Rejection(reply.status, reply.headers, _error_in(reply))
        if rejection.kind is FaultKind.MODEL_NOT_FOUND and not kind.needs_model:
            rejection.kind = FaultKind.BAD_REQUEST
        raise Rejected(rejection)
    if not (kind.replies_in_json or reply.stream):
        return reply.text()
    try:
        document = well_formed(reply.stream.reply(reply.closed_properly)) if reply.stream else parse(reply.text())
    except BadDocument as error:
        raise Failure(FaultKind.BAD_REPLY, f"the reply {error}: {_gist(reply)}", temporary=True) from None
    try:
        reported = kind.error_in(document)
    except SHAPE_ERRORS:
        raise misshapen(reply, kind.expected()) from None
    if reported:
        raise Rejected(Rejection(reply.status, reply.headers, reported))
    return document


def answer_in(reply: Reply, kind: Kind, request: Request, redactor: Redactor) -> Answer:
    if sign := sign_of_replay(reply.headers):
        advice = "use kind: litellm" if "litellm" in sign else "turn it off for driftd"
        raise Failure(FaultKind.CACHED, f"a gateway replayed the answer from its cache ({sign}); {advice}")
    try:
        return _storable(kind.answer(document_in(reply, kind), reply.headers, request), reply, redactor)
    except Rejected as rejected:
        if blocked := kind.blocked(rejected.rejection):
            return _storable(blocked, reply, redactor)
        raise
    except SHAPE_ERRORS:
        raise misshapen(reply, kind.expected()) from None


def misshapen(reply: Reply, expected: str) -> Failure:
    return Failure(FaultKind.BAD_REPLY, f"the reply does not hold {expected}: {_gist(reply)}", temporary=True)


def _storable(answer: Answer, reply: Reply, redactor: Redactor) -> Answer:
    name = redactor.name
    if not isinstance(answer.text, str):
        raise TypeError
    return replace(
        storable_details(answer, redactor),
        text=redactor.storable(answer.text),
        finish=Finish.TOOL_CALLS if answer.tool_calls and answer.finish is Finish.STOP else answer.finish,
        raw_finish=name(answer.raw_finish),
        tool_calls=tuple(
            ToolCall(name(call.name), redactor.storable(call.arguments), name(call.id)) for call in answer.tool_calls
        ),
        model=name(answer.model),
        fingerprint=name(answer.fingerprint),
        logprobs=redactor.storable(answer.logprobs),
        latency=reply.seconds,
        first_token_latency=reply.stream.first_token if reply.stream else None,
    )


def _error_in(reply: Reply) -> Any:
    try:
        document = parse(reply.message())
    except BadDocument:
        return _gist(reply) if reply.body else ""
    if isinstance(document, list) and document:
        document = document[0]
    return (document.get("error") or document) if isinstance(document, dict) else document


def _gist(reply: Reply) -> str:
    # Far longer than any message, so that a secret is whole when it is removed.
    text = reply.message()[:65_536].strip()
    if text.startswith("<"):
        title = re.search(r"<title>([^<]*)</title>", text, re.IGNORECASE)
        return f"an HTML page titled {title[1]}" if title else "an HTML page"
    return f"a stream that begins {text}" if reply.stream else text or "it is empty"
