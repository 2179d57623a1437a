"""How an answer opens: the first few choices in which a case's answers differ.

A model makes those choices in the very same context each time, so they show a shift in its odds best.
"""

from collections.abc import Sequence

import numpy as np

from driftd.detection.tuning import reading as tuning
from driftd.stats.exact import Array

_BY_PLACE = (np.arange(tuning.OPENING_TOKENS, dtype=np.uint32) * 2 + 1) * np.uint32(0x9E3779B1)


def prefixes_of(tokens: Array) -> Array:
    """A hash of the first token, one of the first two, and so on. The tokens are hashes too."""
    first = np.zeros(tuning.OPENING_TOKENS, np.uint32)
    first[: len(tokens)] = tokens[: tuning.OPENING_TOKENS]
    return np.asarray((first * _BY_PLACE).cumsum(dtype=np.uint32))


def choose_openings(prefixes: Sequence[Array]) -> tuple[list[int], Array]:
    """The places at which the answers part, after any start that they share, and each answer's prefixes there."""
    table = np.array(prefixes)
    alike = (table[:, None] == table).sum(axis=(0, 1)) - len(table)  # pairs
    places, last = [], len(table) * (len(table) - 1)
    for place, pairs in enumerate(alike.tolist()):
        if pairs < tuning.STILL_ALIKE * last:
            places.append(place)
            last = pairs
    places = (places + [tuning.OPENING_TOKENS - 1] * tuning.OPENINGS)[: tuning.OPENINGS]
    return places, table[:, places]
