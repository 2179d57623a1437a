"""A group's test that stopped while it still leaned towards a change. Later runs go on with it, and buy nothing twice.

Every sample drawn since it began is as good as any other, the passes of scheduled runs among them: none played a part
in the decision to test. Each look is still made once, on the first so many of them, so the test keeps its level.
"""

from collections.abc import Collection

from msgspec import Struct

from driftd.answers import Sample, by_case
from driftd.detection.contract import Source
from driftd.detection.samples import is_answered


class PausedTest(Struct):
    level: float
    looked: int
    runs: list[str]  # the one in which it began, and all since
    skipped: dict[str, int]  # by case: the first run's answers that came before the decision

    def samples(self, source: Source, cases: Collection[str]) -> dict[str, list[Sample]]:
        """In the order in which they were asked for."""
        found = by_case(each for run in self.runs for each in source.samples_of_run(run, cases) if is_answered(each))
        return {case: found.get(case, [])[self.skipped.get(case, 1) :] for case in cases}
