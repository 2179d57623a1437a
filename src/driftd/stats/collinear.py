"""Are three samples mixtures of the same two sources? Then their means lie on one line, whatever is measured."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from driftd.stats.exact import Array

# Weights for the three means that add up to nothing, in every direction. On a line, one of these cancels them.
_ANGLES = np.linspace(0, np.pi, 720, endpoint=False)[:, None]
_WEIGHTS = np.cos(_ANGLES) * np.array([1, -1, 0]) + np.sin(_ANGLES) * np.array([1, 1, -2]) / np.sqrt(3)


class Stratum(NamedTuple):
    """The items of one case: those of the first sample, then the second's, then the third's."""

    sizes: tuple[int, int, int]  # at least 2 each
    numbers: Array  # a row per item
    kernel: Array  # centred, with nothing on the diagonal


def off_the_line(strata: Iterable[Stratum]) -> float:
    """In standard errors, by the numbers and the kernel together. It is about 1.3 by chance, and seldom over 4.

    It is also small if any two of the samples are alike, since a line runs through any two points.
    """
    terms = [np.sum(each, axis=0) for each in zip(*map(_terms, strata), strict=True)]
    if not terms:
        return 0.0
    means, covariances, products, variances = terms
    left, squares = _WEIGHTS @ means, _WEIGHTS**2
    covariance = np.tensordot(squares, covariances, 1) + 1e-9 * np.eye(left.shape[1])
    by_numbers = (left * np.linalg.solve(covariance, left[..., None])[..., 0]).sum(axis=1)
    distance = ((_WEIGHTS @ products) * _WEIGHTS).sum(axis=1)
    by_kernel = np.maximum(distance, 0) ** 2 / (((squares @ variances) * squares).sum(axis=1) + 1e-12)
    return float(np.sqrt((by_numbers + by_kernel).min()))


def _terms(stratum: Stratum) -> tuple[Array, Array, Array, Array]:
    """By sample: the means of the numbers, and their covariances. By pair of samples: the same of the kernel."""
    sizes = np.array(stratum.sizes)
    members = np.repeat(np.eye(3), sizes, axis=1)
    means = members @ stratum.numbers / sizes[:, None]
    rest = stratum.numbers - members.T @ means
    covariances = rest.T @ rest / (len(rest) - 3) / sizes[:, None, None]
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    products = members @ stratum.kernel @ members.T / pairs
    return means, covariances, products, 2 * (stratum.kernel**2).sum() / pairs.sum() / pairs
