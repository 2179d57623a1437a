"""Running sums over one reading per case, which say where fresh samples are worth buying."""

from collections.abc import Sequence

import msgspec
import numpy as np

from driftd.detection.profile import (
    FAILED,
    LENGTH,
    MEANS,
    NOVELTY,
    ODD,
    SCALARS,
    SCORE_LOSS,
    SKETCH,
    SKETCH_BIAS,
    SKETCH_SIZE,
    SKETCH_TRUST,
    UNUSUAL,
    VALUES,
    VARIANCES,
)
from driftd.detection.tuning import screening as tuning
from driftd.stats.exact import Array

# Channels: the scalars of a reading, then these.
WORDING, SHORTNESS = SCALARS, SCALARS + 1
CHANNELS = SCALARS + 2
WORSE = np.isin(np.arange(CHANNELS), (FAILED, SCORE_LOSS))

_CASE_SLACK, _GROUP_SLACK, _LEAST_VARIANCE = np.array([each[1:] for each in tuning.CHANNELS], np.float32).T
_WORSE_SLACK = np.where(WORSE, tuning.TAG_SLACK, np.inf).astype(np.float32)
_UNLIKELY, _MOST_FLUKES, _RESTLESS = np.array([tuning.UNLIKELY, tuning.MOST_FLUKES, tuning.RESTLESS])
# The sum and the norm of the weights of so many faded readings.
_WEIGHTS = np.r_[0, (tuning.DIRECTION_FADE ** np.arange(50)).cumsum()].astype(np.float32)
_NORMS = np.sqrt(np.r_[1, (tuning.DIRECTION_FADE ** np.arange(0, 100, 2)).cumsum()]).astype(np.float32)
_DIRECTION_STEP = 1 / 16


class Deviations(msgspec.Struct, frozen=True):
    """A row per reading and a column per channel."""

    rows: Array  # which case
    from_baseline: Array
    baseline_variances: Array
    from_expected: Array  # differs where a known change has moved what is expected
    variances: Array
    turned: Array  # per reading: how much less than lately its wording departs in the way of a known change

    @property
    def steady(self) -> Array:
        """Marks the readings of cases that have a usual answer."""
        return np.asarray(self.baseline_variances[:, UNUSUAL] > 1e-5)

    @classmethod
    def joined(cls, parts: Sequence["Deviations"]) -> "Deviations":
        return cls(*map(np.concatenate, zip(*map(msgspec.structs.astuple, parts), strict=True)))


class Screen:
    """CUSUM charts for each case and each group of cases. Its arrays are kept as they are stored."""

    def __init__(self, cases: int, groups: int, stored: Sequence[bytes] = ()) -> None:
        layout = [
            ((cases, CHANNELS), np.float16),
            ((groups, CHANNELS), np.float32),
            ((cases, SKETCH_SIZE), np.int8),
            ((cases,), np.uint8),
            ((cases, len(_UNLIKELY)), np.float16),
            ((cases, 2 * CHANNELS + 2), np.float32),
        ]
        self._arrays: list[Array] = [np.zeros(shape, kind) for shape, kind in layout]
        for array, saved in zip(self._arrays, stored, strict=False):
            array[...] = np.frombuffer(saved, array.dtype).reshape(array.shape)
        self.case_sums, self.group_sums, self._directions, self._ages, self._flukes, known = self._arrays
        self._known_counts, self._known_cosines = known[:, :2].T
        self._known_means, self._known_squares = np.split(known[:, 2:], 2, axis=1)

    def stored(self) -> list[bytes]:
        return [array.tobytes() for array in self._arrays[: None if self._arrays[-1].any() else -1]]

    def deviations(self, rows: Array, readings: Array) -> Deviations:
        """Takes at most one reading per case, and learns from it which way that case's wording leans."""
        moved, variances = np.empty((2, len(rows), CHANNELS), np.float32)
        moved[:, :SCALARS] = readings[:, VALUES] - readings[:, MEANS]
        trust, turned = readings[:, SKETCH_TRUST], self._turned(rows, readings[:, SKETCH])
        moved[:, WORDING] = trust * self._along_direction(rows, readings[:, SKETCH], readings[:, SKETCH_BIAS])
        moved[:, SHORTNESS] = -moved[:, LENGTH]
        variances[:, :SCALARS] = readings[:, VARIANCES]
        variances[:, WORDING] = tuning.WORDING_VARIANCE * trust**2
        variances[:, SHORTNESS] = variances[:, LENGTH]
        from_expected, spread = moved, variances
        if (counts := self._known_counts[rows, None]).any() or self._known_means[rows].any():
            from_expected = moved - self._known_means[rows]
            known = (self._known_variances(rows) * counts + variances) / (counts + 1) * (1 + 1 / np.maximum(counts, 1))
            spread = np.where(counts > 0, np.maximum(known, variances / 2), variances)
            spread[:, WORSE] = np.maximum(self._known_variances(rows), variances)[:, WORSE]
        return Deviations(rows, moved, variances, from_expected, spread, turned)

    def add_to_cases(self, seen: Deviations, thorough: bool, often_odd: bool) -> Array:
        """Marks the channels in which each case is now suspicious. One that often has flukes needs more."""
        scores = np.minimum(seen.from_expected / np.sqrt(seen.variances), tuning.MOST_OF_A_READING)
        sums = np.maximum(self.case_sums[seen.rows] + scores - _CASE_SLACK, 0)
        self.case_sums[seen.rows] = np.minimum(sums, 2 * tuning.CASE_LIMIT)
        flags = sums >= tuning.CASE_LIMIT
        binary, flukes = seen.from_expected[:, : ODD + 1], self._flukes[seen.rows]
        unlikely = (binary >= 1 - _UNLIKELY) & (flukes < _MOST_FLUKES)
        wild = (seen.from_expected[:, NOVELTY] >= tuning.WILD) & (flukes[:, ODD] < _RESTLESS[ODD])
        at_once = seen.steady | (not often_odd)  # any other case must be odd twice
        flags[:, FAILED] |= unlikely[:, FAILED]
        flags[:, ODD] |= unlikely[:, ODD] & at_once
        flags[:, NOVELTY] |= wild & at_once
        if thorough:
            flags[:, FAILED] |= binary[:, FAILED] >= 1 - tuning.UNLIKELY_ON_REQUEST
        loss = seen.from_expected[:, SCORE_LOSS]
        flags[:, SCORE_LOSS] |= loss >= tuning.SCORE_Z * np.sqrt(seen.variances[:, SCORE_LOSS])
        return np.asarray(flags)

    def count_flukes(self, seen: Deviations) -> None:
        """For a pass in which nothing was found."""
        happened = seen.from_baseline[:, : ODD + 1] > 0
        happened[:, ODD] &= ~happened[:, FAILED]
        self._flukes[seen.rows] = self._flukes[seen.rows] * tuning.FLUKE_FADE + happened

    def seldom_fails(self, row: int) -> bool:
        return bool(self._flukes[row, FAILED] < tuning.SELDOM_FAILS)

    def is_restless(self, row: int) -> bool:
        """Have quiet runs shown that this case often fails, or gives odd answers?"""
        return bool((self._flukes[row] >= _RESTLESS).any())

    def add_to_groups(
        self, slots: Sequence[int], seen: Deviations, members: Array, only_worse: bool, slack: float
    ) -> Array:
        """`members` has a row per group, which marks its cases. Returns the highest sum of each."""
        chosen = members[:, seen.rows].astype(np.float32)
        counts = chosen.sum(axis=1, keepdims=True)
        spread = np.sqrt(chosen @ seen.variances * (1 + tuning.SHARED * counts) + _LEAST_VARIANCE)
        scores = np.array(
            [
                np.minimum(seen.from_expected[row > 0] / each, tuning.ONE_CASE).sum(axis=0)
                for row, each in zip(chosen, spread, strict=True)
            ]
        )
        sums = self.group_sums[slots]
        added = (sums + scores - slack - (_WORSE_SLACK if only_worse else _GROUP_SLACK)).clip(0, tuning.HIGHEST_SUM)
        self.group_sums[slots] = sums = np.where(counts > 0, added, sums)
        return np.asarray(sums.max(axis=1))

    def expect_wording(self, seen: Deviations, covered: Array) -> None:
        """Averages readings into what is expected of the cases that a known change covers. Never their grades."""
        chosen = covered[seen.rows]
        rows, values = seen.rows[chosen], seen.from_baseline[chosen]
        self._known_counts[rows] = np.minimum(self._known_counts[rows] + 1, tuning.LONGEST_AVERAGE)
        step = ~WORSE / self._known_counts[rows, None]
        self._known_means[rows] += step * (values - self._known_means[rows])
        self._known_squares[rows] += step * (values**2 - self._known_squares[rows])

    def expect_grades(self, passes: Sequence[Deviations], cases: Array, *, shared: bool) -> None:
        """Expects of these cases the mean fall in grades that the readings show: each its own, or one for all."""
        seen = Deviations.joined(passes)
        rows, values = seen.rows[cases[seen.rows]], seen.from_baseline[cases[seen.rows]][:, WORSE]
        sums = np.zeros((len(cases), 1 + 2 * values.shape[1]))
        np.add.at(sums, rows, np.c_[np.ones(len(rows)), values, values**2])
        sums = sums.sum(axis=0, keepdims=True) if shared else sums[cases]
        means, squares = np.split(sums[:, 1:] / np.maximum(sums[:, :1], 1), 2, axis=1)
        self._known_means[np.ix_(cases, WORSE)] = np.maximum(means, 0)
        self._known_squares[np.ix_(cases, WORSE)] = squares

    def expect_baseline(self, cases: Array, channels: Array) -> None:
        self._known_means[np.ix_(cases, channels)] = self._known_squares[np.ix_(cases, channels)] = 0
        if channels[NOVELTY]:
            self._known_counts[cases] = self._known_cosines[cases] = 0

    def restart(self, cases: Array) -> None:
        """Something else is expected of these cases from now on."""
        self.case_sums[cases] = self.group_sums[:] = 0

    def leaning_back(self, seen: Deviations, members: Array, only_worse: bool) -> float:
        """The log-odds that these readings come from the baseline again, by any channel that had clearly moved."""
        chosen = members[seen.rows]
        rows = seen.rows[chosen]
        gaps = self._known_means[rows].sum(axis=0) * (WORSE if only_worse else 1)
        noise = np.maximum(seen.variances, seen.baseline_variances)[chosen].sum(axis=0) + 1e-6
        clarity = gaps**2 / noise
        odds = gaps * (gaps / 2 - seen.from_baseline[chosen].sum(axis=0)) / noise
        return float(odds[clarity >= min(tuning.CLEAR_GAP_Z**2, clarity.max())].max())

    def _known_variances(self, rows: Array) -> Array:
        return np.asarray(np.maximum(self._known_squares[rows] - self._known_means[rows] ** 2, 0))

    def _turned(self, rows: Array, sketches: Array) -> Array:
        """The other channels are clipped, so they cannot tell one large change from another."""
        known = self._known_counts[rows] > 0
        if not known.any():
            return np.zeros(len(rows))
        directions = self._directions[rows].astype(np.float32)
        cosines = (directions * sketches).sum(axis=1) / (
            np.linalg.norm(directions, axis=1) * np.linalg.norm(sketches, axis=1) + 1e-6
        )
        lately = self._known_cosines[rows]
        self._known_cosines[rows] = known * np.where(lately, (lately + cosines) / 2, cosines)
        return np.asarray((lately - cosines) * (lately != 0))

    def _along_direction(self, rows: Array, sketches: Array, biases: Array) -> Array:
        directions = self._directions[rows] * np.float32(_DIRECTION_STEP)
        ages = self._ages[rows]
        along = (np.einsum("ij,ij->i", directions, sketches) - biases * _WEIGHTS[ages]) / _NORMS[ages]
        self._directions[rows] = np.rint((directions * tuning.DIRECTION_FADE + sketches) / _DIRECTION_STEP).clip(
            -127, 127
        )
        self._ages[rows] = np.minimum(ages + 1, len(_WEIGHTS) - 1)
        return np.asarray(along.clip(*tuning.WORDING_SPAN))
