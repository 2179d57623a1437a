"""One case's old and new samples side by side: how far each signal moved, and how far it would by chance."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from driftd.answers import Sample
from driftd.detection.exact import Array, relabellings
from driftd.detection.features import TRAITS, Features, features_of, first_token_table, gram_table, novelties

REGRESSION_SIGNALS = ("pass_rate", "score")
DRIFT_SIGNALS = ("novelty", "wording", "longer", "shorter", "form", "more_reasoning", "less_reasoning", "first_token")

FIRST_TOKEN_JITTER = 0.03  # total variation that rounding and batching on the server can cause
_LEAST_WOBBLE = 0.01  # answers that are never repeated still share openings, whose odds wobble


class Shift(NamedTuple):
    """Positive is worse, or further from the old. A case adds `weight * effect` to a test of many cases."""

    effect: float
    variance: float  # from sampling alone
    draws: Array  # the effect as observed, then under relabellings
    weight: float = 1.0
    wobble_mean: float = 0.0  # these two if the log-odds of each distinct answer differed by a standard normal
    wobble_variance: float = 0.0


class Contrast:
    """Every score, kernel and weight here is a function of the pooled samples that ignores which are new."""

    def __init__(
        self, old: Sequence[Sample], new: Sequence[Sample], rng: np.random.Generator, draws: int = 256
    ) -> None:
        self.old, self.new, self.rng = old, new, rng
        self.pool = [*old, *new]
        self._draws = draws
        self._shifts: dict[str, Shift | None] = {}

    def shift(self, signal: str) -> Shift | None:
        """None if the signal is missing, or the same in every sample."""
        if signal not in self._shifts:
            if (values := self.values(signal)) is not None:
                self._shifts[signal] = self._mean_shift(values, standardise=signal not in REGRESSION_SIGNALS)
            else:
                kernel = self._kernel(signal)
                self._shifts[signal] = None if kernel is None else self._kernel_shift(kernel)
        return self._shifts[signal]

    @cached_property
    def features(self) -> list[Features]:
        return [features_of(sample.answer) for sample in self.pool if sample.answer]

    def values(self, signal: str) -> Array | None:
        """A number per sample, for the signals that have one."""
        numbers: Sequence[float | None]
        match signal:
            case "pass_rate":
                numbers = [not sample.passed for sample in self.pool]
            case "score":
                numbers = [sample.score for sample in self.pool]
            case "novelty":
                return np.asarray(novelties(self._grams).round(5))
            case "longer" | "shorter":
                numbers = [each.length for each in self.features]
            case "more_reasoning" | "less_reasoning":
                numbers = [each.reasoning for each in self.features]
            case _:
                return None
        if None in numbers:
            return None
        return np.array(numbers, float) * (-1 if signal in ("score", "shorter", "less_reasoning") else 1)

    @cached_property
    def same_answer(self) -> Array:
        return _equal([each.identity for each in self.features])

    @cached_property
    def same_traits(self) -> dict[str, Array]:
        """For each trait that is always known and varies."""
        columns = zip(TRAITS, zip(*(each.traits for each in self.features), strict=True), strict=True)
        return {name: _equal(values) for name, values in columns if "" not in values and len(set(values)) > 1}

    @cached_property
    def overlap(self) -> Array:
        """The cosine between answers' grams."""
        unit = self._grams / np.sqrt(self._grams.sum(axis=1, keepdims=True))
        return np.asarray(unit @ unit.T)

    @cached_property
    def first_token_likeness(self) -> Array | None:
        if not all(each.first_token for each in self.features):
            return None
        _, table = first_token_table(self.features)
        distance = np.array([np.abs(table - row).sum(axis=1) / 2 for row in table])
        return np.asarray(np.exp(-((distance / max(FIRST_TOKEN_JITTER, float(distance.mean()))) ** 2)))

    @cached_property
    def first_token_distance(self) -> float:
        """Total variation between the mean probabilities of the old and of the new first token."""
        _, table = first_token_table(self.features)
        return float(np.abs(table[: len(self.old)].mean(axis=0) - table[len(self.old) :].mean(axis=0)).sum() / 2)

    @cached_property
    def _grams(self) -> Array:
        return gram_table(self.features)[1]

    @cached_property
    def _labels(self) -> Array:
        return relabellings(len(self.old), len(self.new), self._draws, self.rng)

    @cached_property
    def _repeats(self) -> Array:
        """Weights that average over the pairs of samples, counting those with the very same answer."""
        size = len(self.pool)
        return np.asarray((self.same_answer - np.eye(size)) / (size * (size - 1)))

    def _kernel(self, signal: str) -> Array | None:
        if min(len(self.old), len(self.new)) < 2:
            return None
        match signal:
            case "wording":
                return self.overlap
            case "form" if self.same_traits:
                return np.asarray(np.mean(list(self.same_traits.values()), axis=0))
            case "first_token":
                return self.first_token_likeness
        return None

    def _mean_shift(self, values: Array, standardise: bool) -> Shift | None:
        old, new = len(self.old), len(self.new)
        centred = values - values.mean()
        spread = math.sqrt(float(centred @ centred) / (old + new - 1))
        if spread < 1e-6:
            return None
        if standardise:
            centred, spread = centred / spread, 1.0
        per_sample = 1 / old + 1 / new
        draws = self._labels @ centred * per_sample
        wobble = max(float(centred @ self._repeats @ centred), _LEAST_WOBBLE * spread**2)
        weight = 1 / (1 + 10 * wobble) if standardise else 1.0
        return Shift(float(draws[0]), spread**2 * per_sample, draws, weight, 0.0, wobble)

    def _kernel_shift(self, kernel: Array) -> Shift | None:
        """The unbiased squared maximum mean discrepancy, in units of the kernel's own spread."""
        old, new = len(self.old), len(self.new)
        size = old + new
        apart = kernel - np.diag(kernel.diagonal())
        rows = apart.sum(axis=1) / (size - 2)
        centred = apart - rows - rows[:, None] + rows.sum() / (size - 1)
        np.fill_diagonal(centred, 0)
        spread = math.sqrt(float((centred**2).sum()) / (size * (size - 3)))
        if spread < 1e-4:
            return None
        centred = (centred / spread).astype(np.float32)
        # Every row of `centred` adds up to nothing, so the sum within the new samples fixes the other two.
        per_pair = 1 / (old * (old - 1)) + 1 / (new * (new - 1)) + 2 / (old * new)
        draws = ((self._labels @ centred) * self._labels).sum(axis=1) * per_pair
        bias = max(float((centred * self._repeats).sum()), _LEAST_WOBBLE)
        if kernel is self.__dict__.get("first_token_likeness"):
            bias = _LEAST_WOBBLE
            if self.first_token_distance < FIRST_TOKEN_JITTER:
                draws[0] = draws.min()  # only ever raises the p-value
        return Shift(float(draws[0]), 2 * per_pair, draws, 1 / (1 + 10 * bias), bias, 2 * bias**2)


def _equal(values: Sequence[object]) -> Array:
    codes = np.unique(np.array(values), return_inverse=True)[1]
    return np.asarray(codes == codes[:, None], float)
