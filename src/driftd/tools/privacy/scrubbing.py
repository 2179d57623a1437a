"""Conversations with their personal details replaced."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import regex

from driftd.tools.cases.logs.conversations import Conversation
from driftd.tools.privacy.details import Detail, find_details
from driftd.tools.privacy.dictionaries import ENGLISH
from driftd.tools.privacy.lexicon import accented, lexicon, plain
from driftd.tools.privacy.names import KnownNames, NameFinder
from driftd.tools.privacy.stand_ins import StandIns

REDACTED = "[removed]"

_CONTEXT_MESSAGES = 6
_CONTEXT_LENGTH = 2_000
_PRODUCT_CONVERSATIONS, _PRODUCT_SHARE = 5, 0.02
# Unusual spaces and full-width ASCII. Each is one plain character, so positions hold.
_VARIANT = regex.compile("[\xa0\u2000-\u200a\u202f\u3000\uff01-\uff5e]")


@dataclass(frozen=True)
class Scrubbed:
    turns: tuple[str, ...]
    skeleton: str  # the text with its details left out
    replaced: Counter[str]  # by kind
    doubtful: bool  # something is left that could be a name or an id
    vars: dict[str, str]
    stand_ins: dict[str, str]  # by the detail, in lower case
    known: tuple[KnownNames, set[str]]  # the names and the ids

    def with_stand_ins(self, text: str) -> str:
        """A text that quotes the conversation, as it would quote the scrubbed one."""
        lower = text.lower()
        quoted = sorted((detail for detail in self.stand_ins if detail in lower), key=len, reverse=True)
        if not quoted:
            return text
        pattern = rf"(?i)(?<![\p{{Latin}}\d])(?:{'|'.join(map(regex.escape, quoted))})(?![\p{{Latin}}\d])"
        return regex.sub(pattern, lambda found: self.stand_ins.get(found[0].lower(), REDACTED), text)

    def has_detail(self, text: str) -> bool:
        """Also a detail of the turns in another form, such as a date of birth in another order."""
        digits = regex.findall(r"\d{4,}", text)
        return self.redacted(text) != text or any(number in it for number in digits for it in self.stand_ins)

    def redacted(self, text: str) -> str:
        """Another text of the conversation, such as a reply, with its details and those of the turns left out."""
        text = _replaced(text, _find(text, *self.known)[0], lambda *_: REDACTED)
        return replace(self, stand_ins=dict.fromkeys(self.stand_ins, REDACTED)).with_stand_ins(text)


class Scrubber:
    """Stand-ins are consistent across everything that one scrubber sees."""

    def __init__(self) -> None:
        self._stand_ins = StandIns()

    def scrub_all(self, conversations: Sequence[Conversation], first: int | None = None) -> list[Scrubbed]:
        """What is recognised in one place is replaced in the others too, where nothing announces it.

        With `first`, only that many are scrubbed, and the rest are only learned from.
        """
        learned = [_learn(conversation) for conversation in conversations]
        anywhere = {name for found in learned for name in found.names}
        distinct = {written for found in learned for written in found.ids if len(written) > 5}
        products = _products(learned)
        return [
            self._scrub(conversation, KnownNames(own.names, anywhere, products), own.ids | distinct)
            for conversation, own in zip(conversations[:first], learned, strict=False)
        ]

    def _scrub(self, conversation: Conversation, known_names: KnownNames, known_ids: set[str]) -> Scrubbed:
        texts, skeletons, replaced, doubtful = [], [], Counter[str](), False
        stand_ins: dict[str, str] = {}
        for text in (*conversation.turns, *conversation.vars.values()):
            details, finder = _find(text, known_names, known_ids)
            texts.append(_replaced(text, details, self._stand_ins.of))
            stand_ins |= {text[a:b].lower(): self._stand_ins.of(kind, text[a:b]) for a, b, kind in details}
            skeletons.append(_replaced(text, details, lambda *_: " "))
            replaced.update(detail.kind.removeprefix("first ").removeprefix("last ") for detail in details)
            doubtful |= bool({*finder.doubtful()} - {detail.start for detail in details})
            doubtful |= bool(regex.search(r"\d{5}", skeletons[-1]))
        turns = tuple(texts[: len(conversation.turns)])
        variables = dict(zip(conversation.vars, texts[len(turns) :], strict=True))
        return Scrubbed(turns, "\n".join(skeletons), replaced, doubtful, variables, stand_ins, (known_names, known_ids))


def _find(text: str, known_names: KnownNames, known_ids: set[str]) -> tuple[list[Detail], NameFinder]:
    text = _VARIANT.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    details = find_details(text)
    rest = _blanked(text, details)
    tokens = regex.finditer(r"[A-Za-z\d]++(?:[_/-][A-Za-z\d]++)*+", rest)
    details += [Detail(*token.span(), "id") for token in tokens if token[0].casefold() in known_ids]
    finder = NameFinder(_blanked(text, sorted(details)))
    apart: list[Detail] = []
    for detail in sorted([*details, *finder.find(known_names)], key=lambda found: (found.start, -found.end)):
        if detail.kind and (not apart or apart[-1].end <= detail.start):
            apart.append(detail)
    return apart, finder


class _Learned(NamedTuple):
    names: set[str]
    ids: set[str]
    people: set[str]  # words that surely name someone


def _learn(conversation: Conversation) -> _Learned:
    """The names and ids that the conversation or its record gives away."""
    found = _Learned(set(), set(), set())
    recorded = {name for written in conversation.names for name in _names_in(written)}
    context = (text[:_CONTEXT_LENGTH] for text in conversation.context[:_CONTEXT_MESSAGES])
    for text in (*conversation.turns, *conversation.vars.values(), *context):
        details, finder = _find(text, KnownNames(), set())
        found.people.update(finder.vouched_for())
        for start, end, kind in details:
            if kind.endswith(" name") and end - start > 2 - (not text[start:end].isascii()):
                found.names.update((plain(text[start:end]), accented(text[start:end])))
            elif kind in ("email", "handle"):
                recorded.update(_names_in(text[start:end]))
            elif kind == "id":
                found.ids.add(text[start:end].casefold())
    return _Learned(found.names | recorded, found.ids, found.people | recorded)


def _products(learned: Sequence[_Learned]) -> set[str]:
    """A rare name that runs through a log, and that nothing ever shows to be a person's, is the product's."""
    people = {word for found in learned for word in found.people}
    counts = Counter(name for found in learned for name in found.names - people)
    least = max(_PRODUCT_CONVERSATIONS, _PRODUCT_SHARE * len(learned))
    return {name for name, count in counts.items() if count >= least and not lexicon().listing(plain(name)).popular}


def _names_in(written: str) -> Iterable[str]:
    """From a field that says who spoke, or a mailbox: `guest` and `billing@` name nobody."""
    for word in regex.findall(r"[\p{L}\p{M}]{2,}", written[:200].partition("@")[0]):
        listing = lexicon().listing(plain(word))
        unknown = not (ENGLISH.coverage([word.lower()]) or listing.brand or listing.place)
        if unknown or listing.popular or (listing.personal and (word.istitle() or not ENGLISH.is_ordinary(word))):
            yield from (plain(word), accented(word))


def _blanked(text: str, details: Iterable[Detail]) -> str:
    return _replaced(text, details, lambda _, written: "\0" * len(written))


def _replaced(text: str, details: Iterable[Detail], stand_in: Callable[[str, str], str]) -> str:
    parts, position = [], 0
    for start, end, kind in details:
        parts += [text[position:start], stand_in(kind, text[start:end])]
        position = end
    return "".join(parts) + text[position:]
