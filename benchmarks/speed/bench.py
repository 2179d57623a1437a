"""What every part is given, and how it reports."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.speed.model import Model


@dataclass
class Bench:
    model: Model
    folder: Path
    cache: Path
    rounds: int
    scale: float
    missed: list[str] = field(default_factory=list)

    def scaled(self, size: int) -> int:
        return max(40, round(size * self.scale))

    def target(self, what: str, measured: float, most: float) -> None:
        if measured > most:
            self.missed.append(what)
        print(f"- {'MISSED' if measured > most else 'met'}: {what} is {measured:.3g}, of at most {most:g}", flush=True)


def spread(values: Iterable[float], digits: int = 2) -> str:
    """The median, and the range in brackets."""
    ordered = sorted(values)
    median = f"{statistics.median(ordered):,.{digits}f}"
    low, high = f"{ordered[0]:,.{digits}f}", f"{ordered[-1]:,.{digits}f}"
    return median if low == high else f"{median} ({low} to {high})"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
