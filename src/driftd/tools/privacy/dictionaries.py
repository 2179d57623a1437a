"""The words of some 50 languages in all their forms, by simplemma's dictionaries. py3langid says which to open."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from string import ascii_lowercase
from typing import NamedTuple

import py3langid
from simplemma.strategies.dictionaries import StreamDictionaryFactory
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

_FORMS = StreamDictionaryFactory(cache_max_size=len(SUPPORTED_LANGUAGES))
_DICTIONARY_OF = {"no": "nb", "hr": "hbs", "bs": "hbs", "sr": "hbs", "ary": "ar", "arz": "ar"}
_CANDIDATES = 3
_SAMPLE = 60  # words
_SURE, _ENOUGH = 0.85, 0.4  # of a text's letters, in words that the dictionary has


def in_lower_case(word: str) -> str:
    """Python gives the Turkish İ a second dot."""
    return word.lower().replace("i\u0307", "i")


class Dictionary(NamedTuple):
    language: str  # empty for the dictionary that has no words

    def base_form(self, word: str) -> str:
        """Empty if the word is not there."""
        return _FORMS.get_dictionary(self.language).get(word, "") if self.language else ""

    def is_ordinary(self, word: str) -> bool:
        """Not only a proper noun. German nouns count as proper ones, since they are spelled alike."""
        base = self.base_form(in_lower_case(word))
        return bool(base) and not base[0].isupper()

    def coverage(self, words: Sequence[str]) -> float:
        known = (word for word in words if self.base_form(word) or self.base_form(word.title()))
        return sum(map(len, known)) / max(sum(map(len, words)), 1)


ENGLISH = Dictionary("en")


@lru_cache(maxsize=10_000)
def is_typo(word: str) -> bool:
    """An ordinary English word with a letter dropped, added or swapped."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    slips = (left + rest for left, right in cuts for rest in (right[1:], right[1::-1] + right[2:]))
    dropped = (left + letter + right for left, right in cuts for letter in ascii_lowercase)
    return any(map(ENGLISH.is_ordinary, (*slips, *dropped)))


def dictionary_for(words: Sequence[str]) -> tuple[Dictionary, float]:
    """The one that has most of these words, which are in lower case, and the share that it has."""
    best, most = Dictionary(""), 0.0
    for dictionary in _candidates(words[:_SAMPLE]):
        if (share := dictionary.coverage(words[:_SAMPLE])) > max(most, _ENOUGH):
            best, most = dictionary, share
        if most >= _SURE:  # each one that is opened takes up to a second, and 50 MB
            break
    return best, most


def _candidates(words: Sequence[str]) -> Iterator[Dictionary]:
    yield ENGLISH
    codes = (_DICTIONARY_OF.get(code, code) for code, _ in py3langid.rank(" ".join(words))[:_CANDIDATES])
    yield from (Dictionary(code) for code in codes if code in SUPPORTED_LANGUAGES)
