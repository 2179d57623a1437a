"""Whether two recordings' answers read differently, whatever their grades."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from driftd.answers import Answer, Sample
from driftd.detection.contrast import Contrast
from driftd.detection.details import size_change
from driftd.detection.evidence import Size, across_cases
from driftd.detection.explanation import any_move, differences, marks_and_phrases
from driftd.detection.features import TRAITS
from driftd.detection.noise import NO_HISTORY
from driftd.detection.samples import relabellings_for
from driftd.findings import Detail, Finding, Kind, MarkChange, TraitChange
from driftd.stats.paired import Sides, mean_rose, paired_change, share_rose, swapped
from driftd.stats.thinning import thinned

MOST_CASES = 2000  # read for wording, spread evenly over the file
MOST_ANSWERS = 100  # of one case on one side
_MOST_VALUES = 4  # of a trait, that are tested
_LEAST_RATIO, _LEAST_SHARE = 1.1, 0.1  # smaller changes are not worth a finding
_TRAITS = ("finish", "shape", "script", "opening")

Found = tuple[str, Sequence[Detail], float]  # the signal, what differs, and the p-value


def wording_findings(cases: Mapping[str, tuple[Sequence[Answer], Sequence[Answer]]], rate: float) -> list[Finding]:
    rng = np.random.default_rng(0)  # so that the same files give the same verdict
    chosen = thinned(list(cases), MOST_CASES)
    draws = relabellings_for(max(2, len(chosen)))
    contrasts = {}
    for case in chosen:
        old, new = ([Sample(case, 0, answer) for answer in side[:MOST_ANSWERS]] for side in cases[case])
        contrasts[case] = Contrast(old, new, rng, draws)
    pairs = list(contrasts.values())
    each = rate / 4
    found = [*_length(pairs, each), *_traits(pairs, each)]
    found += _marks(pairs, each, [detail for _, details, _ in found for detail in details])
    found = found or list(_spread(contrasts, each))
    return [
        Finding(
            kind=Kind.DRIFT, signal=signal, scope="overall", compared=len(chosen), p_value=p, details=tuple(details)
        )
        for signal, details, p in found
    ]


def _split(contrast: Contrast, values: Sequence[float]) -> Sides:
    return values[: len(contrast.old)], values[len(contrast.old) :]


def _length(contrasts: Sequence[Contrast], rate: float) -> Iterator[Found]:
    cases = [_split(each, [one.length for one in each.features]) for each in contrasts]
    change = paired_change(cases)
    rising = cases if change.after > change.before else swapped(cases)
    if math.exp(abs(change.after - change.before)) >= _LEAST_RATIO and (p_value := mean_rose(rising)) <= rate / 2:
        yield "length", [size_change("answers", change)], p_value


def _traits(contrasts: Sequence[Contrast], rate: float) -> Iterator[Found]:
    """The commonest values are chosen from both sides together, so the choice does not bias their tests."""
    for trait in _TRAITS:
        values = [_values(contrast, trait) for contrast in contrasts]
        if all(len(set(each)) == 1 for each in values):
            continue
        moves = []
        for value, _ in Counter(sorted(value for each in values for value in each)).most_common(_MOST_VALUES):
            cases = [_split(case, [one == value for one in each]) for case, each in zip(contrasts, values, strict=True)]
            before, after, _ = paired_change(cases, shares=True)
            if abs(after - before) >= _LEAST_SHARE:
                p_value = share_rose(cases if after > before else swapped(cases))
                if p_value <= rate / (2 * _MOST_VALUES * len(_TRAITS)):
                    moves.append((after - before, value, before, after, p_value))
        if moves:
            _, value, before, after, p_value = max(moves)
            yield trait, [TraitChange(trait, "", value, before, after)], p_value


def _marks(contrasts: Sequence[Contrast], rate: float, told: Sequence[Detail]) -> Iterator[Found]:
    if (p_value := any_move(contrasts, rate)) is not None and (details := marks_and_phrases(contrasts, told)):
        yield "form" if isinstance(details[0], MarkChange) else "wording", details, p_value


def _values(contrast: Contrast, trait: str) -> list[str]:
    if trait == "opening":
        return ["".join(each.answer.text.split(maxsplit=1)[:1])[:12] for each in contrast.pool if each.answer]
    return [each.traits[TRAITS.index(trait)] for each in contrast.features]


def _spread(contrasts: Mapping[str, Contrast], rate: float) -> Iterator[Found]:
    """With several answers a case, the range of its wordings can be compared too."""
    repeated = {case: each for case, each in contrasts.items() if min(len(each.old), len(each.new)) > 1}
    found = [across_cases(list(repeated.values()), signal, NO_HISTORY) for signal in ("wording", "novelty")]
    if proved := [each.p_value for each in found if each.size > Size.WOBBLE and each.p_value <= rate / len(found)]:
        yield "wording", differences(repeated), min(proved)
