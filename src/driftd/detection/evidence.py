"""Whether a signal moved, in one case or across many, and whether by more than a hosted endpoint wobbles."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import IntEnum
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from driftd.detection.contrast import (
    FIRST_TOKEN_JITTER,
    KERNEL_SIGNALS,
    REGRESSION_SIGNALS,
    UNSHARED_SIGNALS,
    Contrast,
    Shift,
)
from driftd.detection.noise import SAME_SITTING, NoiseModel
from driftd.detection.shares import Move, Shares, Target
from driftd.detection.tuning import marks, mixes, sizes
from driftd.stats import exact
from driftd.stats.exact import Array
from driftd.stats.paired import share_rose


class Size(IntEnum):
    WOBBLE = 0
    SMALL = 1
    LARGE = 2


class Evidence(NamedTuple):
    signal: str
    p_value: float = 1.0
    z: float = 0.0  # a rough guide to whether more samples would pay
    effect: float = 0.0  # a drop in pass rate or score; for drift, in units that are the signal's own
    error: float = 0.0  # of the effect
    size: Size = Size.WOBBLE
    steady_z: float = 0.0  # allowing for usual wobble
    total: bool = False  # in one case: every new sample shows it


def across_cases(
    contrasts: Sequence[Contrast], signal: str, noise: NoiseModel = SAME_SITTING, score_drop: float = 0.0
) -> Evidence:
    """Compares within each case, and adds up. The noise bears on the size, and never on the p-value."""
    if contrasts and (target := Target.of(signal)):
        return of_move(Move(target, contrasts), noise)
    shifts = [shift for contrast in contrasts if (shift := contrast.shift(signal))]
    if not shifts:
        return Evidence(signal)
    total, variance = sum(shift.effect for shift in shifts), sum(shift.variance for shift in shifts) + 1e-18
    z = total / math.sqrt(variance)
    unit = 1.0 if signal in REGRESSION_SIGNALS else math.sqrt(fmean(shift.spread**2 for shift in shifts) + 1e-18)
    scale = unit * len(contrasts)
    effect = total / scale
    steady_z, bad_day_z = (
        _beyond_wobble(shifts, total, variance, wobble) for wobble in (noise.usual_wobble, noise.bad_wobble)
    )
    least_shift = sizes.LEAST_KERNEL_SHIFT if signal in KERNEL_SIGNALS else sizes.LEAST_MEAN_SHIFT
    small, large = {"pass_rate": sizes.LEAST_DROP, "score": (score_drop - 1e-9,) * 2}.get(signal, least_shift)
    size = Size.WOBBLE
    if bad_day_z >= sizes.LARGE_Z and effect >= large:
        size = Size.LARGE
    elif steady_z >= sizes.SMALL_Z and effect >= small:
        size = Size.SMALL
    if z >= 1 and signal not in (*REGRESSION_SIGNALS, *UNSHARED_SIGNALS):
        replaced, most_replaced = _bounds([contrast.replaced_share for contrast in contrasts], contrasts)
        size = min(size, Size(sum(replaced >= least for least in sizes.LEAST_REPLACED)))
        # Wobble shifts the odds of the usual answers. It seldom brings many unheard-of ones, in several cases at once.
        unfamiliar, _ = _bounds([contrast.unfamiliar_share for contrast in contrasts], contrasts)
        if by_novelty := sum(
            unfamiliar >= least * (1 + sizes.FEW_CASES_MARGIN / len(contrasts)) for least in sizes.LEAST_UNFAMILIAR
        ):
            size, steady_z = max(size, Size(by_novelty)), z
        elif most_replaced < sizes.LEAST_REPLACED[0]:
            steady_z = min(steady_z, 0.0)  # more samples could only prove it to be wobble
    if z < 1:
        p_value = 1.0
    elif signal == "pass_rate":
        p_value = more_failures(contrasts)
    else:
        p_value = exact.permutation_tail([shift.draws for shift in shifts])
    return Evidence(signal, p_value, z, effect, math.sqrt(variance) / scale, size, steady_z)


def of_move(move: Move, noise: NoiseModel, background: bool = False) -> Evidence:
    """Of a mark or a phrase. One in the `background` has come and gone before, though the baseline may lack it."""
    effect, p_value = float(move.rises.mean()), move.p_value()
    tiers = marks.TIERS["steady" if move.in_steady_cases else "varied"]
    tier = next(each for each in tiers[background:] if move.baseline_share <= each.most_before)
    wobbles = noise != SAME_SITTING
    beyond_wobble = (
        move.p_value(max(tier.odds_ratio, marks.UNHEARD_OF.odds_ratio * move.wobble)) if wobbles else p_value
    )
    size = Size.WOBBLE
    widely = (move.rises > 0).sum() >= min(marks.FEWEST_CASES, len(move.rises))
    if widely and effect >= tier.least_rise and beyond_wobble <= marks.BEYOND_WOBBLE:
        size = Size(move.distinct_answers >= marks.FEWEST_ANSWERS)
    if size and effect >= marks.LARGE_RISE and move.p_value(marks.LARGE_ODDS_RATIO) <= marks.BEYOND_WOBBLE:
        size = Size.LARGE
    z, steady_z = (-NormalDist().inv_cdf(min(0.5, max(each, 1e-300))) for each in (p_value, beyond_wobble))
    return Evidence(move.target.statistic, p_value, z, effect, move.error, size, steady_z)


def _bounds(shares: Sequence[float], contrasts: Sequence[Contrast]) -> tuple[float, float]:
    """Their mean, less and plus its standard error."""
    mean = max(0.0, fmean(shares))
    error = math.sqrt(mean * max(0.0, 1 - mean) / sum(len(contrast.new) for contrast in contrasts))
    return mean - error, mean + error


def _beyond_wobble(shifts: Sequence[Shift], total: float, variance: float, wobble: float) -> float:
    expected = wobble * sum(shift.wobble_bias for shift in shifts)
    added = sum(wobble * shift.wobble_variance + (wobble * shift.wobble_bias) ** 2 for shift in shifts)
    return (total - expected) / math.sqrt(variance + added)


def more_failures(contrasts: Sequence[Contrast]) -> float:
    """The exact one-sided p-value for a lower pass rate, stratified by case."""
    return share_rose(
        [([not sample.passed for sample in each.old], [not sample.passed for sample in each.new]) for each in contrasts]
    )


def case_regression(contrast: Contrast, signal: str, score_drop: float = 0.0) -> Evidence:
    values = contrast.values(signal)
    if values is None or values.min() == values.max():
        return Evidence(signal)
    old = len(contrast.old)
    if signal == "pass_rate":
        return _flagged(signal, values > 0, old)
    evidence = _flagged(signal, _highest(values, len(contrast.new)), old)
    drop = float(values[old:].mean() - values[:old].mean())
    error = math.sqrt(float(values[old:].var()) / len(contrast.new) + float(values[:old].var()) / old)
    return evidence._replace(effect=drop, error=error, size=evidence.size if drop >= score_drop - 1e-9 else Size.WOBBLE)


def case_drift(contrast: Contrast) -> Evidence:
    """The clearest way in which one case's new answers can be told from its old ones."""
    old, same = len(contrast.old), contrast.same_answer
    found = [*_by_values(contrast, ("novelty", "longer", "shorter"))]
    if not same.all():
        found += [_by_neighbours(contrast, likeness) for likeness in (same, _nearest(contrast.overlap))]
    found += [_by_neighbours(contrast, likeness) for likeness in contrast.same_traits.values()]
    found += _by_marks(contrast)
    if math.prod(contrast.same_traits.values(), start=same)[old:, :old].any(axis=1).mean() >= 0.5:
        # The old answers in new proportions are just what wobble looks like.
        found = [
            e._replace(size=min(e.size, Size.SMALL if e.effect >= sizes.REWEIGHTED else Size.WOBBLE)) for e in found
        ]
    found += _by_values(contrast, ("more_reasoning", "less_reasoning"))
    if (likeness := contrast.source_likeness) is not None and likeness.min() < 1:
        found.append(_by_neighbours(contrast, _nearest(likeness)))
    if (likeness := contrast.first_token_likeness) is not None:
        moved = contrast.first_token_distance >= sizes.CASE_FIRST_TOKEN * FIRST_TOKEN_JITTER
        found.append(_by_neighbours(contrast, likeness) if moved else Evidence("answers"))
    if not found:
        return Evidence("answers")
    least = min(each.p_value for each in found)
    return max(found, key=lambda each: (each.size, each.z))._replace(p_value=min(1.0, len(found) * least))


def _by_values(contrast: Contrast, signals: Sequence[str]) -> Iterator[Evidence]:
    for signal in signals:
        if (values := contrast.values(signal)) is not None and values.min() < values.max():
            yield _flagged("answers", _highest(values, len(contrast.new)), len(contrast.old))


def _by_marks(contrast: Contrast) -> list[Evidence]:
    """The clearest mark or phrase, which may be all that tells long answers apart."""
    if contrast.same_answer.all():
        return []
    move = min(Shares([contrast]).strongest(1), key=Move.p_value, default=None)
    if move is None:
        return [Evidence("answers")]
    evidence = _flagged("answers", move.shown[0], len(contrast.old))._replace(p_value=move.p_value())
    # The best of so many always looks large, so it has a size only once it has paid for the search.
    if evidence.p_value <= marks.TOLD_AT:
        return [evidence]
    complete = evidence.total and not move.old.any()  # which is worth more samples
    return [evidence._replace(size=Size.WOBBLE, z=evidence.z * complete)]


def _by_neighbours(contrast: Contrast, likeness: Array) -> Evidence:
    old = len(contrast.old)
    evidence = _flagged("answers", _like_new(likeness, old), old)
    return evidence._replace(p_value=exact.neighbour_test(likeness, old, contrast.rng))


def _like_new(likeness: Array, old: int) -> Array:
    others = likeness - np.diag(likeness.diagonal())
    return np.asarray(others[:, old:].mean(axis=1) > others[:, :old].mean(axis=1))


def is_replaced(contrast: Contrast) -> bool:
    """Is none of a case's new answers like its old ones?"""
    before, after = np.split(_like_new(_nearest(contrast.overlap), len(contrast.old)), [len(contrast.old)])
    return bool(after.all() and before.mean() <= mixes.FEW_OLD_LIKE_NEW)


def one_case(contrast: Contrast, signal: str, score_drop: float = 0.0) -> Evidence:
    return case_regression(contrast, signal, score_drop) if signal in REGRESSION_SIGNALS else case_drift(contrast)


def under_floor(contrasts: Mapping[str, Contrast], floor: float, weak: Collection[str] = ()) -> Evidence:
    """Is the mean pass rate of the new samples, equally many per case, below a floor? The old ones play no part.

    A few `weak` cases that fail more than the whole may show it sooner than all cases together.
    """
    each = len(next(iter(contrasts.values())).new)
    failures = {case: sum(not sample.passed for sample in contrast.new) for case, contrast in contrasts.items()}
    allowed = (1 - floor) * len(failures)
    tested = [list(failures.values())]
    if 0 < len(of_weak := [count for case, count in failures.items() if case in weak]) < len(failures):
        tested.append(of_weak)
    p_value = min(1.0, len(tested) * min(_too_many(counts, each, allowed) for counts in tested))
    shares = (np.array(tested[0]) + 0.5 / len(failures)) / (each + 1 / len(failures))
    error = math.sqrt(float(shares @ (1 - shares)) / each) / len(failures)
    shortfall = round((sum(tested[0]) / each - allowed) / len(failures), 9)
    return Evidence("floor", p_value, shortfall / error, shortfall, error, Size.LARGE, shortfall / error)


def _too_many(failures: Sequence[int], each: int, allowed: float) -> float:
    """However failure rates that add up to `allowed` are spread, the binomial tail bounds theirs (Hoeffding, 1956)."""
    if allowed > 0 and sum(failures) < each * allowed + 1:
        return 1.0
    return exact.binomial_tail(sum(failures), each * len(failures), allowed / len(failures))


def _highest(values: Array, count: int) -> Array:
    """Marks as nearly `count` of the highest values as ties allow."""
    cut = np.partition(values, -count)[-count]
    above, from_cut = values > cut, values >= cut
    use_above = from_cut.all() or (above.any() and count - above.sum() < from_cut.sum() - count)
    return np.asarray(above if use_above else from_cut)


def _nearest(overlap: Array) -> Array:
    """Sharpens overlaps, so that an answer's near neighbours outweigh the many that are a little like it."""
    nearest = (overlap - np.diag(overlap.diagonal())).max(axis=1, keepdims=True)
    return np.asarray(np.minimum(1, overlap / np.maximum(nearest, 1e-6)) ** sizes.NEIGHBOUR_SHARPNESS)


def _flagged(signal: str, flags: Array, old: int) -> Evidence:
    """Are more of the new samples flagged? One case wobbles a lot, so only a vast change in odds is large."""
    new = len(flags) - old
    before, after = int(flags[:old].sum()), int(flags[old:].sum())
    rise = after / new - before / old
    log_odds = math.log((after + 0.5) * (old - before + 0.5) / ((new - after + 0.5) * (before + 0.5)))
    steps = sizes.CASE_DRIFT if signal == "answers" else sizes.CASE_DROP
    size = Size(sum(rise >= least and log_odds >= odds for least, odds in steps))
    share = (before + after) / (old + new)
    z = rise / math.sqrt(share * (1 - share) * (1 / old + 1 / new)) if 0 < share < 1 else 0.0
    smoothed = (after + 0.5) / (new + 1)
    error = math.sqrt(smoothed * (1 - smoothed) / new)
    return Evidence(signal, exact.fisher(before, old, after, new), z, rise, error, size, z, after == new)
