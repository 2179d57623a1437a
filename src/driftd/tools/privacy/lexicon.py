"""What is known of a word by itself: the lists of names that it is in, and what its spelling suggests."""

import json
import lzma
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftd.tools.privacy.dictionaries import ENGLISH

MODEL = Path(__file__).with_name("model")  # written by scripts/name_model
_LONGEST_PIECE = 16
_UNKNOWN_PIECE = -20.0  # log-probability, below that of any piece
_STROKES = str.maketrans("łøđı", "lodi")
_VARIANTS = str.maketrans("ışţ", "ișț", "\u0307")  # Turkish and Romanian letters that are typed in two ways
_LETTERS = re.compile(r"[^\W\d_]+")


def plain(word: str) -> str:
    """Without case and accents, which people often leave out."""
    if word.isascii():
        return word.lower()
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_STROKES)


def accented(word: str) -> str:
    """Without case. Nobody adds accents to a name in Latin letters, so `jańa` is not Jana."""
    key = plain(word)
    return unicodedata.normalize("NFC", word.casefold()).translate(_VARIANTS) if key.isascii() else key


class Listing(NamedTuple):
    """How well a word, or a pair of words, is attested as each kind of name. Zero is not at all."""

    first: int = 0  # locales that list it
    last: int = 0
    first_worldwide: int = 0  # registers that have it
    last_in_census: int = 0
    place: int = 0
    brand: int = 0

    @property
    def popular(self) -> bool:
        return self.first >= 3 or self.first_worldwide >= 20

    @property
    def personal(self) -> bool:
        return bool(self.first or self.last or self.first_worldwide >= 10 or self.last_in_census)


@dataclass(frozen=True, eq=False)
class Lexicon:
    listings: Mapping[str, Listing]
    pieces: Mapping[str, int]  # the row of each of the pieces that words are spelled with
    log_probabilities: Sequence[float]
    kinds: NDArray[np.float32]  # how much each piece suggests a first name, a surname, a place and a brand

    def listing(self, key: str) -> Listing:
        return self.listings.get(key, _UNLISTED)

    def split(self, word: str) -> tuple[float, tuple[int, ...]]:
        """The likeliest way to spell a word in pieces: its log-probability, and their rows."""
        text = f"▁{word}"
        best: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
        for end in range(1, len(text) + 1):
            ways = [(best[-1][0] + _UNKNOWN_PIECE, best[-1][1])]
            for start in range(max(end - _LONGEST_PIECE, 0), end):
                if (row := self.pieces.get(text[start:end])) is not None:
                    ways.append((best[start][0] + self.log_probabilities[row], (*best[start][1], row)))
            best.append(max(ways))
        return best[-1]


_UNLISTED = Listing()


@cache
def lexicon() -> Lexicon:
    lists = json.loads(lzma.decompress((MODEL / "lists.json.xz").read_bytes()))
    listings: dict[str, Listing] = {}
    for listing, keys in lists["listings"]:
        listings |= dict.fromkeys(keys, Listing(*listing))
    table = np.load(MODEL / "pieces.npz")
    rows = {piece: row for row, piece in enumerate(lists["pieces"])}
    return Lexicon(listings, rows, (table["log_probabilities"] / 8).tolist(), table["kinds"] / np.float32(32))


@lru_cache(maxsize=50_000)
def _is_plain_name(word: str) -> bool:
    return len(word) > 2 and lexicon().listing(plain(word)).personal and not ENGLISH.is_ordinary(word)


def without_plain_names(text: str) -> str:
    """A quick, rough pass, so that a question is the same question whoever asks it."""
    return _LETTERS.sub(lambda found: "" if _is_plain_name(found[0]) else found[0], text)
