"""The evidence for and against each word of a text being a name, as numbers. A change here needs a new model."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from driftd.tools.privacy import cues
from driftd.tools.privacy.dictionaries import ENGLISH, Dictionary, dictionary_for, in_lower_case, is_typo
from driftd.tools.privacy.lexicon import Lexicon, accented, plain

_REACH = 2  # words on each side
_LATIN = regex.compile(r"\p{Latin}")


class Word(NamedTuple):
    start: int
    end: int
    text: str
    key: str
    gap: str  # since the word before


class Evidence(NamedTuple):
    words: list[Word]
    dictionary: Dictionary
    rows: NDArray[np.float32]  # for each word: its neighbours' evidence, its own, and that of the whole text


def evidence_in(text: str, lexicon: Lexicon) -> Evidence:
    words, end = [], 0
    for found in cues.WORD.finditer(text):
        written = unicodedata.normalize("NFC", found[0])
        words.append(Word(*found.span(), written, plain(written), text[end : found.start()]))
        end = found.end()
    if not words:
        return Evidence([], ENGLISH, np.zeros((0, 0), np.float32))
    # Names say nothing of the language.
    telling = [word for word in words if not (word.text.istitle() and lexicon.listing(word.key).personal)]
    dictionary, coverage = dictionary_for([in_lower_case(word.text) for word in telling or words])
    latin = sum(bool(_LATIN.match(word.text)) for word in words) / len(words)
    capitals = sum(word.text.istitle() for word in words[1:]) / len(words)
    whole = [
        *(text.islower(), text.isupper(), capitals, capitals > 0, 1 / len(words), latin, cues.has_unspaced(text)),
        *(coverage, not dictionary.language, dictionary == ENGLISH, dictionary.language in ("de", "lb")),
    ]
    own = np.hstack(
        [
            [_of_word(word.text, dictionary, lexicon) for word in words],
            [_of_place(text, words, index, lexicon) for index in range(len(words))],
        ],
        dtype=np.float32,
    )
    padded = np.pad(own, ((_REACH, _REACH), (0, 0)))
    around = [padded[shift : shift + len(words)] for shift in range(2 * _REACH + 1)]
    return Evidence(words, dictionary, np.hstack([*around, np.tile(whole, (len(words), 1))], dtype=np.float32))


@lru_cache(maxsize=20_000)
def _of_word(word: str, dictionary: Dictionary, lexicon: Lexicon) -> NDArray[np.float32]:
    key, lower, title = plain(word), in_lower_case(word), word.title()
    shape = [1.0, word.istitle(), word.isupper(), word.islower(), lower == word.upper(), bool(_LATIN.match(word))]
    shape += [len(key) / 5, len(key) < 2, len(key) < 3, len(key) < 4, key in cues.PARTICLES]
    # Many languages inflect names.
    stems = [key[:-cut] + end for cut in (1, 2, 3) if len(key) > cut + 2 for end in ("", "a", "а")]
    base = plain(dictionary.base_form(title) or dictionary.base_form(lower))
    exact = lexicon.listing(accented(word))
    lists = [exact, np.max([lexicon.listing(stem) for stem in (*stems, key)], 0), lexicon.listing(base)]
    shape += [accented(word) != key, exact != lexicon.listing(key)]
    found = [(each.is_ordinary(word), bool(each.base_form(title))) for each in (dictionary, ENGLISH)]
    typo = dictionary == ENGLISH and not any(found[0]) and is_typo(lower)
    # The web spells a name with a capital far more often than without.
    (as_title, title_pieces), (as_lower, lower_pieces) = lexicon.split(title), lexicon.split(lower)
    spelling = [np.clip(as_title - as_lower, -10, 10) / 5, max(as_lower, -60) / 20, max(as_title, -60) / 20]
    for rows in (list(title_pieces), list(lower_pieces), list(title_pieces[:1]), list(title_pieces[-1:])):
        spelling += list(2 * lexicon.kinds[rows].sum(0) / max(len(rows), 1))
    spelling += [len(title_pieces) == 1, len(lower_pieces) == 1]
    return np.hstack([shape, np.log1p(lists).ravel() / 2, *found, typo, spelling], dtype=np.float32)


def _of_place(text: str, words: list[Word], index: int, lexicon: Lexicon) -> list[bool]:
    word = words[index]
    starts_sentence = cues.follows(cues.SENTENCE_START, text, word.start)
    pairs = [
        lexicon.listing(f"{words[at - 1].key} {words[at].key}") for at in (index, index + 1) if 0 < at < len(words)
    ]
    return [
        *(starts_sentence, word.text.istitle() and not starts_sentence),
        *(word.gap == " ", word.gap == "-", word.gap in ("'", "’"), "," in word.gap, "\n" in word.gap),
        *(cues.follows(cue, text, word.start) for cue in cues.BEFORE),
        *(bool(cue.match(text, word.end)) for cue in cues.AFTER),
        *(any(pair.place for pair in pairs), any(pair.brand for pair in pairs)),
    ]
