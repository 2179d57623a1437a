"""Where the level behind some days lies, if each day adds a shared shift to it.

A day of twenty answers has a failure or none, which no normal approximation fits. So likelihoods are kept on a grid.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from driftd.detection.tally import SHARES, TINY, Scale
from driftd.detection.tuning import noise as tuning
from driftd.stats.exact import Array

POINTS = 81
_STEPS = np.arange(POINTS, dtype=np.float32) - POINTS // 2
_STEP = np.where(SHARES, 0.125, 0.08)  # in log-odds for a share, else in standard deviations of one reading
_APART = np.arange(1 - POINTS, POINTS)
_LEAST_CHANCE = 1e-12


class Estimate(NamedTuple):
    """Of a level. The first two are in the units of a shared shift."""

    mean: Array
    variance: Array
    moved: Array  # the mean of readings at that level, above what is expected


class Levels:
    """A grid for each channel, around what is expected of it. Curves are log-likelihoods: [..., channel, point]."""

    def __init__(self, scale: Scale, shift_variance: Array) -> None:
        """With several rows of `shift_variance`, `of_days` gives one day's curve for each."""
        self._scale = scale
        offsets, expected = _STEP[:, None] * _STEPS, scale.expected[:, None]
        shares = 1 / (1 + np.exp(-offsets) * (1 - expected) / expected)
        self._log_odds, self._log_rest = np.log(shares / (1 - shares)), np.log(1 - shares)
        self.moved = np.where(SHARES[:, None], shares - expected, offsets * np.sqrt(scale.variance)[:, None])
        unit = np.where(SHARES, scale.alike / np.sqrt(np.interp(scale.variance, *tuning.SHARE_UNITS)), 1)
        self._step = _STEP / unit
        self.slope: Array = np.where(SHARES, unit * scale.expected * (1 - scale.expected), np.sqrt(scale.variance))
        self._shifts = self._step[:, None] * _STEPS
        bell = _chances(-((self._step[:, None] * _APART) ** 2) / (2 * shift_variance[..., None])).astype(np.float32)
        self._blur = np.ascontiguousarray(sliding_window_view(bell, POINTS, axis=-1)[..., ::-1, :])

    def of_readings(self, size: Array, moved: Array) -> Array:
        """For the level at the time of so many readings, with this mean."""
        scale, size, moved = self._scale, size[..., None], moved[..., None]
        share = (scale.expected[:, None] + moved).clip(0, 1)
        of_shares = (share * self._log_odds + self._log_rest) / scale.alike[:, None]
        of_means = -((moved - self.moved) ** 2) / (2 * scale.spread[:, None])
        return np.asarray(size * np.where(SHARES[:, None], of_shares, of_means), np.float32)

    def of_days(self, size: Array, moved: Array) -> Array:
        """For the level behind each day. The arguments have a row per day."""
        chances = _chances(self.of_readings(size, moved)).swapaxes(0, 1)
        return np.asarray(np.log(chances @ self._blur + _LEAST_CHANCE).swapaxes(-2, -3))

    def estimate(self, curves: Array) -> Estimate:
        chances = _chances(curves)
        mean, square, moved = (
            np.einsum("...cp,cp->...c", chances, each)
            for each in (self._shifts, self._shifts**2, self._moved_on_average)
        )
        return Estimate(mean, np.maximum(square - mean**2, self._step**2 / 4) + TINY, moved)

    @cached_property
    def _moved_on_average(self) -> Array:
        """Bad days add more failures than good days take away."""
        return np.asarray((self.moved[:, None] @ self._blur)[:, 0] / self._blur.sum(axis=1))


def _chances(curves: Array) -> Array:
    # Far smaller numbers are no different here, and much slower to work with.
    chances = np.exp(np.maximum(curves - curves.max(axis=-1, keepdims=True), -30))
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True))
