"""JSON and JSON Lines into trees. Numbers keep their spelling, and a repeated key is refused."""

import json
import re
from collections.abc import Iterator
from typing import Any

from driftd.errors import UserError
from driftd.formats.files import line_at
from driftd.formats.problems import Invalid, quoted
from driftd.formats.values import MAX_DEPTH, TOO_DEEP, LinedList, unquoted

_SPACE = re.compile("[ \t\n\ufeff]*")  # files joined with `cat` have a byte-order mark at each joint
_COMMA = re.compile(r"\s*,?\s*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise Invalid(f"duplicate key {quoted(key)}")
            seen.add(key)
    return entries


# pandas and Python write NaN for a missing value.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_int=unquoted,
    parse_float=unquoted,
    parse_constant=lambda word: None if word == "NaN" else word,
)


def json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each value in the text, with the line on which it starts."""
    line, counted_to, position = 1, 0, 0
    while (start := _skip(_SPACE, text, position)) < len(text):
        line += text.count("\n", counted_to, start)
        counted_to = start
        try:
            tree, position = _DECODER.raw_decode(text, start)
            _check(tree, text[start:position])
        except json.JSONDecodeError as error:
            # A line that lacks its closing bracket is noticed only at the start of the next.
            at = line_at(text, len(text[: error.pos].rstrip())) if error.colno == 1 and error.pos > start else None
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            cause = "the line ends inside a value" if at or text[error.pos : error.pos + 1] == "\n" else cause
            raise UserError(f"{name}:{at or error.lineno}: not valid JSON: {cause[0].lower()}{cause[1:]}") from None
        except RecursionError:
            raise UserError(f"{name}:{line}: {TOO_DEEP}") from None
        except Invalid as error:
            raise UserError(f"{name}:{line}: {error}") from None
        yield line, _with_lines(tree, text, start, line) if isinstance(tree, list) else tree


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _check(tree: Any, source: str) -> None:
    if source.count("{") + source.count("[") > MAX_DEPTH:
        level = [tree]
        for _ in range(MAX_DEPTH):
            children = (parent.values() if isinstance(parent, dict) else parent for parent in level)
            level = [child for group in children for child in group if isinstance(child, dict | list)]
        if level and not isinstance(tree, str):
            raise Invalid(TOO_DEEP)
    if _SURROGATE_ESCAPE.search(source):
        try:
            json.dumps(tree, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise Invalid("has half of a character: an escape from \\ud800 to \\udfff without its pair") from None


def _with_lines(items: list[Any], text: str, start: int, line: int) -> LinedList:
    lined = LinedList(items)
    lined.lines = []
    position = start + 1
    for _ in items:
        position = _skip(_COMMA, text, position)
        line += text.count("\n", start, position)
        lined.lines.append(line)
        start, position = position, _DECODER.raw_decode(text, position)[1]
    return lined
