"""What an error from a provider means, whether to try again, and when.

Gateways pass on other vendors' errors, so one reading serves every kind.
"""

import math
import re
import time
from collections.abc import Mapping
from typing import Any

from driftd.answers import Answer, FaultKind, Finish, Request
from driftd.providers import outcomes
from driftd.providers.documents import to_text

# These tell more than the HTTP status does. Other codes count only inside a reply whose status is a success.
_OVER_THE_STATUS = (FaultKind.QUOTA, FaultKind.AUTH, FaultKind.MODEL_NOT_FOUND)
_RANK = {code: rank for rank, code in enumerate(outcomes.ERROR_CODES)}
_TOKEN_LIMIT = r"max_?(completion_?|output_?|new_?)?tokens|max_gen_len|num_predict"
# Vendors' spellings of the parameters that some models refuse.
_SPELLINGS = ("temperature", r"top[_ ]?p", r"top[_ ]?k", "seed", r"\w*log_?prob\w*|log probabilities", _TOKEN_LIMIT)
_BY_STATUS = {
    401: FaultKind.AUTH,
    402: FaultKind.QUOTA,
    403: FaultKind.AUTH,
    404: FaultKind.MODEL_NOT_FOUND,
    407: FaultKind.CONNECTION,
    408: FaultKind.TIMEOUT,
    409: FaultKind.SERVER,
    410: FaultKind.MODEL_NOT_FOUND,
    424: FaultKind.SERVER,
    429: FaultKind.RATE_LIMIT,
    498: FaultKind.SERVER,  # Groq has no spare capacity
    499: FaultKind.SERVER,  # Google cancelled the call
}
_TEMPORARY = {FaultKind.RATE_LIMIT, FaultKind.SERVER, FaultKind.TIMEOUT}
_RESETS = {"x-ratelimit-remaining-requests", "x-ratelimit-remaining-tokens"}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Rejection:
    """An error reply. `error` is the envelope's error object, or the whole body where there is no envelope."""

    def __init__(self, status: int, headers: Mapping[str, str], error: Any) -> None:
        self.headers = headers
        self.error: dict[str, Any] = error if isinstance(error, dict) else {"message": to_text(error)}
        inner = str(self.error.get("code"))
        self.status = int(inner) if status < 300 and re.fullmatch(r"[45]\d\d", inner) else status
        self.message = to_text(self.error.get("message") or self.error.get("detail") or error or "")
        labels = [self.error.get(key) for key in ("code", "type", "status", "details", "innererror")]
        self.codes = to_text([*labels, headers.get("x-amzn-errortype")])[:20_000].lower()
        metadata = self.error.get("metadata")
        upstream = to_text(metadata.get("raw") or "") if isinstance(metadata, dict) else ""  # behind OpenRouter
        self._words = f"{self.message[:2000]} {upstream[:2000]}".lower()
        upstream_codes = re.findall(r'"(?:code|type)": ?"(\w+)"', upstream[:2000].lower())
        # Only whole values count: `details` may hold sentences, and Azure lists each filter by name.
        written = [*re.findall(r'"([\w.]+)(?:"(?!:)|:)', self.codes), inner.lower(), *upstream_codes]
        known = {code.partition(".")[0].replace("_", "") for code in written} & _RANK.keys()
        self._meanings = [outcomes.ERROR_CODES[code] for code in sorted(known, key=_RANK.__getitem__)]
        self.kind = self._classify()

    def _classify(self) -> FaultKind:
        coded = next((meaning for meaning in self._meanings if isinstance(meaning, FaultKind)), None)
        if "perday" in self.codes or (self.status < 500 and outcomes.SPENT_IN_WORDS.search(self._words)):
            return FaultKind.QUOTA
        if coded and coded in _OVER_THE_STATUS:
            return coded
        if self.status == 400 and outcomes.NO_MODEL_IN_WORDS.search(self._words):
            return FaultKind.MODEL_NOT_FOUND
        if self.status in _BY_STATUS:
            return _BY_STATUS[self.status]
        if self.status >= 300:
            return FaultKind.SERVER if self.status >= 500 else FaultKind.BAD_REQUEST
        return coded or FaultKind.SERVER

    def as_answer(self) -> Answer | None:
        """The empty answer to grade, if the error is the work of a filter or the model's own malformed output."""
        finish = next((meaning for meaning in self._meanings if isinstance(meaning, Finish)), None)
        if self.kind is FaultKind.QUOTA or self.status in (401, 429):
            return None
        if not finish and "html" in self.headers.get("content-type", ""):  # a proxy's filter, not the model's
            return None
        flagged = "invalid_prompt" in self.codes and "flagged" in self._words
        if finish is Finish.FILTERED or flagged or outcomes.FILTERED_IN_WORDS.search(self._words):
            # With a 5xx, it is the filter that failed.
            return Answer("", Finish.FILTERED, "content_filter") if self.status < 500 else None
        if finish:
            return Answer("", finish, to_text(self.error.get("code") or self.error.get("type") or ""))
        if "failed_generation" in self.error or outcomes.MALFORMED_OUTPUT_IN_WORDS.search(self._words):
            return Answer("", Finish.OTHER, "malformed_output")
        return None

    def refused_parameter(self, request: Request) -> str:
        """The parameter that the error is about, under the request's own name for it; empty if there is none."""
        if self.kind is not FaultKind.BAD_REQUEST and self.status != 403:  # OpenAI's status for logprobs
            return ""
        sent = [*request.params, *(["logprobs"] if request.logprobs else [])]
        named = to_text(self.error.get("param") or "")
        if named in sent:
            return named
        # The first to be mentioned: the rest of a message may offer another, or quote the whole request.
        words = f"{named.lower()} {self._words}".partition('"input":')[0]
        mentions = [
            (found.start(), name)
            for spelling in _SPELLINGS
            for name in sent
            if re.fullmatch(spelling, name.lower()) and (found := re.search(rf"\b({spelling})\b", words))
        ]
        return min(mentions)[1] if mentions else ""

    @property
    def temporary(self) -> bool:
        advice = self.headers.get("x-should-retry")
        if advice == "false":
            return False
        return self.kind in _TEMPORARY or (advice == "true" and self.kind is FaultKind.BAD_REQUEST)

    def wait(self) -> float | None:
        """The seconds that the provider asks for before the next try."""
        if (milliseconds := _number(self.headers.get("retry-after-ms"))) is not None:
            return milliseconds / 1000
        if (seconds := _retry_after(self.headers.get("retry-after"))) is not None:
            return seconds
        if delay := re.search(r'"retrydelay":"([^"]+)"', self.codes):
            return _duration(delay[1])
        empty = [name for name in _RESETS if self.headers.get(name) == "0"]
        resets = (_duration(self.headers.get(name.replace("remaining", "reset"), "")) for name in empty)
        return max(resets, default=0) or None


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None


def _retry_after(text: str | None) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    if not text or (seconds := _number(text)) is not None:
        return seconds if text else None
    try:
        date = parsedate_tz(text)
        return max(0.0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None


def _duration(text: str) -> float:
    """Reads 12.5s, 6m0s or 20ms."""
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"(\d+(?:\.\d+)?)(ms|s|m|h)", text[:40]))
