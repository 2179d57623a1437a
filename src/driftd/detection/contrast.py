"""One case's old and new samples side by side: how far each signal moved, and how far it would by chance."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np

from driftd.answers import Sample
from driftd.config.ignore import Rules
from driftd.detection.features import (
    TRAITS,
    Features,
    absences,
    first_token_table,
    gram_table,
    read_case,
    source_likeness,
    surprises,
)
from driftd.detection.openings import choose_openings
from driftd.detection.tuning import reading
from driftd.stats.exact import Array, relabellings

REGRESSION_SIGNALS = ("pass_rate", "score")
DRIFT_SIGNALS = (
    "novelty",
    "outliers",
    "typical",
    "wording",
    "blend",
    "longer",
    "shorter",
    "form",
    "more_reasoning",
    "less_reasoning",
    "first_token",
    "sources",
)
KERNEL_SIGNALS = ("wording", "form", "first_token", "sources")  # their effects are squared distances
UNSHARED_SIGNALS = ("sources", "first_token", "more_reasoning", "less_reasoning")  # which need no other answers

FIRST_TOKEN_JITTER = 0.03  # total variation that rounding and batching on the server can cause
# How much less the copies of one answer count. Wobble has no direction, so it disturbs a mean far less than a kernel.
_MEAN_DISTRUST, _KERNEL_DISTRUST = 2.0, 10.0
_BLEND, _BLEND_IN_TEST = 2.0, 0.6  # Fitted: the kernel's weight in the blend's effect, and in its standardised draws
_LEAST_WOBBLE = 0.005  # answers that are never repeated still share openings, whose odds wobble


def family_of(signal: str) -> str:
    """The drift signals are many views of one change."""
    return "drift" if signal in (*DRIFT_SIGNALS, "answers") else signal


class Shift(NamedTuple):
    """Positive is worse, or further from the old. A test of many cases adds up their effects."""

    effect: float
    variance: float  # from sampling alone
    draws: Array  # the effect, or a multiple of it, as observed and then under relabellings
    spread: float  # of one sample or pair, in the effect's units
    # If the log-odds of each distinct answer differed by a standard normal: a kernel's bias and a mean's variance.
    wobble_bias: float
    wobble_variance: float


class Contrast:
    """Every score, kernel and weight here is a function of the pooled samples that ignores which are new."""

    def __init__(
        self,
        old: Sequence[Sample],
        new: Sequence[Sample],
        rng: np.random.Generator,
        draws: int = 256,
        ignore: Rules = (),
    ) -> None:
        self.old, self.new, self.rng = old, new, rng
        self.pool = [*old, *new]
        self._draws, self._ignore = draws, ignore
        self._shifts: dict[str, Shift | None] = {}

    def shift(self, signal: str) -> Shift | None:
        """None if the signal is missing, or the same in every sample."""
        if signal not in self._shifts:
            self._shifts[signal] = self._measure(signal)
        return self._shifts[signal]

    @cached_property
    def features(self) -> list[Features]:
        return read_case(self.old, self.new, self._ignore)[0]

    def values(self, signal: str) -> Array | None:
        """A number per sample, for the signals that have one."""
        numbers: Sequence[float | None]
        match signal:
            case "pass_rate":
                numbers = [not sample.passed for sample in self.pool]
            case "score":
                numbers = [sample.score for sample in self.pool]
            case "novelty":
                return self.surprises[0]
            case "outliers" | "typical":
                return self._tail_of_surprise(signal)
            case "longer" | "shorter":
                numbers = [each.length for each in self.features]
            case "more_reasoning" | "less_reasoning":
                numbers = [each.reasoning for each in self.features]
            case _:
                return None
        if None in numbers:
            return None
        return np.asarray(np.array(numbers, float) * (-1 if signal in ("score", "shorter", "less_reasoning") else 1))

    def _tail_of_surprise(self, signal: str) -> Array | None:
        """How far each answer is beyond the usual ones, or how typical it is. Only where answers vary."""
        copies = self.same_answer.sum(axis=1).max() / len(self.pool)
        surprise = self.surprises[1]
        if copies >= reading.VARYING[signal] or (spread := float(surprise.std())) < 1e-4:
            return None
        if signal == "typical":
            return np.asarray(((surprise.mean() - surprise) / spread).clip(*reading.TYPICAL_SPAN))
        lacking = absences(self._grams).round(5)
        surprise = surprise + reading.LACKING * lacking * spread / (float(lacking.std()) + 1e-4)
        spread = float(surprise.std()) + 1e-6
        # The outliers must not set the scale. Of a normal distribution, these quantiles span 1.67 deviations.
        low, middle, high = np.quantile(surprise, (0.16, 0.5, 0.75))
        usual = surprise[surprise <= middle + reading.SET_ASIDE * max((high - low) / 1.67, spread / 3)]
        return np.asarray(((surprise - usual.mean()) / max(usual.std(), spread / 3)).clip(*reading.OUTLIER_SPAN))

    @property
    def is_long(self) -> bool:
        return fmean(len(each.grams) for each in self.features) >= reading.LONG_ANSWER

    @cached_property
    def same_answer(self) -> Array:
        return _equal([each.identity for each in self.features])

    @cached_property
    def same_traits(self) -> dict[str, Array]:
        """For each trait that is always known and varies."""
        columns = zip(TRAITS, zip(*(each.traits for each in self.features), strict=True), strict=True)
        return {name: _equal(values) for name, values in columns if "" not in values and len(set(values)) > 1}

    @cached_property
    def replaced_share(self) -> float:
        """About how many of the new answers would have to be swapped to restore the old mix of exact answers."""
        old, new = self._tallies
        noise = math.sqrt(1 / len(self.old) + 1 / len(self.new)) / 2
        shares = ((old[answer] / len(self.old), count / len(self.new)) for answer, count in new.items())
        return sum(max(0.0, now - then - noise * math.sqrt(then * (1 - then))) for then, now in shares)

    @cached_property
    def familiar_share(self) -> float:
        """Of the new answers, those that the old ones include."""
        old, new = self._tallies
        return sum(count for answer, count in new.items() if answer in old) / len(self.new)

    @cached_property
    def unfamiliar_share(self) -> float:
        """Of the new answers, those unlike any old one, beyond the old answers' own rate of that."""
        return 1 - self.familiar_share - sum(count == 1 for count in self._tallies[0].values()) / len(self.old)

    @cached_property
    def _tallies(self) -> tuple[Counter[object], Counter[object]]:
        answers = [(each.identity, each.traits) for each in self.features]
        return Counter(answers[: len(self.old)]), Counter(answers[len(self.old) :])

    @cached_property
    def overlap(self) -> Array:
        """The cosine between answers' grams."""
        unit = self._grams / np.sqrt(self._grams.sum(axis=1, keepdims=True))
        return np.asarray(unit @ unit.T)

    @cached_property
    def wording_kernel(self) -> Array:
        openings = self._openings
        return _weighted(self.overlap + (openings[:, None] == openings).mean(axis=2), self._trust(_KERNEL_DISTRUST))

    @cached_property
    def first_token_likeness(self) -> Array | None:
        if not all(each.first_token for each in self.features):
            return None
        _, table = first_token_table(self.features)
        distance = np.array([np.abs(table - row).sum(axis=1) / 2 for row in table])
        return np.asarray(np.exp(-((distance / max(FIRST_TOKEN_JITTER, float(distance.mean()))) ** 2)))

    @cached_property
    def source_likeness(self) -> Array | None:
        """None unless every answer says what was retrieved for it."""
        sources = [each.sources for each in self.features if each.sources is not None]
        return source_likeness(sources) if len(sources) == len(self.pool) else None

    @cached_property
    def first_token_distance(self) -> float:
        """Total variation between the mean probabilities of the old and of the new first token."""
        _, table = first_token_table(self.features)
        return float(np.abs(table[: len(self.old)].mean(axis=0) - table[len(self.old) :].mean(axis=0)).sum() / 2)

    @cached_property
    def gram_table(self) -> tuple[Array, Array]:
        return gram_table(self.features)

    def has(self, gram: int) -> Array:
        """Marks the samples that have it."""
        grams, table = self.gram_table
        column = int(grams[:-1].searchsorted(gram))
        return np.asarray((table[:, column] > 0) & (grams[column] == gram))

    def ignoring(self, rule: str) -> "Contrast":
        return Contrast(self.old, self.new, self.rng, self._draws, (*self._ignore, rule))

    @property
    def _grams(self) -> Array:
        return self.gram_table[1]

    @cached_property
    def surprises(self) -> list[Array]:
        """Each answer's novelty, and its mean surprise. Rounded, so that copies of one answer tie."""
        return [each.round(5) for each in surprises(self._grams, self._openings)]

    @cached_property
    def _openings(self) -> Array:
        return choose_openings([each.prefixes for each in self.features])[1]

    @cached_property
    def _labels(self) -> Array:
        return relabellings(len(self.old), len(self.new), self._draws, self.rng)

    @cached_property
    def _repeats(self) -> Array:
        """Weights that average over the pairs of samples, counting those with the very same answer."""
        size = len(self.pool)
        return np.asarray((self.same_answer - np.eye(size)) / (size * (size - 1)))

    def _trust(self, distrust: float) -> Array:
        """Copies of one answer rise and fall together when its odds wobble, so each counts for less."""
        return np.asarray(1 / (1 + distrust * (self.same_answer.sum(axis=1) - 1) / len(self.pool)))

    def _measure(self, signal: str) -> Shift | None:
        if (values := self.values(signal)) is not None:
            return self._mean_shift(values, standardise=signal not in (*REGRESSION_SIGNALS, "outliers"))
        if min(len(self.old), len(self.new)) < 2:
            return None
        if signal == "blend":
            novelty, wording = self.shift("novelty"), self.shift("wording")
            return _blend(novelty, wording) if novelty and wording else None
        if signal == "wording":
            shift = self._kernel_shift(self.wording_kernel, self._repeats)
            return shift and shift._replace(draws=_standard(shift))
        if signal == "form" and self.same_traits:
            kernel = np.mean(list(self.same_traits.values()), axis=0)
            return self._kernel_shift(_weighted(kernel, self._trust(_KERNEL_DISTRUST)), self._repeats)
        if signal == "sources" and self.source_likeness is not None:
            repeats = (self.source_likeness == 1) - np.eye(len(self.pool))
            return self._kernel_shift(_weighted(self.source_likeness), repeats / len(self.pool) ** 2)
        if signal == "first_token" and self.first_token_likeness is not None:
            shift = self._kernel_shift(_weighted(self.first_token_likeness), 0.0)
            if shift and self.first_token_distance < FIRST_TOKEN_JITTER:
                # Taking the least of the draws as observed can only raise a p-value.
                return shift._replace(effect=0.0, draws=np.roll(shift.draws, -int(shift.draws.argmin())))
            return shift
        return None

    def _mean_shift(self, values: Array, standardise: bool) -> Shift | None:
        old, new = len(self.old), len(self.new)
        spread = float(values.std(ddof=1))
        if spread < 1e-6:
            return None
        if standardise:
            trust = self._trust(_MEAN_DISTRUST)
            centred = trust * (values - trust @ values / trust.sum()) / spread
        else:
            centred = values - values.mean()
        per_sample, variance = 1 / old + 1 / new, float(centred @ centred) / (old + new - 1)
        draws = self._labels @ centred * per_sample
        wobble = float(centred @ self._repeats @ centred) + _LEAST_WOBBLE * variance
        return Shift(float(draws[0]), variance * per_sample, draws, math.sqrt(variance), 0.0, wobble)

    def _kernel_shift(self, centred: Array, repeats: Array | float) -> Shift | None:
        """The unbiased squared maximum mean discrepancy."""
        if not centred.any():
            return None
        old, new = len(self.old), len(self.new)
        # Every row of `centred` adds up to nothing, so the sum within the new samples fixes the other two.
        per_pair = 1 / (old * (old - 1)) + 1 / (new * (new - 1)) + 2 / (old * new)
        draws = ((self._labels @ centred.astype(np.float32)) * self._labels).sum(axis=1) * per_pair
        variance = _mean_square(centred)
        bias = max(0.0, float((centred * repeats).sum())) + _LEAST_WOBBLE * math.sqrt(variance)
        return Shift(float(draws[0]), 2 * per_pair * variance, draws, math.sqrt(variance), bias, 0.0)


def _blend(mean: Shift, kernel: Shift) -> Shift:
    """Many changes show a little in both. The two are uncorrelated by chance, and the weight evens their noise."""
    return Shift(
        mean.effect + _BLEND * kernel.effect,
        mean.variance + _BLEND**2 * kernel.variance,
        _standard(mean) + _BLEND_IN_TEST * kernel.draws,
        mean.spread,
        _BLEND * kernel.wobble_bias,
        mean.wobble_variance,
    )


def _standard(shift: Shift) -> Array:
    """Cases then weigh alike in a test. Otherwise a few skewed ones give the sum a long tail, and p-values suffer."""
    return np.asarray(shift.draws / math.sqrt(shift.variance + 1e-12))


def _weighted(kernel: Array, trust: Array | None = None) -> Array:
    """Centred, and in units of its own spread. All zeros if it has none."""
    centred = _centred(kernel)
    if (spread := math.sqrt(_mean_square(centred))) < 1e-4:
        return np.zeros_like(centred)
    if trust is None:
        return centred / spread
    rows = kernel @ trust / trust.sum()
    return _centred((kernel - rows - rows[:, None] + rows @ trust / trust.sum()) * np.outer(trust, trust / spread))


def _mean_square(centred: Array) -> float:
    return float((centred**2).sum()) / (len(centred) * (len(centred) - 3))


def _centred(kernel: Array) -> Array:
    """With nothing on the diagonal, and rows that add up to nothing."""
    size = len(kernel)
    apart = kernel - np.diag(kernel.diagonal())
    rows = apart.sum(axis=1) / (size - 2)
    centred = apart - rows - rows[:, None] + rows.sum() / (size - 1)
    np.fill_diagonal(centred, 0)
    return np.asarray(centred)


def _equal(values: Sequence[object]) -> Array:
    codes = np.unique(np.array(values), return_inverse=True)[1]
    return np.asarray(codes == codes[:, None], float)
