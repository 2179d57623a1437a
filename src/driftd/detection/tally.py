"""Sums over the screen's readings of a set of cases, with a column per channel, and the variances that go with them."""

from typing import NamedTuple

import numpy as np

from driftd.detection.profile import FAILED, SCALARS, SCORE_LOSS, UNUSUAL
from driftd.detection.screen import Deviations
from driftd.detection.tuning import noise as tuning
from driftd.detection.tuning.noise import SHARE_PSEUDOCOUNT
from driftd.stats.exact import Array

SHARES = np.isin(np.arange(SCALARS), (FAILED, UNUSUAL))  # the channels whose readings are 0 or 1
VARIED = ~np.isin(np.arange(SCALARS), (FAILED, UNUSUAL, SCORE_LOSS))  # those read from the cases that are not steady
TINY = 1e-9


class Tally(NamedTuple):
    """Sums over readings, with a column per channel."""

    size: Array
    moved: Array  # from what was expected
    squares: Array
    from_baseline: Array
    variances: Array
    expected: Array  # for shares

    @classmethod
    def of(cls, seen: Deviations, members: Array, baseline_size: int) -> "Tally":
        counted = np.where(VARIED, ~seen.steady[:, None], True) & members[seen.rows, None]
        counted[:, UNUSUAL] &= seen.steady
        moved, from_baseline = seen.from_expected[:, :SCALARS], seen.from_baseline[:, :SCALARS]
        happened = from_baseline > 0
        # A profile draws each share a little towards a half, which would add up over the cases.
        drawn = SHARES * SHARE_PSEUDOCOUNT * (1 - 2 * (happened - from_baseline)) / baseline_size
        moved, from_baseline = moved + drawn, from_baseline + drawn
        parts = (counted, moved, moved**2, from_baseline, seen.variances[:, :SCALARS], happened - moved)
        return cls(*(np.array(parts, float) * counted).sum(axis=1))

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*np.add(self, other))

    def mean(self, sums: Array) -> Array:
        return np.asarray(sums / np.maximum(self.size, 1))

    @property
    def expected_by_baseline(self) -> Array:
        """For shares, whatever changes are known."""
        return np.asarray(self.expected + self.moved - self.from_baseline)

    @property
    def spread(self) -> Array:
        """The variance of one reading. A small baseline can understate it."""
        return np.asarray(np.maximum(self.mean(self.variances), self.mean(self.squares) - self.mean(self.moved) ** 2))


NOTHING = Tally(*np.zeros((len(Tally._fields), SCALARS)))


class Scale:
    """A set's variances, per channel. Those of a share depend on its level, since its noise is a shift in log-odds."""

    def __init__(self, tally: Tally) -> None:
        self.variance = tally.mean(tally.variances) + TINY
        self.spread = tally.spread.clip(None, tuning.MOST_UNDERSTATED * self.variance) + TINY
        self.expected = tally.mean(tally.expected).clip(0.005, 0.995)
        # Less than 1 where some cases always pass and others never do.
        self.alike = np.minimum(1, self.variance / (self.expected * (1 - self.expected)))

    def at(self, moved: Array) -> Array:
        """The variance of one reading, at so much above what the baseline shows."""
        share = (self.expected + moved).clip(0.005, 0.995)
        return np.asarray(np.where(SHARES, self.alike * share * (1 - share), self.spread))

    def between(self, usual: Array, moved: Array) -> tuple[Array, Array]:
        """On the way from one level to another: the variance of one reading, and that of a shift of size 1."""
        low, high = self.at(usual), self.at(moved)
        slope = (2 * np.sqrt(low * high) + (low + high) / 2) / 3  # close to their logarithmic mean
        return np.maximum(slope, low), np.where(SHARES, slope**2 / np.interp(low, *tuning.SHARE_UNITS), slope)
