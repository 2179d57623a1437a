"""Finds a secret that is broken into lines or groups, as it is or in an encoding."""

import base64
import re
from collections.abc import Iterable, Iterator

_PIECE = 8  # letters and digits that must follow each other as they do in the secret
_TELLING_BYTES = 20  # more than the prefix that all of a vendor's keys share
_INDEXED_BYTES = 64  # tokens can be thousands long
# Each with the bytes that it encodes at a time: what comes before a secret decides where those groups start.
_ENCODINGS = ((base64.b16encode, 1), (base64.b64encode, 3), (base64.b32encode, 5), (base64.b32hexencode, 5))
# Letters and digits, except those of a line's break or number.
_RUN = re.compile(r"<br ?/?>|\\[nrt]|^ *\d+[.):] |([a-z0-9]+)", re.IGNORECASE | re.MULTILINE | re.ASCII)
_WORD = re.compile(r"[\w+/-]+=*", re.ASCII)


class FragmentFinder:
    """Compares letters and digits alone, in any case, so it does not matter what stands between the fragments."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._index = {
            secret: {piece for form, _ in _forms(secret[:_INDEXED_BYTES]) for piece in _pieces(form)}
            for secret in secrets
        }

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """The words of `text` that hold a part of a secret."""
        letters = _letters(text)
        # Quick, and any passage of twice a piece's length holds one of these.
        sample = _pieces(letters, step=_PIECE)
        for secret, known in self._index.items():
            if not known.isdisjoint(sample) and (found := _telling_pieces(secret, letters)):
                yield from _words_with(found, letters, text)


def _letters(text: str) -> str:
    return "".join(_RUN.findall(text)).lower()


def _pieces(letters: str, step: int = 1) -> list[str]:
    return [letters[start : start + _PIECE] for start in range(0, len(letters) - _PIECE + 1, step)]


def _forms(secret: str) -> Iterator[tuple[str, int]]:
    """The letters of each form, and how many of them give the secret away."""
    plain = _letters(secret)
    if len(plain) >= (_TELLING_BYTES if plain.isalpha() else 12):  # or not-a-real-key would be found in a sentence
        yield plain, min(len(plain), _TELLING_BYTES)
    data = secret.encode(errors="replace")
    for encode, size in _ENCODINGS:
        for start in range(size):
            if groups := data[start : len(data) - (len(data) - start) % size]:
                form = _letters(encode(groups).decode())
                yield form, len(form) * min(len(groups), _TELLING_BYTES) // len(groups)


def _telling_pieces(secret: str, letters: str) -> set[str]:
    forms = list(_forms(secret))
    wanted = {piece for form, _ in forms for piece in _pieces(form)}
    present = wanted.intersection(letters[start : start + _PIECE] for start in range(len(letters)))
    return present if any(len(_covered(form, present)) >= enough > 0 for form, enough in forms) else set()


def _covered(letters: str, pieces: set[str]) -> set[int]:
    starts = (start for start in range(len(letters)) if letters[start : start + _PIECE] in pieces)
    return {place for start in starts for place in range(start, start + _PIECE)}


def _words_with(pieces: set[str], letters: str, text: str) -> Iterator[tuple[int, int]]:
    covered = _covered(letters, pieces)
    places = (place for run in _RUN.finditer(text) for place in range(*run.span(1)))
    marked = {place for number, place in enumerate(places) if number in covered}
    return (word.span() for word in _WORD.finditer(text) if not marked.isdisjoint(range(*word.span())))
