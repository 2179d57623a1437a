"""Ids and file names that nobody has to think up."""

import unicodedata
from collections.abc import Container
from itertools import count

import regex

_LENGTH = 48


def slug(text: str, otherwise: str) -> str:
    """The first few words, in any script."""
    start = unicodedata.normalize("NFC", text[:400]).lower().replace("'", "").replace("’", "")
    words = "-".join(regex.findall(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*", start))
    if len(words) > _LENGTH:
        words = words[: _LENGTH + 1].rpartition("-")[0] or words[:_LENGTH]
    return words or otherwise


def unused(name: str, taken: Container[str]) -> str:
    """`name`, or else the first of `name-2`, `name-3`... that is free."""
    return name if name not in taken else next(new for number in count(2) if (new := f"{name}-{number}") not in taken)


class Ids:
    """Hands out names that differ, however often the same one is asked for."""

    def __init__(self) -> None:
        self._taken: dict[str, int] = {}  # each name, and the last number that was tried after it

    def claim(self, name: str) -> str:
        new = name
        while new in self._taken:
            self._taken[name] += 1
            new = f"{name}-{self._taken[name]}"
        self._taken[new] = 1
        return new


def ascii_slug(text: str, otherwise: str) -> str:
    """For the names of monitors, providers and files."""
    return slug(unicodedata.normalize("NFKD", text[:400]).encode("ascii", "ignore").decode(), otherwise)
