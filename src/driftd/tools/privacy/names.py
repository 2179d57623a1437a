"""People's names, by a small neural network that weighs the evidence on each word."""

import math
from collections.abc import Iterator, Set
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from driftd.tools.privacy import cues
from driftd.tools.privacy.details import Detail
from driftd.tools.privacy.dictionaries import ENGLISH, Dictionary, in_lower_case, is_typo
from driftd.tools.privacy.evidence import Word, evidence_in
from driftd.tools.privacy.lexicon import MODEL, Listing, accented, lexicon

# The chance of being a name that a word needs. The less is known of a word, the more often the network is wrong.
_ALWAYS, _NEVER = 0.0, math.inf
_BESIDE_NAME = 0.2
_ANNOUNCED = 0.35
_EVEN = 0.5
_LIKELY = 0.75
_LIKE_ANY_WORD = 0.9  # in a script without capitals, or in lower case and in the dictionary
_NEARLY_SURE = 0.95
_EVERYDAY = -10.5  # the log-probability of a word such as "will", which stays although someone is called so
_FAR_LIKELIER = 3.0  # a difference of log-probabilities: twenty times
_NOT_LATIN = regex.compile(r"[^\P{L}\p{Latin}]")
_JOINS = (" ", "-", "_", ".")


class KnownNames(NamedTuple):
    """Words, in their plain and accented forms, that name someone."""

    here: Set[str] = frozenset()  # in this conversation
    elsewhere: Set[str] = frozenset()
    products: Set[str] = frozenset()  # these only look like it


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
    return lexicon().split(in_lower_case(word.text))[0] > _EVERYDAY


def _is_proper(word: Word) -> bool:
    """The web mostly spells it with a capital."""
    return lexicon().split(word.text.title())[0] > lexicon().split(in_lower_case(word.text))[0] + _FAR_LIKELIER


class NameFinder:
    def __init__(self, text: str) -> None:
        """In `text`, other details are already blanked out."""
        self._text = text
        self._words, self._dictionary, self._chances = _read(text)

    def find(self, known: KnownNames) -> Iterator[Detail]:
        words, chances = self._words, self._chances
        named = [chance >= self._chance_needed(word, known) for word, chance in zip(words, chances, strict=True)]
        joined = [index > 0 and word.gap in _JOINS for index, word in enumerate(words)]
        for index in range(1, len(words)):
            if self._is_full_name(index):
                named[index - 1] = named[index] = True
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

    def vouched_for(self) -> Iterator[str]:
        """Words that more than their own look makes a person: a cue, or a name beside them."""
        for index, word in enumerate(self._words):
            if self._chances[index] > _BESIDE_NAME:
                beside = (at for at in (index - 1, index + 1) if 0 <= at < len(self._words))
                in_pair = any(self._chances[at] > _LIKELY and self._words[max(at, index)].gap == " " for at in beside)
                if in_pair or any(self._follows(cue, word) for cue in cues.ANNOUNCING):
                    yield word.key

    def _follows(self, cue: regex.Pattern[str], word: Word) -> bool:
        return cues.follows(cue, self._text, word.start)

    def _in_code(self, word: Word) -> bool:
        return word.text.islower() and bool(cues.IN_CODE.match(self._text, word.end))

    def _chance_needed(self, word: Word, known: KnownNames) -> float:
        english, listing = self._dictionary == ENGLISH, lexicon().listing(word.key)
        ordinary = self._is_ordinary(word)
        # In Vietnamese, Tuấn is a name and `tuần` a week.
        spelling = word.key if word.text.istitle() else accented(word.text)
        if word.key in known.products:
            return _NEVER
        if spelling in known.here and (not _is_everyday(word) or self._has_capital(word)):
            return _ALWAYS
        if self._follows(cues.NAMED, word) or self._follows(cues.TITLE, word):
            unknown = english and not ENGLISH.coverage([word.text.lower()])
            return _ALWAYS if word.text.istitle() or unknown else _LIKELY if ordinary and not english else _ANNOUNCED
        if spelling in known.elsewhere and not ordinary:
            return _ALWAYS if english else _BESIDE_NAME
        lower = word.text.islower()
        maybe_typo = self._dictionary.language in ("en", "") and word.text.isascii() and not listing.personal
        if lower and not listing.popular and (ordinary or (maybe_typo and is_typo(word.text))):
            return _LIKE_ANY_WORD
        if any(self._follows(cue, word) for cue in cues.ANNOUNCING):
            return _ANNOUNCED
        if self._in_code(word):
            return _NEVER
        return self._chance_needed_unannounced(word, listing, ordinary=ordinary)

    def _chance_needed_unannounced(self, word: Word, listing: Listing, *, ordinary: bool) -> float:
        english, lower = self._dictionary == ENGLISH, word.text.islower()
        if word.text.lower() == word.text.upper() or (word.text.isupper() and not listing.personal):
            return _LIKE_ANY_WORD
        if listing.popular and not ordinary and (self._has_capital(word) or (lower and _is_proper(word))):
            if cues.SURNAME_WITH_PARTICLE.match(self._text, word.end):
                return _BESIDE_NAME
            return _ANNOUNCED if english and not lower else _EVEN
        if english:
            # A word of the dictionary that no list has as a name is a thing's, such as Fahrenheit.
            return _NEARLY_SURE if ENGLISH.coverage([word.text.lower()]) and not listing.personal else _EVEN
        if lower and ordinary:
            return _NEARLY_SURE if self._is_inflected(word) else _LIKE_ANY_WORD
        if self._has_capital(word):
            return _LIKELY
        # Without a capital to go by, only a list tells a name from a word that the dictionary lacks.
        listed = listing.popular or _is_proper(word) or (listing.personal and self._dictionary.language)
        if lower and not self._text.islower():
            return _NEARLY_SURE if listed else _NEVER
        return _LIKELY if listed else _NEARLY_SURE

    def _is_full_name(self, index: int) -> bool:
        """Whether a word and the one before it are a name together, though neither may be alone."""
        pair, chances = self._words[index - 1 : index + 1], self._chances[index - 1 : index + 1]
        chance = sum(chances) / 2
        if pair[1].gap != " " or chance < _ANNOUNCED or any(len(word.text) < 3 or self._in_code(word) for word in pair):
            return False
        listed = [lexicon().listing(word.key).personal for word in pair]
        if min(chances) > _LIKELY or (all(listed) and chance > _EVEN and min(chances) > _BESIDE_NAME):
            return True
        if not all(word.text.istitle() for word in pair) or any(map(self._is_ordinary, pair)):
            return False
        # Without a dictionary, any two words are unknown ones, unless they stand out by their script.
        return bool(self._dictionary.language) or any(listed) or (self._other_script and pair[0].key.isascii())

    @cached_property
    def _other_script(self) -> bool:
        return bool(_NOT_LATIN.search(self._text))

    def _is_ordinary(self, word: Word) -> bool:
        """Some dictionaries have names in lower case, as their own base forms."""
        if not self._dictionary.is_ordinary(word.text):
            return False
        return self._dictionary == ENGLISH or self._is_inflected(word) or not _is_proper(word)

    def _is_inflected(self, word: Word) -> bool:
        return self._dictionary.base_form(lower := in_lower_case(word.text)) != lower

    def _goes_on(self, index: int) -> bool:
        """Whether the word after a name is part of it."""
        word = self._words[index]
        if cues.SURNAME_WITH_PARTICLE.match(self._text, self._words[index - 1].end):
            return True
        if word.key in cues.PARTICLES and index + 1 < len(self._words):
            return self._words[index + 1].gap in _JOINS and self._ends_surname(index + 1)
        if self._words[index - 1].key in cues.PARTICLES and self._ends_surname(index):
            return True
        noun = self._dictionary.language == "de" and self._dictionary.base_form(word.text)
        common = (
            noun
            or _is_everyday(word)
            or (self._is_ordinary(word) and self._dictionary != ENGLISH and self._is_inflected(word))
        )
        return self._chances[index] > _BESIDE_NAME or (self._has_capital(word) and not common)

    def _ends_surname(self, index: int) -> bool:
        """After a particle."""
        word = self._words[index]
        listed = self._chances[index - 1] > _EVEN and lexicon().listing(word.key).last > 0
        return listed or word.text.istitle() or self._chances[index] > _BESIDE_NAME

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
