"""One run's use of the screen: which cases, groups and floors are suspicious, and since when."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from driftd.answers import Sample
from driftd.config.schedule import DAY
from driftd.detection.policy import Policy
from driftd.detection.profile import FAILED
from driftd.detection.screen import WORSE, Deviations, Screen
from driftd.detection.state import DetectorState
from driftd.detection.subjects import Subject, Subjects
from driftd.detection.tuning import screening as tuning
from driftd.detection.tuning import spending
from driftd.stats.exact import Array

Reader = Callable[[bytes, Sample], Array]


class Screening:
    def __init__(
        self, screen: Screen, state: DetectorState, subjects: Subjects, policy: Policy, reader: Reader, now: float
    ) -> None:
        self.screen, self.state, self.subjects, self.now = screen, state, subjects, now
        self.profiles: dict[str, bytes] = {}
        self.asked: set[str] = set()  # the cases of this run's passes
        self.passes: list[Deviations] = []
        self._flags: dict[str, Array] = {}
        self._reader = reader
        self._read_so_far: dict[str, int] = {}
        # A frequent schedule has more chances to be unlucky, and loses little by waiting for another run.
        self.patience = _rising(math.log(max(1.0, policy.runs_per_day)), *tuning.FREQUENT_PATIENCE)
        # An unlucky baseline, or an endpoint that wobbles a lot, would otherwise buy the same answer over and over.
        self.overspent = _rising(state.wasted - tuning.AFFORDABLE, *tuning.OVERSPENT)
        self.patience += tuning.WASTE_PATIENCE * self.overspent

    def read(self, samples: Sequence[Sample]) -> Deviations:
        """At most one answered sample per case."""
        rows = np.array([self.subjects.rows[sample.case_id] for sample in samples])
        readings = np.array([self._reader(self.profiles[sample.case_id], sample) for sample in samples])
        self.passes.append(self.screen.deviations(rows, readings))
        return self.passes[-1]

    def read_fresh(
        self, fresh: Mapping[str, Sequence[Sample]], most: int = spending.GROUP_LOOKS[-1]
    ) -> list[Deviations]:
        """Those not read yet, a pass at a time."""
        done = len(self.passes)
        while samples := [
            drawn[index]
            for case, drawn in fresh.items()
            if (index := self._read_so_far.get(case, 0)) < min(len(drawn), most)
        ]:
            self.read(samples)
            for sample in samples:
                self._read_so_far[sample.case_id] = self._read_so_far.get(sample.case_id, 0) + 1
        return self.passes[done:]

    def suspicious_cases(self, seen: Deviations, on_request: bool, often_odd: bool) -> dict[str, bool]:
        """Each with whether the suspicion is strong: a worse grade where the baseline has next to none."""
        flags = self.screen.add_to_cases(seen, thorough=on_request, often_odd=often_odd and not on_request)
        suspects = {}
        for at in np.flatnonzero(flags.any(axis=1)):
            case = self.subjects.all[seen.rows[at]].name
            self._flags[case] = flags[at]
            startling = (seen.from_expected[at] ** 2 >= tuning.STARTLING_Z**2 * seen.variances[at])[
                WORSE & flags[at]
            ].any()
            suspects[case] = bool(startling) and self.screen.seldom_fails(seen.rows[at])
        return suspects

    def looks_large(self, suspects: Collection[str], seen: Deviations) -> bool:
        """Could this be a large change? A reliable case got a worse grade, or many cases look odd at once."""
        return len(suspects) >= tuning.MANY_SUSPECTS * len(seen.rows) or any(
            self._flags[case][WORSE].any() for case in suspects
        )

    def repeating(self, suspects: Collection[str], passes: Sequence[Deviations]) -> list[str]:
        """Those whose later readings lean the way that made them suspicious, and those that have none."""
        totals, variances, counts = self._totals(passes)
        leaning = totals >= tuning.REPEATING_Z * np.sqrt(variances * counts[:, None])
        return [case for case in suspects if (leaning[self.subjects.rows[case]] & self._flags[case]).any()]

    def heights(self, groups: Sequence[Subject], overall: Deviations, in_tags: Deviations) -> dict[Subject, float]:
        """Adds a pass to the groups' sums, as it reads for each scope. Compare them with GLANCE_AT and CONFIRM_AT."""
        heights: dict[Subject, float] = {}
        for scope, seen in (("overall", overall), ("tag", in_tags)):
            if chosen := [group for group in groups if group.scope == scope]:
                members = np.array([self.subjects.mask(group) for group in chosen])
                sums = self.screen.add_to_groups(
                    list(map(self._slot, chosen)), seen, members, scope == "tag", tuning.WASTE_SLACK * self.overspent
                )
                heights.update(zip(chosen, sums.tolist(), strict=True))
        for group, height in heights.items():
            if height < tuning.RISING_AT:
                self.state.since.pop(group.index, None)
            else:
                self.state.since.setdefault(group.index, self.now)
        return {group: height - self.patience for group, height in heights.items()}

    def leads(self, group: Subject) -> set[str]:
        """The signals that the group's sums point to."""
        sums = self.screen.group_sums[self._slot(group)]
        return {
            tuning.CHANNELS[channel].signal
            for channel in np.flatnonzero(sums >= tuning.LEADING * max(sums.max(), tuning.GLANCE_AT))
        }

    def suspicious_floors(
        self, floors: Iterable[Subject], seen: Deviations, on_request: bool
    ) -> dict[Subject, set[str]]:
        """Each with the cases that are expected to fail."""
        suspicious = {}
        failed = seen.from_baseline[:, FAILED] > 0
        expected: Array = failed - seen.from_baseline[:, FAILED]
        for subject in floors:
            chosen = self.subjects.mask(subject)[seen.rows]
            if not (count := int(chosen.sum())) or subject.floor is None:
                continue
            allowed = (1 - subject.floor) * count
            excess = float(failed[chosen].sum()) - allowed
            score = excess / math.sqrt(allowed * subject.floor + tuning.FLOOR_LEAST_VARIANCE)
            total = self.state.floor_sums[subject.index] = max(
                0.0, self.state.floor_sums.get(subject.index, 0.0) + score - tuning.FLOOR_SLACK
            )
            rested = on_request or self.now - self.state.floors_tried.get(subject.index, -math.inf) >= DAY
            if total >= tuning.FLOOR_LIMIT + self.patience or (
                rested and (excess > 1e-6 or expected[chosen].sum() > allowed + tuning.FLOOR_SLACK * count**0.5)
            ):
                weak = seen.rows[chosen & (failed | (expected > tuning.WEAK))]
                suspicious[subject] = {self.subjects.all[row].name for row in weak}
        return suspicious

    def standing_out(self, passes: Sequence[Deviations]) -> list[str]:
        """The cases whose readings, taken together, are far from what is expected."""
        totals, variances, counts = self._totals(passes)
        least = np.maximum(tuning.STANDING_OUT_Z**2, tuning.STANDING_OUT_SHIFT**2 * counts)
        far = (totals > 0) & (totals**2 >= variances * least[:, None])
        return [self.subjects.all[row].name for row in np.flatnonzero(far.any(axis=1))]

    def watched(self, subject: Subject) -> list[str]:
        """The cases of its panel that have a baseline."""
        return [case for case in subject.panel if case in self.profiles]

    def since(self, subject: Subject) -> float:
        return self.state.since.get(subject.index, self.now)

    def settle(self, subject: Subject) -> None:
        """Fresh samples have answered the question, so its sums start again."""
        if subject.floor:
            self.state.floor_sums[subject.index] = 0.0
            self.state.floors_tried[subject.index] = self.now
        elif subject.scope == "case":
            self.screen.case_sums[subject.index] = 0
        else:
            self.screen.group_sums[self._slot(subject)] = 0

    def _totals(self, passes: Sequence[Deviations]) -> tuple[Array, Array, Array]:
        totals, variances = np.zeros((2, *self.screen.case_sums.shape))
        counts = np.zeros(len(totals))
        for seen in passes:
            totals[seen.rows] += seen.from_expected
            variances[seen.rows] += seen.variances
            counts[seen.rows] += 1
        return totals, variances, counts

    def _slot(self, group: Subject) -> int:
        return group.index - len(self.subjects.rows)


def _rising(value: float, slope: float, most: float) -> float:
    return min(most, slope * max(0.0, value))
