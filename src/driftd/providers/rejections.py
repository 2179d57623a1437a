"""What an error from a provider means, whether to try again, and when.

Gateways pass on other vendors' errors, so one reading serves every kind.
"""

import math
import re
import time
from collections.abc import Mapping
from typing import Any

from driftd.answers import FaultKind
from driftd.providers.documents import to_text

_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|spend_limit|usage_limit_exceeded|budget_exceeded|billing_error"
    r"|billing_hard_limit|servicequotaexceeded|perday"
)
_SPENT_IN_WORDS = re.compile(
    r"credit balance is too low|specified (workspace )?api usage limits|budget has been exceeded"
)
_BAD_KEY = re.compile(r"invalid_api_key|api_key_invalid|authentication_error|permission_error|unauthenticated")
_NO_MODEL = re.compile(r"model_not_found|deploymentnotfound|model_decommissioned|modeldeprecated|not_found_error")
_NO_MODEL_IN_WORDS = re.compile(
    r"model identifier is invalid|not a valid model id|invalid model name|end of (its )?life"
)
_THROTTLED = re.compile(r"rate_limit|slow_down|resource_exhausted|throttling")
_MALFORMED = re.compile(r"invalid_request|invalid_prompt|invalid_argument|context_length_exceeded")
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
        self.kind = self._classify()

    def _classify(self) -> FaultKind:
        words = self.message[:2000].lower()
        if _SPENT.search(self.codes) or (self.status < 500 and _SPENT_IN_WORDS.search(words)):
            return FaultKind.QUOTA
        if _BAD_KEY.search(self.codes):
            return FaultKind.AUTH
        if _NO_MODEL.search(self.codes) or (self.status == 400 and _NO_MODEL_IN_WORDS.search(words)):
            return FaultKind.MODEL_NOT_FOUND
        if self.status in _BY_STATUS:
            return _BY_STATUS[self.status]
        if self.status >= 300:
            return FaultKind.SERVER if self.status >= 500 else FaultKind.BAD_REQUEST
        if _THROTTLED.search(self.codes):
            return FaultKind.RATE_LIMIT
        return FaultKind.BAD_REQUEST if _MALFORMED.search(self.codes) else FaultKind.SERVER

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
