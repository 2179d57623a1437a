"""A team's own endpoint, such as a whole RAG app or agent: a template for the request and paths into the reply."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlencode, urlsplit

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from driftd.answers import Answer, Finish, Request, ToolCall, Usage
from driftd.config.models import ProviderConfig, Section
from driftd.providers.credentials import names_a_credential
from driftd.providers.documents import digest, to_text, tokens, tool_arguments
from driftd.providers.kind import BadProvider, Kind
from driftd.providers.kinds.http_template import Template, leaves
from driftd.providers.kinds.openai import FINISH


def _checked_path(written: str) -> str:
    """Also takes `$.a.0.b`, as other tools write it."""
    path = re.sub(r"^\$\.?", "", written.strip()) or "@"
    if re.fullmatch(r"[\w.\[\]-]+", path):
        path = re.sub(r"(?:^|\.)(\d+)(?=\.|\[|$)", r"[\1]", path)
    try:
        jmespath.compile(path)
    except (JMESPathError, RecursionError):
        raise ValueError('must be a JMESPath, such as result.choices[0].text or data."final-answer"') from None
    return path


ReplyPath = Annotated[str, AfterValidator(_checked_path)]


class Http(Kind):
    needs_model = False

    class Options(Section):
        method: Annotated[Literal["POST", "PUT", "GET"], BeforeValidator(lambda text: str(text).upper())] = "POST"
        body: JsonValue = None
        query: dict[str, str | int | float | bool] = Field(default_factory=dict)
        api_key_header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]+$")
        reply: Literal["json", "text"] = "json"
        answer_path: ReplyPath | None = None
        error_path: ReplyPath = "error"
        model_path: ReplyPath | None = None
        fingerprint_path: ReplyPath | None = None
        finish_reason_path: ReplyPath | None = None
        prompt_tokens_path: ReplyPath | None = None
        completion_tokens_path: ReplyPath | None = None
        tool_calls_path: ReplyPath | None = None
        session_path: ReplyPath | None = None

    def __init__(self, config: ProviderConfig) -> None:
        super().__init__(config)
        options = self.options
        self.method = options.method
        self.replies_in_json = options.reply == "json"
        written_paths = sorted(key for key in options.model_fields_set if key.endswith("_path"))
        if not self.replies_in_json and written_paths:
            raise BadProvider(written_paths[0], "has no meaning with reply: text")
        if self.replies_in_json and not options.answer_path:
            raise BadProvider("answer_path", "is required: where the answer is in the reply, such as result.text")
        if self.method == "GET" and options.body is not None:
            raise BadProvider("body", "cannot be sent with method: GET; use query")
        self._template = Template(options.body, options.query)
        if "session" in self._template.names and not options.session_path:
            raise BadProvider("session_path", "is required where the request has {{session}}")
        self._paths = {key: jmespath.compile(path) for key, path in options if key.endswith("_path") and path}

    def headers(self, key: str) -> dict[str, str]:
        header = self.options.api_key_header
        return {"Accept": "application/json, */*", **({header: key} if key and header else super().headers(key))}

    def written_secrets(self) -> list[str]:
        written = leaves([self._template.body, self.options.query])
        return [text for key, text in written if names_a_credential(key) and "{{" not in text]

    def url(self, request: Request) -> str:
        url = urlsplit(self.base_url)
        added = urlencode(self._template.query_for(request))
        return url._replace(query="&".join(filter(None, [url.query, added]))).geturl() if added else self.base_url

    def body(self, request: Request) -> Any:
        return self._template.body_for(request)

    def error_in(self, reply: Any) -> Any:
        return self._find("error_path", reply)

    def answer(self, reply: Any, headers: Mapping[str, str], request: Request) -> Answer:
        if not self.replies_in_json:
            if "html" in headers.get("content-type", "") and re.match(r"\s*<(!doctype|html)", reply, re.IGNORECASE):
                raise ValueError
            return Answer(reply)
        calls = tuple(map(_tool_call, self._find("tool_calls_path", reply) or ()))
        text = self._find("answer_path", reply)
        reason = self._text("finish_reason_path", reply)
        finish = FINISH.get(reason.lower(), Finish.OTHER)
        if text is None and not calls and finish is Finish.STOP:
            raise LookupError
        return Answer(
            text="" if text is None else to_text(text),
            finish=finish,
            raw_finish=reason,
            tool_calls=calls,
            model=self._text("model_path", reply),
            fingerprint=self._text("fingerprint_path", reply),
            usage=Usage(
                tokens(self._find("prompt_tokens_path", reply)), tokens(self._find("completion_tokens_path", reply))
            ),
            native=self._find("session_path", reply),
        )

    def expected(self) -> str:
        return f"anything at answer_path ({self.options.answer_path})" if self.replies_in_json else "plain text"

    def describe(self) -> dict[str, str]:
        written = self.options.model_dump(exclude_defaults=True)
        return {key: digest(value) if key in ("body", "query") else value for key, value in written.items()}

    def _find(self, path: str, reply: Any) -> Any:
        return self._paths[path].search(reply) if path in self._paths else None

    def _text(self, path: str, reply: Any) -> str:
        found = self._find(path, reply)
        return "" if found is None else to_text(found)


def _tool_call(call: Any) -> ToolCall:
    if isinstance(call, str):
        return ToolCall(call, {})
    function = call.get("function") or call
    arguments = next((function[key] for key in ("arguments", "args", "input") if key in function), None)
    return ToolCall(function["name"], tool_arguments(arguments), call.get("id"))
