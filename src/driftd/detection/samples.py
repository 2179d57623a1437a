"""The old and the new samples that a test compares, and how more are bought."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from driftd.answers import FaultKind, Sample
from driftd.config.ignore import Rules
from driftd.detection.contract import Priority, Source
from driftd.detection.contrast import Contrast
from driftd.detection.noise import SAME_SITTING, NoiseModel
from driftd.detection.tuning import errors, spending
from driftd.stats.paired import Sides

Arm = Literal["old", "new"]
ARMS: tuple[Arm, ...] = ("old", "new")
# Makes fresh calls, so many for each arm and case. Faults come back as samples.
Draw = Callable[[Mapping[tuple[Arm, str], int]], Iterable[tuple[Arm, Sample]]]

ByCase = Mapping[str, Sequence[Sample]]
_NONE: ByCase = {}

FINAL_FAULTS = (FaultKind.BUDGET, FaultKind.QUOTA, FaultKind.AUTH, FaultKind.MODEL_NOT_FOUND)  # no retry helps


def is_answered(sample: Sample) -> bool:
    return sample.fault is None and sample.answer is not None and sample.passed is not None


def relabellings_for(cases: int) -> int:
    return spending.DRAWS_IF_FEW_CASES if 1 < cases < spending.FEW_CASES else spending.DRAWS


class Samples:
    """Draws the answers of some arms, and replaces those lost to errors."""

    def __init__(self, draw: Draw, arms: Sequence[Arm], seed: int | None) -> None:
        self.answered: dict[Arm, defaultdict[str, list[Sample]]] = {arm: defaultdict(list) for arm in arms}
        self.drawn: dict[Arm, list[Sample]] = {arm: [] for arm in arms}  # faults included
        self.first_pass: list[Sample] = []  # of the new arm
        self.ignore: Rules = ()
        self._draw, self._seed = draw, seed
        self._faults: Counter[tuple[Arm, str]] = Counter()
        self._silent = set(arms)

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    def given_up(self, case: str) -> bool:
        return any(self._faults[arm, case] >= errors.FAULTS_IN_A_ROW for arm in self.answered)

    def fill(self, totals: Mapping[str, int]) -> None:
        """Draws until each case has so many answers in each arm, or has been given up."""
        while wanted := {
            (arm, case): total - len(answers[case])
            for case, total in totals.items()
            for arm, answers in self.answered.items()
            if total > len(answers[case]) and not self.given_up(case)
        }:
            failing = set(self.answered)
            for arm, sample in self._draw(wanted):
                self.drawn[arm].append(sample)
                if is_answered(sample):
                    self.answered[arm][sample.case_id].append(sample)
                    self._faults[arm, sample.case_id] = 0
                    failing.discard(arm)
                else:
                    final = sample.fault is not None and sample.fault.kind in FINAL_FAULTS
                    self._faults[arm, sample.case_id] += errors.FAULTS_IN_A_ROW if final else 1
            self._silent &= failing
            self.first_pass = self.first_pass or list(self.drawn["new"])
            for arm in failing:
                asked = {key: count for key, count in wanted.items() if key[0] == arm}
                never_answered = arm in self._silent and len(self.drawn[arm]) >= errors.SILENT
                if never_answered or (len(asked) > 1 and sum(asked.values()) >= errors.OUTAGE):
                    self._faults.update(dict.fromkeys(asked, errors.FAULTS_IN_A_ROW))


class FreshSamples(Samples):
    """One run's fresh samples. The old ones are the stored baseline's."""

    def __init__(self, source: Source, noise: NoiseModel, ignore: Rules, seed: int) -> None:
        super().__init__(self._draw_new, ["new"], seed)
        self.source, self.noise, self.ignore = source, noise, ignore
        self.new = self.answered["new"]
        self.of_pass: dict[str, Sample] = {}  # the answers that the screen read first, which may have prompted a test
        self.carried: ByCase = {}  # from before this run's confirmation, while what they showed is being described
        self.priority: Priority = "ordinary"
        self.blocked = False  # some test went undecided for want of samples
        self._baseline: dict[str, Sequence[Sample]] = {}
        self._contrasts: dict[str, tuple[tuple[int, int, int], Contrast]] = {}

    def baseline(self, cases: Collection[str]) -> dict[str, Sequence[Sample]]:
        if missing := [case for case in cases if case not in self._baseline]:
            self._baseline.update({**dict.fromkeys(missing, ()), **self.source.baseline(missing)})
        return {case: self._baseline[case] for case in cases if self._baseline[case]}

    def passed_once(self, answers: Iterable[Sample]) -> None:
        self.of_pass.update((sample.case_id, sample) for sample in answers)

    def replace_baseline(self, baseline: Mapping[str, Sequence[Sample]]) -> None:
        self._baseline.update(baseline)
        self._contrasts.clear()

    def contrasts(self, cases: Collection[str], size: int, starts: Mapping[str, int]) -> dict[str, Contrast]:
        """For each case that has them, `size` fresh samples from its start. Empty unless most cases do."""
        draws = relabellings_for(len(cases))
        found = {}
        for case, old in self.baseline(cases).items():
            start = starts[case]
            if len(self.new[case]) >= start + size:
                key, kept = (start, size, draws), self._contrasts.get(case)
                if kept is None or kept[0] != key:
                    kept = key, Contrast(old, self.new[case][start : start + size], self.rng, draws, self.ignore)
                    if len(cases) > 1:  # groups that overlap share the work
                        self._contrasts[case] = kept
                found[case] = kept[1]
        return found if 2 * len(found) >= len(cases) else {}

    def with_pass(self, cases: Collection[str], size: int, earlier: ByCase = _NONE) -> dict[str, Contrast]:
        """Like `contrasts`, for a question that was put before this run: its pass counts, after `earlier` samples."""
        drawn = {case: [*self.before_confirming(case, earlier), *self.new[case]] for case in cases}
        draws = relabellings_for(len(cases))
        found = {
            case: Contrast(old, drawn[case][:size], self.rng, draws, self.ignore)
            for case, old in self.baseline(cases).items()
            if len(drawn[case]) >= size
        }
        return found if 2 * len(found) >= len(cases) else {}

    def before_confirming(self, case: str, earlier: ByCase = _NONE) -> list[Sample]:
        return [*earlier.get(case, ()), *([self.of_pass[case]] if case in self.of_pass else ())]

    def everything(self, cases: Iterable[str]) -> dict[str, Contrast]:
        """All of each case's fresh samples, for describing a change and not for testing it."""
        drawn = {case: fresh for case in cases if (fresh := [*self.carried.get(case, ()), *self.new[case]])}
        return {
            case: Contrast(old, drawn[case], self.rng, ignore=self.ignore) for case, old in self.baseline(drawn).items()
        }

    def _draw_new(self, wanted: Mapping[tuple[Arm, str], int]) -> list[tuple[Arm, Sample]]:
        counts = {case: count for (_, case), count in wanted.items()}
        self.baseline(counts)  # one read for all of them, rather than one for each test
        return [("new", sample) for sample in self.source.draw(counts, self.priority)]


class Pairs(Samples):
    """Both arms are drawn now, and always together."""

    noise = SAME_SITTING

    def __init__(self, cases: Iterable[str], draw: Draw, seed: int | None = None) -> None:
        super().__init__(draw, ARMS, seed)
        self.cases = list(cases)

    def count(self, case: str) -> int:
        return min(len(self.answered["old"][case]), len(self.answered["new"][case]))

    def sides(self, sizes: Mapping[str, int], signal: str = "pass_rate") -> dict[str, Sides]:
        """The passes or the scores in each case's first pairs. A case without them is left out."""
        field = "passed" if signal == "pass_rate" else "score"
        found: dict[str, Sides] = {}
        for case, size in sizes.items():
            old, new = ([getattr(sample, field) for sample in self.answered[arm][case][:size]] for arm in ARMS)
            if size and None not in old and None not in new:
                found[case] = old, new
        return found

    def contrast(self, case: str, size: int) -> Contrast:
        old, new = (self.answered[arm][case][:size] for arm in ARMS)
        return Contrast(old, new, self.rng, spending.DRAWS, self.ignore)
