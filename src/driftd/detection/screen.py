"""Running sums over one reading per case, which say where fresh samples are worth buying."""

from collections.abc import Sequence

import msgspec
import numpy as np

from driftd.detection.exact import Array
from driftd.detection.profile import (
    FAILED,
    LENGTH,
    MEANS,
    ODD,
    SCALARS,
    SCORE_LOSS,
    SKETCH,
    SKETCH_SIZE,
    VALUES,
    VARIANCES,
)

# Channels: the scalars of a reading, then these.
WORDING, SHORTNESS = SCALARS, SCALARS + 1
CHANNELS = SCALARS + 2
WORSE = np.isin(np.arange(CHANNELS), (FAILED, SCORE_LOSS))

_UNLIKELY = 0.21  # one failure, or one odd answer, is suspicious in a case where it is this rare
_CASE_SLACK, _CASE_LIMIT = 0.7, 4.5
_GROUP_SLACK = 0.5
_FADE = 0.85  # of the remembered direction in which a case's wording departs, per reading
_DIRECTION_STEP = 1 / 16
_LONGEST_AVERAGE = 40
# Added to a group's variance, so that one failure among spotless cases is that case's affair.
_ONE_CASE = np.array([0.6, 0.6, 0.002, 1, 1, 1, 1], np.float32)


class Deviations(msgspec.Struct, frozen=True):
    """A row per reading and a column per channel."""

    rows: Array  # which case
    from_baseline: Array
    baseline_variances: Array
    from_expected: Array  # differs where a known change has moved what is expected
    variances: Array
    unlikely: Array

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
            ((cases, 2 * CHANNELS + 1), np.float32),
        ]
        self._arrays: list[Array] = [np.zeros(shape, kind) for shape, kind in layout]
        for array, saved in zip(self._arrays, stored, strict=False):
            array[...] = np.frombuffer(saved, array.dtype).reshape(array.shape)
        self.case_sums, self.group_sums, self._directions, self._ages, known = self._arrays
        self._known_counts, self._known_means, self._known_squares = known[:, 0], *np.split(known[:, 1:], 2, axis=1)

    def stored(self) -> list[bytes]:
        return [array.tobytes() for array in self._arrays[: None if self._known_counts.any() else -1]]

    def deviations(self, rows: Array, readings: Array) -> Deviations:
        """Takes at most one reading per case, and learns from it which way that case's wording leans."""
        moved, variances = np.empty((2, len(rows), CHANNELS), np.float32)
        moved[:, :SCALARS] = readings[:, VALUES] - readings[:, MEANS]
        moved[:, WORDING] = self._along_direction(rows, readings[:, SKETCH])
        moved[:, SHORTNESS] = -moved[:, LENGTH]
        variances[:, :SCALARS] = readings[:, VARIANCES]
        variances[:, WORDING] = 1
        variances[:, SHORTNESS] = variances[:, LENGTH]
        from_expected, spread = moved, variances
        if (counts := self._known_counts[rows, None]).any():
            from_expected = moved - self._known_means[rows]
            known = (self._known_variances(rows) * counts + variances) / (counts + 1) * (1 + 1 / np.maximum(counts, 1))
            spread = np.where(counts > 0, np.maximum(known, variances / 2), variances)
        unlikely = np.zeros(moved.shape, bool)
        unlikely[:, : ODD + 1] = from_expected[:, : ODD + 1] >= 1 - _UNLIKELY
        loss = from_expected[:, SCORE_LOSS]
        unlikely[:, SCORE_LOSS] = (loss > 0) & (loss * loss >= 4 * spread[:, SCORE_LOSS])
        return Deviations(rows, moved, variances, from_expected, spread, unlikely)

    def add_to_cases(self, seen: Deviations) -> Array:
        """Marks the channels in which each of these cases is now suspicious."""
        scores = np.minimum(seen.from_expected / np.sqrt(seen.variances), 3)
        sums = np.maximum(self.case_sums[seen.rows] + scores - _CASE_SLACK, 0)
        self.case_sums[seen.rows] = np.minimum(sums, 2 * _CASE_LIMIT)
        return np.asarray(seen.unlikely | (sums >= _CASE_LIMIT))

    def add_to_group(self, group: int, seen: Deviations, members: Array, only_worse: bool) -> float:
        """`members` marks the group's cases. Returns its highest sum."""
        chosen = members[seen.rows].astype(np.float32)
        sums = self.group_sums[group]
        if chosen.any():
            scores = chosen @ seen.from_expected / np.sqrt(chosen @ seen.variances + _ONE_CASE)
            np.clip(sums + scores - _GROUP_SLACK, 0, 10, out=sums)
        return float((sums[WORSE] if only_worse else sums).max())

    def expect(self, seen: Deviations, covered: Array) -> None:
        """Averages readings into what is expected of the cases that a known change covers."""
        chosen = covered[seen.rows]
        rows, values = seen.rows[chosen], seen.from_baseline[chosen]
        self._known_counts[rows] = np.minimum(self._known_counts[rows] + 1, _LONGEST_AVERAGE)
        step = 1 / self._known_counts[rows, None]
        self._known_means[rows] += step * (values - self._known_means[rows])
        self._known_squares[rows] += step * (values**2 - self._known_squares[rows])

    def expect_baseline(self, cases: Array) -> None:
        self._arrays[-1][cases] = 0

    def leaning_back(self, seen: Deviations, members: Array) -> float:
        """The log-odds that these readings come from the baseline again, by the channel that had moved most."""
        chosen = members[seen.rows]
        rows = seen.rows[chosen]
        gaps = self._known_means[rows].sum(axis=0)
        noise = np.maximum(seen.variances, seen.baseline_variances)[chosen].sum(axis=0) + 1e-6
        clearest = int((gaps**2 / noise).argmax())
        position = seen.from_baseline[chosen, clearest].sum()
        return float(gaps[clearest] * (gaps[clearest] / 2 - position) / noise[clearest])

    def _known_variances(self, rows: Array) -> Array:
        return np.asarray(np.maximum(self._known_squares[rows] - self._known_means[rows] ** 2, 0))

    def _along_direction(self, rows: Array, sketches: Array) -> Array:
        directions = self._directions[rows] * np.float32(_DIRECTION_STEP)
        ages = self._ages[rows]
        terms = np.maximum((1 - _FADE ** (2.0 * ages)) / (1 - _FADE**2), 1)
        along = np.einsum("ij,ij->i", directions, sketches) / np.sqrt(terms)
        self._directions[rows] = np.rint((directions * _FADE + sketches) / _DIRECTION_STEP).clip(-127, 127)
        self._ages[rows] = np.minimum(ages + 1, 50)
        return np.asarray(along.clip(-3, 3))
