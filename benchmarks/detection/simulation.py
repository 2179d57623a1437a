"""The product's engine on a simulated clock, with the little that a run does around it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from driftd.answers import Fault, FaultKind, Sample
from driftd.config.cases.models import Case
from driftd.config.models import MonitorConfig
from driftd.detection.allowance import Allowance, confirmation_cap, reserve_for
from driftd.detection.contract import CaseSet, Priority, RunContext, Trigger
from driftd.detection.detector import Detector
from driftd.detection.policy import Policy
from driftd.detection.probes.detector import ProbeDetector
from driftd.detection.profile import build_profile, grown_profile, outdated, read
from driftd.detection.state import for_new_baseline
from driftd.detection.tuning.spending import LONGEST_PAUSE
from driftd.findings import Finding, Kind
from driftd.incidents import waits
from driftd.incidents.assessment import Assessment, IncidentChange, assess
from driftd.incidents.states import ALERTING, TrackedFinding
from driftd.stats.exact import Array

HOUR, DAY = 3600.0, 86400.0
START = 20_000 * DAY
DAILY, HOURLY = {"full": "0 6 * * *"}, {"full": "0 * * * *"}
_KEPT = 2 * LONGEST_PAUSE  # runs whose samples can be read again

Endpoint = Callable[[str, float], Sample]  # a graded answer to a case, at a time


def policy_of(**settings: Any) -> Policy:
    """Default settings, apart from those given as in driftd.yaml."""
    return Policy.of("simulated", MonitorConfig.model_validate({"provider": "simulated", "cases": ["-"], **settings}))


class Monitor:
    """Records a baseline at once. With `keep_detector`, one Detector serves all runs and remembers its readings."""

    def __init__(
        self, cases: Sequence[Case], policy: Policy, endpoint: Endpoint, *, keep_detector: bool = True
    ) -> None:
        self.cases, self.policy, self.endpoint = cases, policy, endpoint
        self.judge: Callable[[Sample], Sample] = lambda sample: sample
        self.clock = START
        self.calls = self.regraded = self.requests = self.refused = 0
        self.memory = b""
        self.tracked: list[TrackedFinding] = []
        self.changes: list[IncidentChange] = []
        self.recheck: tuple[float, CaseSet] | None = None
        self._readings: dict[tuple[bytes, int], tuple[Sample, Array]] = {}
        self._keep_detector = keep_detector
        self._last_run_at = self.clock  # which is later than the clock after a recheck
        self._baselines: list[tuple[float, Mapping[str, Sequence[Sample]]]] = []
        self._record_baseline()
        self._allowances: dict[int, Allowance] = {}  # by day
        self._allowance = Allowance()
        self._drawn: dict[str, list[Sample]] = {}  # by run: the latest, and those that a finding has rested on
        self._evidence: set[str] = set()
        self._runs = 0
        self._grown: set[str] = set()  # cases whose profiles lag
        self._erred: frozenset[str] = frozenset()

    def accept(self) -> None:
        self.memory = for_new_baseline(self._detector.stored() if self._detector else self.memory)
        self.tracked, self.recheck = [], None
        self._record_baseline()

    def _record_baseline(self) -> None:
        at, size = self.clock, self.policy.baseline_samples
        self.recorded = {
            case.id: [replace(self.endpoint(case.id, at), at=at) for _ in range(size)] for case in self.cases
        }
        self._baselines.append((max(at, self._last_run_at), self.recorded))
        self._profiles = {case: build_profile(samples, self.policy.ignore) for case, samples in self.recorded.items()}
        self._detector: Detector | ProbeDetector | None = (
            Detector(self.cases, self.policy, self.memory, reader=self._read) if self._keep_detector else None
        )

    def run(self, trigger: Trigger = "schedule", case_set: CaseSet = "full") -> Assessment:
        detector = self._detector or Detector(self.cases, self.policy, self.memory)
        if (day := int(self.clock // DAY)) not in self._allowances:
            cap = confirmation_cap(self.policy, self.cases)
            self._allowances = {day: Allowance(cap, reserve_for(self.policy, self.cases))}
        self._allowance = Allowance() if trigger == "request" else self._allowances[day]
        self._runs, self._last_run_at = self._runs + 1, self.clock
        for case in outdated({case: self._profiles[case] for case in self._grown}, self.policy.ignore, self.clock):
            self._profiles[case] = build_profile(self.recorded[case], self.policy.ignore)
            self._grown.remove(case)
        self._evidence.update(each.run_id for each in self.tracked)
        self._drawn = {
            run: each for run, each in self._drawn.items() if run in self._evidence or int(run) > self._runs - _KEPT
        }
        self._drawn[str(self._runs)] = []
        context = RunContext(str(self._runs), case_set, trigger, self.requests, self._erred)
        result = assess(detector, self.tracked, context, self)
        self.requests += trigger == "request"
        self.memory = b"" if self._detector else detector.stored()
        self._erred = frozenset(sample.case_id for sample in result.first_pass if sample.fault)
        since = self.clock - waits.same_spell(self.policy)
        self.tracked = [each for each in result.tracked if (each.ended_at or self.clock) >= since]
        self.recheck = (result.recheck.recheck_at or 0.0, result.recheck.recheck_set) if result.recheck else None
        self.changes += result.changes
        for sample in result.joins_baseline:
            self._grown.add(sample.case_id)
            self.recorded[sample.case_id].append(replace(sample, at=self.clock))
            self._profiles[sample.case_id] = grown_profile(
                self._profiles[sample.case_id], self.recorded[sample.case_id][-1]
            )
        return result

    def next_run(self, period: float, case_set: CaseSet = "full") -> list[Assessment]:
        """The scheduled run one period on, and any recheck that falls due before the one after it."""
        slot = self.clock = self.clock + period
        results = [self.run("schedule", case_set)]
        while self.recheck and self.recheck[0] < slot + period:
            self.clock = self.recheck[0]
            results.append(self.run("recheck", self.recheck[1]))
        self.clock = slot
        return results

    @property
    def opened(self) -> int:
        """Incidents of the model or the judge."""
        return sum(change.action == "opened" and change.kind is not Kind.ERRORS for change in self.changes)

    @property
    def open_findings(self) -> list[Finding]:
        return [each.finding for each in self.tracked if each.state in ALERTING]

    def now(self) -> float:
        return self.clock

    def draw(self, wanted: Mapping[str, int], priority: Priority) -> list[Sample]:
        order = [case for case, count in wanted.items() for _ in range(count)]
        allowed = int(min(len(order), self._allowance.left(priority)))
        drawn = [self.endpoint(case, self.clock) for case in order[:allowed]]
        self._allowance.charge(drawn, priority)
        self._drawn[str(self._runs)] += drawn
        self.calls += len(drawn)
        self.refused += len(order) - len(drawn)
        return drawn + [Sample(case, self.clock, fault=Fault(FaultKind.BUDGET, "cap")) for case in order[allowed:]]

    def is_short(self) -> bool:
        return self._allowance.is_short

    def samples_of_run(self, run_id: str, case_ids: Collection[str]) -> Sequence[Sample]:
        return [sample for sample in self._drawn.get(run_id, ()) if sample.case_id in case_ids]

    def regrade(self, samples: Sequence[Sample]) -> list[Sample]:
        self.regraded += len(samples)
        return [self.judge(sample) for sample in samples]

    def profiles(self, case_ids: Collection[str]) -> Mapping[str, bytes]:
        return {case: self._profiles[case] for case in case_ids}

    def baseline(self, case_ids: Collection[str]) -> Mapping[str, Sequence[Sample]]:
        return {case: self.recorded[case] for case in case_ids}

    def baseline_at(self, at: float, case_ids: Collection[str]) -> Mapping[str, Sequence[Sample]]:
        recorded = next(each for since, each in reversed(self._baselines) if since < at)
        return {case: recorded[case] for case in case_ids}

    def _read(self, profile: bytes, sample: Sample) -> Array:
        # Keeping the sample keeps its id from being reused.
        if (known := self._readings.get((profile, id(sample)))) is None:
            known = self._readings[profile, id(sample)] = sample, read(profile, sample)
        return known[1]
