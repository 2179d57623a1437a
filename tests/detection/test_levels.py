"""The level behind noisy days is estimated without bias, and its variance is honest."""

import numpy as np
import pytest

from driftd.detection.levels import Levels
from driftd.detection.profile import FAILED, NOVELTY, SCALARS
from driftd.detection.tally import Scale, Tally

ONES, SHIFT, DAYS = np.ones(SCALARS), 0.15, 14


@pytest.mark.parametrize("size", [20, 480])
@pytest.mark.parametrize("channel", [FAILED, NOVELTY])
@pytest.mark.parametrize("level", [0.0, 0.3])
def test_errors_are_as_large_as_the_estimate_says(size, channel, level):
    rng, rate = np.random.default_rng(size), 0.05
    variances = np.where(np.arange(SCALARS) == FAILED, rate * (1 - rate), 1.0)
    levels = Levels(Scale(Tally(ONES, 0 * ONES, variances, 0 * ONES, variances, rate * ONES)), SHIFT**2 * ONES)
    errors = []
    for _ in range(150):
        days = rng.normal(level, SHIFT, DAYS)
        if channel == FAILED:  # at such rates, a shift of 1 is 5 in log-odds
            moved = rng.binomial(size, 1 / (1 + (1 - rate) / rate * np.exp(-5 * days))) / size - rate
        else:
            moved = rng.normal(days, size**-0.5)
        found = levels.estimate(levels.of_days(np.full((DAYS, SCALARS), size), np.outer(moved, ONES)).sum(axis=0))
        errors.append((found.mean[channel] - level) / found.variance[channel] ** 0.5)
    assert abs(np.mean(errors)) < 0.3
    assert 0.7 < np.std(errors) < 1.2
