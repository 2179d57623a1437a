"""One run of a monitor: sample the pin, let the engine judge, and store all of it at once."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection

from driftd.answers import Sample, by_case
from driftd.config.models import Config
from driftd.config.schedule import YEAR
from driftd.detection.contract import CaseSet, RunContext, Trigger
from driftd.detection.detector import Detector
from driftd.detection.policy import Policy
from driftd.detection.probes.detector import ProbeDetector
from driftd.errors import UserError
from driftd.findings import Kind, Status
from driftd.incidents import waits
from driftd.incidents.assessment import Assessment, assess
from driftd.incidents.states import ALERTING
from driftd.results import RunResult
from driftd.runs import profiles, sightings, slots, summaries
from driftd.runs.calls.sampler import Sampler
from driftd.runs.explaining import store_explained
from driftd.runs.notifications import announce_run
from driftd.runs.pinned import Pinned, read_pinned
from driftd.runs.probes import sharing
from driftd.runs.runtime import Progress, Runtime, no_progress
from driftd.runs.source import LiveSource
from driftd.store import baselines, counters, findings, health, incidents, monitors, runs
from driftd.store.health import CaseHealth
from driftd.store.monitors import MonitorState


class NoCanaryError(UserError):
    """A canary run was asked of a pin with no canary case."""


@sharing.in_turns
def run_monitor(
    runtime: Runtime,
    name: str,
    case_set: CaseSet,
    trigger: Trigger = "request",
    *,
    slot: float | None = None,
    progress: Progress = no_progress,
    run_id: str | None = None,
) -> RunResult:
    """The caller holds `runtime.exclusive(name)`. A scheduled run names the `slot` that it serves."""
    config, database = runtime.config, runtime.database
    settings = config.monitor(name)
    policy, started_at = Policy.of(name, settings, config.currency), runtime.now()
    year = str(int(started_at // YEAR))
    with database.read() as tx:
        pinned = read_pinned(tx, name)
        detector_state = monitors.memory(tx, name)
        tracked = findings.recent(tx, name, started_at - waits.same_spell(policy))
        known_health = health.of_cases(tx, name)
        requests = int(counters.value(tx, name, "requests", year))
    pin, baseline_id = pinned.pin, pinned.baseline_id
    if case_set == "canary" and not any(case.canary for case in pin.cases):
        raise NoCanaryError(f"{name}: the pin has no canary case; mark one `canary: true`, then accept the edit")

    run_id = run_id or runs.new_id(started_at)
    with database.write() as tx:
        basis = {"pin_id": pinned.pin_id, "baseline_id": baseline_id}
        runs.start(tx, run_id, name, started_at, kind="run", case_set=case_set, trigger=trigger, **basis)
        sightings.note_connections(tx, config, pinned.state, pin, started_at)

    erred = frozenset(case_id for case_id, each in known_health.items() if each.error_streak)
    context = RunContext(run_id, case_set, trigger, requests, erred)
    sampler = Sampler(runtime, config, name, pin, baseline_id, progress=progress)
    known = profiles.current_profiles(database, baseline_id, pin, settings.ignore, started_at)
    shared = sharing.SharedAnswers.find(database, pinned, policy, context, started_at)
    source = LiveSource(runtime, config, sampler, pinned, known, policy, context, shared)
    detector = (
        Detector(pin.cases, policy, detector_state)
        if pin.probes is None
        else ProbeDetector(pin.cases, pin.probes, policy, detector_state)
    )
    standing = [each.finding for each in tracked if each.state in ALERTING and each.finding.kind is not Kind.ERRORS]
    assessment = assess(detector, tracked, context, source)

    in_doubt = trigger == "related"  # the model has just moved elsewhere, so these answers must not become the normal
    joining = [] if in_doubt else list(assessment.joins_baseline)
    if assessment.status == Status.OK and not in_doubt:
        joining += _late_baselines(source, assessment.first_pass, known, settings.baseline.samples)
    grown = profiles.grown(database, baseline_id, pin, known, joining, settings.ignore) if joining else []
    in_first_pass = {id(sample) for sample in assessment.first_pass}
    confirmation = [sample for sample in source.drawn if id(sample) not in in_first_pass]
    cases = summaries.case_results(sampler.cases, assessment.first_pass, confirmation, assessment.regressed)
    result = RunResult(
        id=run_id,
        monitor=name,
        set=case_set,
        trigger=trigger,
        status=assessment.status,
        started_at=started_at,
        finished_at=runtime.now(),
        rates=summaries.rates_of(sampler.cases, assessment.first_pass),
        findings=assessment.reported,
        carried_over=tuple(place for place, each in enumerate(assessment.reported) if each in standing),
        recheck_at=assessment.recheck.recheck_at if assessment.recheck else None,
        drift_score=assessment.drift_score,
        dismissed=assessment.dismissed,
        faults=summaries.fault_counts(source.drawn),
        pin=pinned.digest,
        **summaries.totals(cases, sampler.meter),
    )
    counts = {
        ("runs", result.status.value): 1,
        ("dismissed", ""): result.dismissed,
        ("requests", year): int(trigger == "request"),
    }

    def store(tx: Connection) -> None:
        _store_state(tx, pinned.state, result, assessment, source.drawn)
        monitors.remember(tx, name, detector.stored())
        sampler.meter.store(tx)
        counters.add(tx, name, counts)
        runs.add_samples(tx, run_id, "first", assessment.first_pass)
        runs.add_samples(tx, run_id, "confirmation", confirmation)
        if joining:
            baselines.add_samples(tx, baseline_id, joining)
            profiles.store_summaries(tx, baseline_id, pin, grown)
        _store_case_health(tx, pinned, known_health, source.drawn, outage=not assessment.has_verdict)
        _store_verdict(tx, config, pinned, result, assessment, source.drawn, slot)

    runtime.finish(name, run_id, store)
    return result


def _late_baselines(
    source: LiveSource, first_pass: Sequence[Sample], known: Collection[str], size: int
) -> list[Sample]:
    """A case that only erred when the baseline was recorded gets its own in the first quiet run that answers it."""
    wanted = {
        sample.case_id: size for sample in first_pass if sample.passed is not None and sample.case_id not in known
    }
    graded = by_case(
        sample for sample in (source.draw(wanted, "ordinary") if wanted else ()) if sample.passed is not None
    )
    return [sample for samples in graded.values() if 2 * len(samples) > size for sample in samples]


def _store_state(
    tx: Connection, state: MonitorState, result: RunResult, assessment: Assessment, drawn: Sequence[Sample]
) -> None:
    calls = summaries.last_calls(drawn, not assessment.has_verdict, result.cost, result.finished_at)
    monitors.advance(tx, state, status=result.status.value, last_calls=calls)


def _store_verdict(
    tx: Connection,
    config: Config,
    pinned: Pinned,
    result: RunResult,
    assessment: Assessment,
    drawn: Sequence[Sample],
    slot: float | None,
) -> None:
    name, now = result.monitor, result.finished_at
    result.served_models = sightings.note_served(tx, result, drawn, pinned.baseline_id)
    changed = store_explained(tx, config, pinned, result, assessment)
    result.incidents = tuple(sorted({incident.id for incident in (*changed, *incidents.still_open(tx, name))}))

    schedule = slots.schedule_in_force(tx, name, result.set)
    if slot is not None and schedule is not None:
        slot = slots.serve_slot(tx, name, result.set, schedule, slot, now)
    if assessment.has_verdict:
        verdict = {"last_verdict_at": now, "last_verdict_run_id": result.id, "drift_score": result.drift_score}
        deadline = slots.verdict_deadline(schedule, now) if schedule else None
        monitors.update_set(tx, name, result.set, rates=result.rates, verdict_deadline=deadline, **verdict)
    runs.finish(tx, result, slot=slot, evidence=bool(changed))
    announce_run(tx, config, result)


def _store_case_health(
    tx: Connection, pinned: Pinned, known: Mapping[str, CaseHealth], drawn: Sequence[Sample], *, outage: bool
) -> None:
    """An outage says nothing about any one case, so it neither starts nor ends a streak of errors."""
    changed = []
    for case_id, samples in by_case(drawn).items():
        before = known.get(case_id) or CaseHealth(pinned.state.name, case_id, None, 0)
        streak = before.error_streak + (not outage)
        if any(sample.passed is not None for sample in samples):
            streak = 0
        passed_on = pinned.pin_id if any(sample.passed for sample in samples) else before.last_passed_pin_id
        if (after := CaseHealth(pinned.state.name, case_id, passed_on, streak)) != before:
            changed.append(after)
    health.store_cases(tx, changed)
