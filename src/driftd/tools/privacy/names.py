"""People's names, by a small neural network that weighs the evidence on each word."""

import math
from collections.abc import Iterator, Set
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from driftd.tools.privacy import cues
from driftd.tools.privacy.details import Detail
from driftd.tools.privacy.dictionaries import ENGLISH, Dictionary, is_typo
from driftd.tools.privacy.evidence import Word, evidence_in
from driftd.tools.privacy.lexicon import MODEL, lexicon

# The chance of being a name that a word needs. The less is known of a word, the more often the network is wrong.
_ALWAYS, _NEVER = 0.0, math.inf
_BESIDE_NAME = 0.2
_ANNOUNCED = 0.35
_EVEN = 0.5
_LIKELY = 0.75
_LIKE_ANY_WORD = 0.9  # in a script without capitals, or in lower case and in the dictionary
_EVERYDAY = -10.5  # the log-probability of a word such as "will", which stays although someone is called so
_JOINS = (" ", "-", "_", ".")


class KnownNames(NamedTuple):
    """Words, in their plain form, that name someone."""

    here: Set[str] = frozenset()  # in this conversation
    elsewhere: Set[str] = frozenset()


@cache
def _network() -> dict[str, NDArray[np.float32]]:
    return dict(np.load(MODEL / "network.npz"))


@lru_cache(maxsize=2_000)
def _read(text: str) -> tuple[list[Word], Dictionary, list[float]]:
    words, dictionary, rows = evidence_in(text, lexicon())
    if not words:
        return [], dictionary, []
    network = _network()
    logits = np.maximum(rows @ network["hidden"] + network["hidden_bias"], 0) @ network["output"] + network["bias"]
    return words, dictionary, ((1 + np.tanh(logits / 2)) / 2).tolist()


def _is_everyday(word: Word) -> bool:
    return lexicon().split(word.text.lower())[0] > _EVERYDAY


class NameFinder:
    def __init__(self, text: str) -> None:
        """In `text`, other details are already blanked out."""
        self._text = text
        self._words, self._dictionary, self._chances = _read(text)

    def find(self, known: KnownNames) -> Iterator[Detail]:
        words, chances = self._words, self._chances
        named = [chance >= self._chance_needed(word, known) for word, chance in zip(words, chances, strict=True)]
        joined = [index > 0 and word.gap in _JOINS for index, word in enumerate(words)]
        for index in reversed(range(1, len(words))):
            named[index - 1] |= joined[index] and named[index] and chances[index - 1] > _BESIDE_NAME
        for index in range(1, len(words)):
            named[index] |= joined[index] and named[index - 1] and self._goes_on(index)
        for index, word in enumerate(words):
            if named[index]:
                goes_on = index + 1 < len(words) and joined[index + 1] and named[index + 1]
                last = (joined[index] and named[index - 1]) or (not goes_on and self._follows(cues.TITLE, word))
                yield Detail(word.start, word.end, "last name" if last else "first name")
        if cues.has_unspaced(self._text):
            yield from (Detail(*span, "first name") for span in self._unspaced(known))

    def doubtful(self) -> Iterator[int]:
        """Where words start that could be names."""
        for word, chance in zip(self._words, self._chances, strict=True):
            if chance > _BESIDE_NAME or (
                self._has_capital(word) and not self._dictionary.coverage([word.text.lower()])
            ):
                yield word.start

    def _follows(self, cue: regex.Pattern[str], word: Word) -> bool:
        return cues.follows(cue, self._text, word.start)

    def _chance_needed(self, word: Word, known: KnownNames) -> float:
        english, listing = self._dictionary == ENGLISH, lexicon().listing(word.key)
        ordinary = self._dictionary.is_ordinary(word.text)
        if word.key in known.here and (not _is_everyday(word) or self._has_capital(word)):
            return _ALWAYS
        if self._follows(cues.NAMED, word) or self._follows(cues.TITLE, word):
            unknown = english and not ENGLISH.coverage([word.text.lower()])
            return _ALWAYS if word.text.istitle() or unknown else _LIKELY if ordinary and not english else _ANNOUNCED
        if word.key in known.elsewhere and not ordinary:
            return _ALWAYS if english else _BESIDE_NAME
        lower = word.text.islower()
        maybe_typo = self._dictionary.language in ("en", "") and word.text.isascii() and not listing.personal
        if lower and not listing.popular and (ordinary or (maybe_typo and is_typo(word.text))):
            return _LIKE_ANY_WORD
        if any(self._follows(cue, word) for cue in cues.ANNOUNCING):
            return _ANNOUNCED
        if lower and cues.IN_CODE.match(self._text, word.end):
            return _NEVER
        if word.text.lower() == word.text.upper() or (lower and ordinary and not english):
            return _LIKE_ANY_WORD
        return _EVEN if english else _LIKELY

    def _goes_on(self, index: int) -> bool:
        """Whether the word after a name is part of it."""
        word = self._words[index]
        if word.key in cues.PARTICLES and index + 1 < len(self._words):
            following = self._words[index + 1]
            return following.gap in _JOINS and (following.text.istitle() or self._chances[index + 1] > _BESIDE_NAME)
        noun = self._dictionary.language == "de" and self._dictionary.base_form(word.text)
        return self._chances[index] > _BESIDE_NAME or (self._has_capital(word) and not noun and not _is_everyday(word))

    def _has_capital(self, word: Word) -> bool:
        """Where grammar does not demand one."""
        return word.text.istitle() and len(word.text) > 1 and not self._follows(cues.SENTENCE_START, word)

    def _unspaced(self, known: KnownNames) -> Iterator[tuple[int, int]]:
        for found in cues.UNSPACED_NAME.finditer(self._text):
            if not (listed := found["listed"]):
                yield found.span("it")
                continue
            # Most characters are someone's surname, and any noun can stand before the copula.
            short = lexicon().listing(listed[0]).last > 1 and not self._text.startswith("です", found.end())
            surname = short or (len(listed) > 1 and lexicon().listing(listed[:2]).last)
            if surname and (not found["given"] or lexicon().listing(found["given"]).first):
                yield found.span("listed")
        for name in (*known.here, *known.elsewhere):
            if len(name) > 1 and name in self._text and cues.has_unspaced(name):
                yield from (found.span() for found in regex.finditer(regex.escape(name), self._text))
