"""Removes secrets from what a provider sends back, in the forms in which servers echo them."""

import binascii
import html
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from driftd.providers.fragments import FragmentFinder
from driftd.text import excerpt

MAX_NAME_LENGTH = 200
REDACTED = "[redacted]"
_SHORTEST = 8
_REMEMBERED = 32
_CUT_AT = 16  # this much of a secret gives it away, even if the rest was cut off
# Servers that need no key are given words like these, which must survive in answers.
_PLACEHOLDERS = {"anything", "whatever", "password", "placeholder", "required", "optional", "not-needed", "lm-studio"}
_MASKED = re.compile(r"(?<![\w-])([\w-]{0,64}+)([*•]{3,256}+|\.{3}|…)([\w+/=-]{0,64}+)", re.ASCII)
_MOST_LAYERS = 3  # of encodings, one inside another
_URL_SAFE = str.maketrans("-_", "+/")
_ENTITY = re.compile(r"&#?\w{1,10};")  # html.unescape alone fails on a number of thousands of digits
# Bytes as programs print them: <Buffer 73 6b>, 73:6b, [115, 107] or [0x73, 0x6b].
_BYTE_LIST = re.compile(
    r"(?<!\w)(?:0x)?[\da-f]{2,3}(?:(?:[ ,:-]|,\s{1,12})(?:0x)?[\da-f]{1,3}(?!\w)){7,}+", re.I | re.A
)
_CHARACTER_ESCAPE = re.compile(r"\\(?:u00|x)([0-9a-fA-F]{2})")


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = list(dict.fromkeys(filter(None, secrets)))[-_REMEMBERED:]
        self._strong = [each for each in self._secrets if not _could_be_a_word(each)]
        self._forms = sorted({form for each in self._strong for form in _forms(each)}, key=len, reverse=True)
        self._ends = {end for each in self._strong for end in (each[:_CUT_AT], each[-_CUT_AT:])}
        shortest = min(map(len, self._ends), default=_CUT_AT) * 4 // 3
        # A run of characters that may be encoded text, with its next lines if it is wrapped as in a mail or a PEM file.
        run = r"[\w+/=%&#;\\.~-]"
        self._encoded = re.compile(rf"{run}{{{shortest},}}+(?:(?<=[\w+/]{{60}})\r?\n{run}++)*+", re.ASCII)
        self._fragments = FragmentFinder(self._strong)
        self._known_name = lru_cache(maxsize=64)(self._name)  # nearly every reply repeats the same few

    def including(self, secrets: list[str]) -> "Redactor":
        """Earlier secrets are kept: a call in flight may echo a key that has just been replaced."""
        if all(not each or each in self._secrets for each in secrets):
            return self
        return Redactor([*(each for each in self._secrets if each not in secrets), *secrets])

    def answer(self, text: str) -> str:
        """Leaves alone a secret that could be an ordinary word: removing that would change grades."""
        for form in self._forms:
            text = text.replace(form, REDACTED)
        if self._strong:
            text = _without_spans(text, self._disguised(text))
        for secret in self._strong:
            if secret[:_SHORTEST] in text or secret[-4:] in text:
                text = _without_parts(secret, text, shortest_head=_SHORTEST + 1)
            if len(secret) >= _CUT_AT and secret.lower() in text.lower():
                text = re.sub(re.escape(secret), REDACTED, text, flags=re.IGNORECASE)
        return text

    def _disguised(self, text: str) -> Iterator[tuple[int, int]]:
        """All are found before any is removed, since what one search leaves may be too little for the next."""
        yield from (run.span() for run in self._encoded.finditer(text) if self._hides_a_secret(run[0]))
        yield from (run.span() for run in _BYTE_LIST.finditer(text) if self._lists_a_secret(run[0]))
        yield from self._fragments.spans(text)

    def _lists_a_secret(self, run: str) -> bool:
        numbers = re.findall(r"\w+", run)
        as_hexadecimal = "".join(chr(int(number, 16)) for number in numbers)
        as_decimal = "".join(chr(int(number)) for number in numbers if number.isdecimal())
        return any(end in as_hexadecimal or end in as_decimal for end in self._ends)

    def _hides_a_secret(self, run: str, layers: int = _MOST_LAYERS) -> bool:
        """Decoding finds a secret wherever it starts, as after `Bearer ` or inside a dump of headers."""
        for decoded in _decodings(run):
            if any(end in decoded for end in self._ends):
                return True
            if layers > 1 and any(self._hides_a_secret(inner, layers - 1) for inner in self._encoded.findall(decoded)):
                return True
        return False

    def error(self, text: str) -> str:
        text = self.answer(text)
        for secret in self._secrets:
            if secret in self._strong:
                text = _without_parts(secret, text, shortest_head=4)
            else:
                text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", REDACTED, text)
        return text

    def name(self, text: object) -> str:
        """One short line, for a model's name and the like."""
        if not text or not isinstance(text, str):
            return ""
        return self._known_name(text) if len(text) <= MAX_NAME_LENGTH else self._name(text)

    def _name(self, text: str) -> str:
        return excerpt(self.storable(text), MAX_NAME_LENGTH)

    def storable(self, value: Any) -> Any:
        """A string or parsed JSON with no secret, and no NUL, which PostgreSQL refuses."""
        if isinstance(value, str):
            return self.answer(value).replace("\0", "\ufffd")
        if isinstance(value, list):
            return [self.storable(item) for item in value]
        if isinstance(value, dict):
            return {self.storable(key): self.storable(item) for key, item in value.items()}
        return value


def _without_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Spans that overlap, or have no letter or digit between them, become one mark."""
    kept: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if not kept or any(map(str.isalnum, text[position:start])):
            kept.append(text[position:start])
        position = max(position, end)
    return REDACTED.join([*kept, text[position:]])


def _could_be_a_word(secret: str) -> bool:
    mixed = any(map(str.isalpha, secret)) and any(map(str.isdigit, secret))
    return len(secret) < (6 if mixed else _SHORTEST) or secret.lower() in _PLACEHOLDERS


def _forms(secret: str) -> set[str]:
    encoded = {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    return {
        secret,
        *encoded,
        *(re.sub("%..", lambda escape: escape[0].lower(), form) for form in encoded),
        html.escape(secret),
        json.dumps(secret)[1:-1],
        secret.replace("/", "\\/"),
    }


def _decodings(run: str) -> Iterator[str]:
    """The run read as escaped characters, as Base64 and as hexadecimal, from each possible start."""
    unescaped = _CHARACTER_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), unquote(run))
    unescaped = _ENTITY.sub(lambda entity: html.unescape(entity[0]), unescaped)
    unescaped = unescaped.replace("\\/", "/").replace("\\n", "")
    if unescaped != run:
        yield unescaped
    digits = re.sub(r"[^A-Za-z0-9+/]", "", unescaped.translate(_URL_SAFE))
    for start in range(4):
        # Padded with zeros to any length. Dropping NULs also reads UTF-16.
        yield (
            binascii.a2b_base64(digits[start:] + "A" * (-len(digits[start:]) % 4)).replace(b"\0", b"").decode("latin-1")
        )
    for hexadecimal in re.findall(r"[0-9a-fA-F]{12,}", digits):
        for part in (hexadecimal, hexadecimal[1:]):
            yield bytes.fromhex(part[: len(part) // 2 * 2]).decode("latin-1")


def _without_parts(secret: str, text: str, shortest_head: int) -> str:
    """Removes the secret where it is masked, as in sk-ab***wxyz, or cut short."""

    def unless_unrelated(found: re.Match[str]) -> str:
        head, mask, tail = found.groups()
        telling = len(head) >= shortest_head or (len(tail) >= 4 and (head or len(mask) > 3 or shortest_head <= 4))
        return REDACTED if telling and secret.startswith(head) and secret.endswith(tail) else found[0]

    text = _MASKED.sub(unless_unrelated, text)
    return re.sub(re.escape(secret[:_CUT_AT]) + r"[\w%+/=.-]*", REDACTED, text)
