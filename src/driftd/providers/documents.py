"""Parses JSON from providers within limits, and reads the values that every kind shares."""

import hashlib
import json
import math
from collections.abc import Iterable
from copy import copy
from typing import Any

import msgspec

MAX_DEPTH = 64
MAX_CONTAINERS = 500_000


class BadDocument(ValueError):
    """The message completes "the reply ..."."""


class NotJson(BadDocument):
    pass


def parse(text: str, *, partial: bool = False) -> Any:
    """A `partial` document keeps half a character, as the next may bring the rest. `well_formed` joins them."""
    containers = text.count("{") + text.count("[")
    if containers > MAX_CONTAINERS:
        raise BadDocument(f"has over {MAX_CONTAINERS:,} objects and lists")
    try:
        try:
            document = msgspec.json.decode(text)
        except ValueError:  # real servers send -Infinity, and half a character where a token ends
            document = json.loads(text)
            document = document if partial else well_formed(document)
        too_deep = containers > MAX_DEPTH and _deeper_than(MAX_DEPTH, document)
    except RecursionError:
        too_deep = True
    except ValueError:
        raise NotJson("is not JSON") from None
    if too_deep:
        raise BadDocument(f"is nested over {MAX_DEPTH} levels deep")
    return document


def well_formed(value: Any) -> Any:
    """With the two halves of each surrogate pair joined, and U+FFFD for a half that is alone."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, list):
        return [well_formed(item) for item in value]
    if isinstance(value, dict):
        formed = copy(value)  # keeps a subclass and its attributes
        formed.clear()
        formed.update((well_formed(key), well_formed(item)) for key, item in value.items())
        return formed
    return value


def _deeper_than(limit: int, document: Any) -> bool:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(limit):
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for each in children for child in each if type(child) in (dict, list)]
        if not level:
            return False
    return True


def to_text(value: Any) -> str:
    """A string as it is; anything else as JSON."""
    try:
        return value if isinstance(value, str) else msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        return to_text(well_formed(value))


def digest(value: object) -> str:
    """Shows that a setting changed without showing the setting."""
    return "sha256:" + hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:8]


def tool_arguments(written: Any) -> Any:
    if not isinstance(written, str):
        return {} if written is None else written
    try:
        return parse(written) if written.strip() else {}
    except BadDocument:
        return written


def tokens(*counts: Any) -> int | None:
    """The sum of the counts that are believable, or None if there are none."""
    believable = [int(count) for count in counts if type(count) in (int, float) and 0 <= count < 1e8]
    return sum(believable) if believable else None


def first_tokens(candidates: Iterable[dict[str, Any]], key: str = "logprob") -> dict[str, float]:
    likeliest: dict[str, float] = {}
    for candidate in candidates:
        token, logprob = candidate.get("token"), candidate.get(key)
        if isinstance(token, str) and isinstance(logprob, int | float) and math.isfinite(logprob):
            likeliest.setdefault(token, float(logprob))
    return likeliest
