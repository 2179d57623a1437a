"""Bounding the work on a long list."""

import math
from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def thinned(items: Sequence[Item], most: int) -> Sequence[Item]:
    """At most so many, evenly spaced. There must be some."""
    return items[:: math.ceil(len(items) / most)]
