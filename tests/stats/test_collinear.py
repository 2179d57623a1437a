import numpy as np
import pytest

from driftd.stats.collinear import Stratum, off_the_line

SIZES = (25, 20, 5)


def strata(rng, shares, *, numbers_moved=0.0, kernel_moved=0.0):
    """Each sample mixes two sources in its own share. The third sample may also have moved in another way."""
    made = []
    for _ in range(20):
        second = rng.random(sum(SIZES)) < np.repeat(shares, SIZES)
        is_third = np.repeat([0, 0, 1], SIZES)
        numbers = rng.normal(size=(len(second), 3)) + np.outer(second, [1.5, 1, 0])
        points = rng.normal(size=(len(second), 8)) + np.outer(second, rng.normal(size=8))
        numbers += np.outer(is_third, [0, 0, numbers_moved])
        points += np.outer(is_third, kernel_moved * rng.normal(size=8))
        points -= points.mean(axis=0)
        kernel = points @ points.T
        np.fill_diagonal(kernel, 0)
        made.append(Stratum(SIZES, numbers, kernel))
    return made


@pytest.mark.parametrize("shares", [(0.5, 0.8, 0.2), (0, 0.3, 0.8), (0.8, 0.2, 0.8), (0.5, 0.5, 0.9)])
def test_mixtures_of_two_sources_lie_on_a_line_however_far_apart(shares):
    rng = np.random.default_rng(0)
    distances = [off_the_line(strata(rng, shares)) for _ in range(30)]
    assert np.mean(distances) < 2 and max(distances) < 4


@pytest.mark.parametrize("moved", [{"numbers_moved": 1.0}, {"kernel_moved": 0.8}])
def test_a_move_in_another_way_leaves_the_line(moved):
    rng = np.random.default_rng(0)
    assert min(off_the_line(strata(rng, (0.1, 0.8, 0.8), **moved)) for _ in range(10)) > 5


def test_two_like_samples_fix_no_line():
    assert off_the_line(strata(np.random.default_rng(0), (0.5, 0.5, 0.5), numbers_moved=3.0)) < 4
    assert off_the_line([]) == 0
