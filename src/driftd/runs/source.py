"""The real world, as the detector sees it."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection

from driftd.answers import Fault, FaultKind, Sample
from driftd.config.models import Config
from driftd.config.pins.changes import reusable_cases
from driftd.config.schedule import DAY, Schedule
from driftd.detection.allowance import Allowance, confirmation_cap, reserve_for, set_size
from driftd.detection.contract import Priority, RunContext
from driftd.detection.policy import Policy
from driftd.runs.calls.sampler import Sampler, in_turns
from driftd.runs.pinned import Pinned
from driftd.runs.probes.sharing import SharedAnswers
from driftd.runs.runtime import Runtime
from driftd.store import baselines, counters, pins, runs


class LiveSource:
    def __init__(
        self,
        runtime: Runtime,
        config: Config,
        sampler: Sampler,
        pinned: Pinned,
        profiles: Mapping[str, bytes],
        policy: Policy,
        context: RunContext,
        shared: SharedAnswers,
    ) -> None:
        self._shared = shared
        self.now = runtime.now
        self.regrade = sampler.regrade
        self.drawn: list[Sample] = []
        self._read = runtime.database.read_with_retry
        self._sampler, self._pinned, self._profiles = sampler, pinned, profiles
        self._policy, self._name = policy, pinned.state.name
        self._settings = config.monitor(self._name)
        self._account = f"scheduled:{self._name}"  # counts the samples of scheduled confirmations
        self._on_request = context.on_request
        self._capped = not context.on_request and self._settings.budget.calls is None
        self._known_allowance: Allowance | None = None

    def draw(self, wanted: Mapping[str, int], priority: Priority) -> list[Sample]:
        shared, wanted = self._shared.take(wanted)
        self.drawn += shared
        return shared + (self._buy(wanted, priority) if wanted else [])

    def _buy(self, wanted: Mapping[str, int], priority: Priority) -> list[Sample]:
        refused: list[Sample] = []
        if priority != "pass" and sum(wanted.values()) > (left := self._allowance().left(priority)):
            turns, fault = list(in_turns(wanted)), self._refusal()
            refused = [Sample(case_id, self.now(), fault=fault) for case_id in turns[int(left) :]]
            self._sampler.meter.count("errors", FaultKind.BUDGET.value, len(refused))
            wanted = Counter(turns[: int(left)])
        samples = self._sampler.draw(wanted, "Confirming" if self.drawn else "Running") + refused
        if priority != "pass" and (charged := self._allowance().charge(samples, priority)) and not self._on_request:
            self._sampler.meter.charge(self._account, charged)
        self.drawn += samples
        return samples

    def is_short(self) -> bool:
        return self._allowance_now().is_short

    def profiles(self, case_ids: Collection[str]) -> Mapping[str, bytes]:
        return {case_id: self._profiles[case_id] for case_id in case_ids if case_id in self._profiles}

    def baseline(self, case_ids: Collection[str]) -> Mapping[str, Sequence[Sample]]:
        return self._read(lambda tx: baselines.samples(tx, self._pinned.baseline_id, case_ids))

    def baseline_at(self, at: float, case_ids: Collection[str]) -> Mapping[str, Sequence[Sample]]:
        def read(tx: Connection) -> Mapping[str, Sequence[Sample]]:
            if (then := baselines.newest_at(tx, self._name, at)) is None:
                return {}
            kept, regraded = reusable_cases(pins.content(tx, then.pin_id), self._pinned.pin, judge_changed=False)
            return baselines.samples(tx, then.id, {*kept, *regraded}.intersection(case_ids))

        return self._read(read)

    def samples_of_run(self, run_id: str, case_ids: Collection[str]) -> Sequence[Sample]:
        return [stored.sample for stored in self._read(lambda tx: runs.samples(tx, run_id, case_ids))]

    def _allowance(self) -> Allowance:
        """Worked out after the first pass, which tells what a sample uses."""
        if self._known_allowance is None:
            self._known_allowance = self._allowance_now()
        return self._known_allowance

    def _allowance_now(self) -> Allowance:
        cases, meter = self._pinned.pin.cases, self._sampler.meter
        spent, spare = self._read(
            lambda tx: (counters.spent(tx, meter.today(), self._account).calls, meter.samples_left(tx, len(self.drawn)))
        )
        if spare < math.inf:
            schedules = self._settings.schedule.by_set(self._name)
            spare -= sum(set_size(cases, name) * slots_left(each, self.now()) for name, each in schedules.items())
        if self._capped:
            spare = min(spare, confirmation_cap(self._policy, cases) - spent)
        return Allowance(spare, reserve_for(self._policy, cases), spent)

    def _refusal(self) -> Fault:
        remedy = "set the monitor's budget.calls to replace the default cap" if self._capped else "raise the budget"
        return Fault(
            FaultKind.BUDGET,
            f"confirmation has used its share of today's budget, and the rest is kept for scheduled runs; {remedy}",
        )


def slots_left(schedule: Schedule, now: float) -> int:
    """In this UTC day."""
    end = (now // DAY + 1) * DAY
    if schedule.cron is None:
        return math.ceil((end - now) / schedule.interval)
    count = 0
    while (now := schedule.after(now)) < end:
        count += 1
    return count
