"""The samples of a gate's two arms, which are always drawn together."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import numpy as np

from driftd.answers import Sample
from driftd.detection.contrast import Contrast
from driftd.detection.describe import Change
from driftd.detection.paired import paired_change

Arm = Literal["pin", "candidate"]
ARMS: tuple[Arm, ...] = ("pin", "candidate")

# Makes fresh calls, so many for each arm and case. Faults come back as samples.
Draw = Callable[[Mapping[tuple[Arm, str], int]], Iterable[tuple[Arm, Sample]]]

_FAULTS_IN_A_ROW = 6  # after which a case is given up
_OUTAGE = 12  # faults of an arm that has never answered, after which nothing more is asked


class Pairs:
    def __init__(self, case_ids: Iterable[str], draw: Draw, rng: np.random.Generator) -> None:
        self.drawn: dict[Arm, list[Sample]] = {arm: [] for arm in ARMS}  # faults included
        self.answered: dict[str, dict[Arm, list[Sample]]] = {case: {arm: [] for arm in ARMS} for case in case_ids}
        self.first_pass: list[Sample] = []  # the candidate's
        self._draw = draw
        self._rng = rng
        self._faults: Counter[tuple[Arm, str]] = Counter()
        self._silent = set(ARMS)
        self._contrasts: dict[tuple[str, int, int], Contrast] = {}

    def count(self, case: str) -> int:
        return min(map(len, self.answered[case].values()))

    def given_up(self, case: str) -> bool:
        outage = any(len(self.drawn[arm]) >= _OUTAGE for arm in self._silent)
        return outage or any(self._faults[arm, case] >= _FAULTS_IN_A_ROW for arm in ARMS)

    def fill(self, totals: Mapping[str, int]) -> None:
        """Draws until each case has so many answers in both arms, or has been given up."""
        while wanted := {
            (arm, case): total - len(samples)
            for case, total in totals.items()
            for arm, samples in self.answered[case].items()
            if total > len(samples) and not self.given_up(case)
        }:
            for arm, sample in self._draw(wanted):
                self.drawn[arm].append(sample)
                if sample.passed is None:
                    self._faults[arm, sample.case_id] += 1
                else:
                    self._faults[arm, sample.case_id] = 0
                    self._silent.discard(arm)
                    self.answered[sample.case_id][arm].append(sample)
            self.first_pass = self.first_pass or list(self.drawn["candidate"])

    def change(self, cases: Iterable[str], size: int | None = None, signal: str = "pass_rate") -> Change:
        """In the pass rate or the score, over the first `size` pairs of each case; by default, over all."""
        sides = []
        for case in cases:
            contrast = self.contrast(case, min(size or self.count(case), self.count(case)))
            if (losses := contrast.values(signal)) is not None:
                levels = ((signal == "pass_rate") - losses).tolist()
                sides.append((levels[: len(contrast.old)], levels[len(contrast.old) :]))
        return paired_change(sides, shares=signal == "pass_rate")

    def contrast(self, case: str, size: int | None = None, draws: int = 128) -> Contrast:
        """Of the first `size` pairs; by default, of all."""
        key = case, size or self.count(case), draws
        if key not in self._contrasts:
            old, new = (self.answered[case][arm][: key[1]] for arm in ARMS)
            self._contrasts[key] = Contrast(old, new, self._rng, draws)
        return self._contrasts[key]
