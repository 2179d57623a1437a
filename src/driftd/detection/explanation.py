"""All that a finding says of changed answers: what came or went, where it shows, and what stayed as it was."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from driftd.detection import details, excerpts
from driftd.detection.contrast import DRIFT_SIGNALS, Contrast
from driftd.detection.evidence import across_cases
from driftd.detection.excerpts import Place
from driftd.detection.features import json_in
from driftd.detection.reading.marks import SPACING, fields_of
from driftd.detection.shares import Move, Shares, Target
from driftd.detection.tuning import marks as tuning
from driftd.detection.tuning.reading import OUTLIER_SPAN
from driftd.findings import (
    Detail,
    Example,
    IgnoreOffer,
    LessVariety,
    MarkChange,
    PhraseChange,
    RetrievalChange,
    TraitChange,
    WordingChange,
)
from driftd.text import storable

_MOST_DETAILS, _MOST_MARKS, _TRIES = 3, 12, 3
_A_WORD, _LONGEST_QUOTE = 12, 160  # characters
# What varies in a phrase, and the pattern that is offered in its place.
_ANY_NUMBER = r"\d+(?:\.\d+)*", r"\d+(\.\d+)*"
_ANY_WORD = r"[\w.:/+-]*\d(?:[\w.:/+-]*\w)?", r"[\w.:/+-]+"
# A mark says in other words what these traits say.
_TRAIT_OF_MARK = {
    "finish": "finish",
    "script": "script",
    **dict.fromkeys(("tool", "order", "argument"), "tools"),
    **dict.fromkeys(("field", "fence", "empty", "broken_json"), "shape"),
}


class _Shown(NamedTuple):
    detail: MarkChange | PhraseChange
    move: Move
    place: Place


def differences(contrasts: Mapping[str, Contrast]) -> list[Detail]:
    """Every plain difference between old and new answers, the most telling first. Never empty."""
    return _merged(_moves(list(contrasts.values()), None), details.differences(contrasts))


def marks_and_phrases(contrasts: Sequence[Contrast], told: Sequence[Detail]) -> list[Detail]:
    """Those that came or went, and that the details already `told` do not cover."""
    return [each for each in _merged(_moves(contrasts, None), told) if each not in told][:_MOST_DETAILS]


def explain_drift(contrasts: Mapping[str, Contrast], statistic: str, clearest_case: str) -> list[Detail]:
    pairs = list(contrasts.values())
    shown = _moves(pairs, Target.of(statistic))
    told = _merged(shown, details.differences(contrasts))[:_MOST_DETAILS]
    retrieval = details.retrieval(contrasts)
    if any(isinstance(each, RetrievalChange) for each in retrieval) and not (shown or _differ(pairs, "sources")):
        return [*retrieval, *details.pass_rate(pairs)]
    placed = next((each for each in shown if each.detail in told), None)
    example = _example_of(placed, list(contrasts)) if placed else _example(clearest_case, contrasts[clearest_case])
    quoted = {each.text for each in told if isinstance(each, PhraseChange)}
    example = [each for each in example if not quoted >= {each.old, each.new}]
    return [*retrieval, *told, *example, *details.pass_rate(pairs), *_offer(pairs, shown)]


def any_move(contrasts: Sequence[Contrast], level: float) -> float | None:
    """The p-value of the clearest mark or phrase that came or went, if it is significant and of some size."""
    moves = (each for each in Shares(contrasts).strongest() if each.rises.mean() >= tuning.UNHEARD_OF.least_rise)
    least = min((each.p_value() for each in moves), default=1.0)
    return least if least <= level else None


def _merged(shown: Sequence[_Shown], others: Sequence[Detail]) -> list[Detail]:
    leading = list(itertools.takewhile(lambda each: isinstance(each, TraitChange), others))
    traits = {each.trait for each in leading if isinstance(each, TraitChange)}
    kept = [each for each in shown if _TRAIT_OF_MARK.get(getattr(each.detail, "mark", "")) not in traits]
    if traits & {"shape", "script", "tools"}:
        kept = [each for each in kept if isinstance(each.detail, MarkChange)]
    plain = [each.detail for each in kept if _is_plain(each.move)]
    if any(isinstance(each, LessVariety) or (isinstance(each, WordingChange) and _is_broad(each)) for each in others):
        plain = [each for each in plain if isinstance(each, MarkChange) or len(each.text) > _A_WORD]  # one among many
    if plain or leading:
        others = [each for each in others if not isinstance(each, WordingChange) or _is_broad(each)]
    return list(dict.fromkeys([*leading[:1], *plain, *others, *(each.detail for each in kept)]))


def _is_plain(move: Move) -> bool:
    """Worth telling before the length and the wording as a whole."""
    unheard_of = move.baseline_share <= tuning.RARE.most_before
    before, after, _ = _figures(move)
    return unheard_of or abs(after - before) >= tuning.PLAIN_RISE


def _is_broad(wording: WordingChange) -> bool:
    return abs(wording.after - wording.before) >= tuning.BROAD_WORDING


def _moves(contrasts: Sequence[Contrast], confirmed: Target | None) -> list[_Shown]:
    """The marks that clearly moved, and one phrase in each direction."""
    shares = Shares(contrasts)
    clear = [each for each in shares.strongest(_MOST_MARKS) if each.p_value() <= tuning.TOLD_AT]
    clear.sort(key=lambda each: (each.target.family != "flaw", each.target.family == "phrase", -each.rises.sum()))
    if confirmed:
        clear = [Move(confirmed, contrasts), *(each for each in clear if each.target != confirmed)]
    shown: list[_Shown] = []
    tried = Counter[bool]()
    for move in clear:
        phrases = [each for each in shown if isinstance(each.detail, PhraseChange)]
        if move.target.gram in shares.marks:
            shown += _mark(move, shares.marks[move.target.gram])
        elif all(each.move.target.came != move.target.came for each in phrases) and tried[move.target.came] < _TRIES:
            tried[move.target.came] += 1
            found = _phrase(move, shares)
            shown += [each for each in found if not any(_overlaps(each, other) for other in shown)]
    return _paired(shown)


def _overlaps(phrase: _Shown, other: _Shown) -> bool:
    """Is the phrase just how a mark, which is already told, is written?"""
    place, came = phrase.place, phrase.move.target.came
    if not isinstance(other.detail, MarkChange):
        return False
    if not any(map(str.isalpha, _text_at(phrase.move, place))):
        return True
    if other.move.target.came != came:
        return False
    marks = phrase.move.contrasts[place.case].features[place.row].marks
    at = marks.get(f"{other.detail.mark}:{other.detail.name}".rstrip(":"))
    return (at is not None and place.start - 1 <= at <= place.end) or other.detail.mark in _TRAIT_OF_MARK


def _paired(shown: list[_Shown]) -> list[_Shown]:
    """That b now comes before a says that a no longer comes before b."""
    orders = {getattr(each.detail, "name", "") for each in shown if each.move.target.came}
    reverse = {"\t".join(name.split("\t")[::-1]) for name in orders if "\t" in name}
    return [each for each in shown if each.move.target.came or getattr(each.detail, "name", "") not in reverse]


def _figures(move: Move) -> tuple[float, float, int]:
    """The shares that have it, before and after; in just the cases that moved, if they are few and moved far."""
    far = move.rises >= tuning.PLAIN_RISE
    few = len(far) > 1 and 0 < 2 * far.sum() <= len(far) and move.rises[far].sum() >= 0.9 * move.rises.sum()
    cases = far if few and move.rises[far].mean() >= 2 * tuning.PLAIN_RISE else np.ones_like(far)
    before, after = (move.old / move.old_sizes)[cases].mean(), (move.new / move.new_sizes)[cases].mean()
    if not move.target.came:
        before, after = 1 - before, 1 - after
    return float(before), float(after), 0 if cases.all() else int(cases.sum())


def _mark(move: Move, mark: str) -> Iterator[_Shown]:
    for case, row in excerpts.carriers_of(move)[:1]:
        at = move.contrasts[case].features[row].marks.get(mark, 0)
        kind, _, name = mark.partition(":")
        detail = MarkChange(kind, name.encode(errors="replace").decode()[:400], *_figures(move))
        yield _Shown(detail, move, Place(case, row, at, at))


def _phrase(move: Move, shares: Shares) -> Iterator[_Shown]:
    if (place := excerpts.phrase_of(move, shares.moving_with(move.target))) is not None:
        text = _text_at(move, place)
        # The gram may only say where the phrase stands, as when an opening is pushed back by a new one.
        whole = Move(move.target, move.contrasts, has=excerpts.having(move, text))
        moved = whole.rises.sum() >= move.rises.sum() / 2
        if moved and (excerpts.has_words(text) or whole.rises.mean() >= tuning.PLAIN_RISE):
            yield _Shown(PhraseChange(storable(text, _LONGEST_QUOTE), *_figures(whole)), whole, place)


def _text_at(move: Move, place: Place) -> str:
    return move.contrasts[place.case].features[place.row].content[place.start : place.end]


def _example_of(shown: _Shown, cases: Sequence[str]) -> list[Example]:
    """The answer that has it, beside the most like one of the other side that lacks it."""
    move, place = shown.move, shown.place
    contrast, came = move.contrasts[place.case], move.target.came
    other_side = (np.arange(len(contrast.pool)) < len(contrast.old)) == came
    lacking = move.shown[place.case] != came
    other = int((contrast.overlap[place.row] + 2 * other_side + lacking).argmax())
    having, lacks = contrast.features[place.row].content, contrast.features[other].content
    texts = (
        excerpts.around(having, place.start),
        excerpts.around(lacks, excerpts.same_place(having, place.start, lacks)),
    )
    return [] if texts[0] == texts[1] else [Example(cases[place.case], *(texts[::-1] if came else texts))]


def _example(case: str, contrast: Contrast) -> list[Example]:
    """The new answer and the old one that are most typical of their own side and least of the other."""
    old = len(contrast.old)
    lean = contrast.overlap[:, old:].mean(axis=1) - contrast.overlap[:, :old].mean(axis=1)
    far = contrast.values("outliers")
    new_lean = lean[old:] + (0 if far is None else far[old:] >= OUTLIER_SPAN[1])
    typical = contrast.features[int(lean[:old].argmin())], contrast.features[old + int(new_lean.argmax())]
    places = excerpts.first_difference(*typical)
    before, after = (excerpts.around(each.content, at) for each, at in zip(typical, places, strict=True))
    return [] if typical[0].identity == typical[1].identity or before == after else [Example(case, before, after)]


def _offer(contrasts: Sequence[Contrast], shown: Sequence[_Shown]) -> list[Detail]:
    """A rule for `ignore` under which these same samples would show no change."""
    if any(each.move.target.family == "flaw" or getattr(each.detail, "mark", "") in SPACING for each in shown):
        return []
    phrases = [_text_at(each.move, each.place) for each in shown if isinstance(each.detail, PhraseChange)]
    for rule in dict.fromkeys([*_changed_field(contrasts), *_patterns(phrases)]):
        rest = [each.ignoring(rule) for each in contrasts]
        if all(each.features[0].content.strip(" {}[]") for each in rest) and not _differ(rest):
            return [IgnoreOffer(rule)]
    return []


def _differ(contrasts: Sequence[Contrast], but_for: str = "") -> bool:
    signals = [signal for signal in DRIFT_SIGNALS if signal != but_for]
    level = tuning.TOLD_AT / len(signals)
    if len(contrasts) == 1:  # too few relabellings for so low a level
        level = tuning.TOLD_AT
    return any(across_cases(contrasts, signal).p_value <= level for signal in signals) or bool(
        any_move(contrasts, level)
    )


def _patterns(phrases: Sequence[str]) -> Iterator[str]:
    """From the narrowest to the widest: any number where these have one, and then any word."""
    if not phrases or not all(0 < len(each) <= _LONGEST_QUOTE and each.isprintable() for each in phrases):
        return
    has_hash = any(re.search(r"\d[a-fA-F]|[a-fA-F]\d", each) for each in phrases)  # whose letters will change too
    for varying, anything in (_ANY_WORD,) if has_hash else (_ANY_NUMBER, _ANY_WORD):
        literals = [re.split(varying, each) for each in phrases]
        if all(any(map(str.isalpha, "".join(parts))) for parts in literals):
            escaped = ([re.sub(r"([][\\.^$*+?{}|()])", r"\\\1", part) for part in parts] for parts in literals)
            yield "|".join(dict.fromkeys(anything.join(parts) for parts in escaped))


def _changed_field(contrasts: Sequence[Contrast]) -> list[str]:
    """The path in JSON answers, or in the arguments of calls, whose values came or went in most answers."""
    scores: defaultdict[str, float] = defaultdict(float)
    for contrast in contrasts:
        answers = (sample.answer for sample in contrast.pool if sample.answer)
        documents = ([json_in(each.text), *(call.arguments for call in each.tool_calls)] for each in answers)
        leaves = [
            {(path, repr(value)) for each in document for path, value in fields_of(each) if not isinstance(value, dict)}
            for document in documents
        ]
        size = len(contrast.old)
        old, new = (Counter(leaf for each in side for leaf in each) for side in (leaves[:size], leaves[size:]))
        for leaf in old | new:
            scores[leaf[0]] += (old[leaf] / size - new[leaf] / len(contrast.new)) ** 2
    best = max(scores, key=lambda path: (round(scores[path], 6), len(path)), default="")
    return [best] if scores[best] >= tuning.PLAIN_RISE and re.fullmatch(r"\$(?:\.[^.\[\]\s]+|\[\*\])+", best) else []
