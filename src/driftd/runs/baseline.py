"""A person's decision on what is normal: a new pin, a new baseline, or both."""

import dataclasses
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from driftd.answers import by_case
from driftd.commands import command
from driftd.config.models import Config
from driftd.config.pins.case_edits import loosened_cases
from driftd.config.pins.changes import case_changes, keeps_answers, reusable_cases
from driftd.config.pins.git import head_commit
from driftd.config.pins.pin import Pin
from driftd.config.schedule import DAY
from driftd.detection.outlook import outlook
from driftd.detection.policy import Policy
from driftd.detection.state import for_new_baseline
from driftd.errors import UserError
from driftd.findings import Kind, Status
from driftd.incidents.assessment import assess_failed_baseline
from driftd.incidents.states import TrackedFinding
from driftd.results import CaseResult, RunResult
from driftd.runs import profiles, sightings, summaries
from driftd.runs.calls.meter import Meter
from driftd.runs.calls.sampler import Sampler
from driftd.runs.consent import Decision, as_seen, cases_named, collapsed_cases, require_consent
from driftd.runs.gate.history import gate_of, verdict_line
from driftd.runs.incident_log import end_findings, store_findings
from driftd.runs.moved import check_scope, keep_unmoved
from driftd.runs.pinned import Pinned, read_pinned
from driftd.runs.probes import outlook as probe_outlook
from driftd.runs.probes import sharing
from driftd.runs.probes.preparing import prepare
from driftd.runs.recording import Recording, record, set_aside_bad_spells
from driftd.runs.run import run_monitor
from driftd.runs.runtime import Progress, Runtime, no_progress
from driftd.runs.working.files import Working
from driftd.store import baselines, events, findings, health, incidents, monitors, pins, runs
from driftd.store.baselines import BaselineRecord
from driftd.store.database import Database
from driftd.store.events import Event
from driftd.store.health import CaseHealth
from driftd.store.monitors import MonitorState
from driftd.store.pins import Provenance
from driftd.text import counted, named, printable

# Older answers may be another model's, so an interrupted recording starts again after this long.
_RESUMABLE_SECONDS = 7 * DAY
_INCIDENTS_LOOKED_AT = 20


def record_baseline(
    runtime: Runtime,
    name: str,
    working: Working,
    decision: Decision,
    *,
    progress: Progress = no_progress,
    run_id: str | None = None,
) -> RunResult:
    """Pin the working files and record every case afresh. The caller holds `runtime.exclusive(name)`."""
    return _replace_baseline(runtime, name, working, decision, progress, run_id, reuse=False)


def accept(
    runtime: Runtime,
    name: str,
    working: Working,
    decision: Decision,
    *,
    progress: Progress = no_progress,
    run_id: str | None = None,
) -> RunResult:
    """Like `record_baseline`, but an edit keeps the stored answers that it does not touch."""
    if not decision.reason.strip():
        raise UserError(f"{name}: accepting needs a reason; it is kept in the monitor's history")
    return _replace_baseline(runtime, name, working, decision, progress, run_id, reuse=True)


def put_in_use(
    tx: Connection,
    config: Config,
    state: MonitorState,
    baseline: BaselineRecord,
    pin: Pin,
    decision: Decision,
    now: float,
    source_digest: str | None = None,
    *,
    answered: bool = False,
) -> list[int]:
    """Switch to a whole baseline and its pin, and start watching afresh. Return the incidents that this accepted."""
    name = state.name
    spared = [each.id for each in require_consent(tx, name, decision) if not decision.covers(each)]
    if state.pin_id is not None and state.pin_id != baseline.pin_id:
        changes = case_changes(old := pins.content(tx, state.pin_id), pin)
        logged = (
            Event(name, now, f"case.{how}", f"{case}: {decision.reason}", decision.author) for case, how in changes
        )
        if not (old.probes and pin.probes):  # nobody edited those
            events.add(tx, *logged)
        health.forget_cases(tx, name, [case for case, how in changes if how == "retired"])
    watching = {"status": None, "retry_at": None, "candidate": None}
    monitors.advance(
        tx, state, pin_id=baseline.pin_id, baseline_id=baseline.id, source_digest=source_digest, **watching
    )
    monitors.remember(tx, name, for_new_baseline(monitors.memory(tx, name)))
    return end_findings(tx, config, name, decision.author, decision.reason, now, answered=answered, sparing=spared)


@sharing.in_turns
def _replace_baseline(
    runtime: Runtime,
    name: str,
    working: Working,
    decision: Decision,
    progress: Progress,
    run_id: str | None,
    *,
    reuse: bool,
) -> RunResult:
    config, database = runtime.config, runtime.database
    settings = config.monitor(name)
    policy = Policy.of(name, settings)
    decision = replace(decision, author=printable(decision.author), reason=printable(decision.reason.strip()))
    started_at = runtime.now()
    run_id = run_id or runs.new_id(started_at)
    meter = Meter(runtime, config, name)
    prepared = prepare(runtime, name, working.pin, decision, meter, progress)
    pin, working = prepared.pin, dataclasses.replace(working, pin=prepared.pin)
    with database.write() as tx:
        monitors.lock(tx, name, started_at)
        state = monitors.get(tx, name)
        decision = as_seen(tx, name, decision)
        standing = require_consent(tx, name, decision)
        previous = read_pinned(tx, name) if state.baseline_id is not None else None
        check_scope(name, decision, previous.pin if previous else None, pin, standing)
        gate = gate_of(tx, name, pin)
        baseline = _begin(
            tx, name, working, previous, standing, decision, started_at, reuse=reuse and pin.probes is None
        )
        prepared.copy_answers(tx, baseline.id)
        basis = {"pin_id": baseline.pin_id, "baseline_id": baseline.id}
        runs.start(tx, run_id, name, started_at, kind="baseline", case_set="full", trigger="request", **basis)
        sightings.note_connections(tx, config, state, pin, started_at)

    sampler = Sampler(runtime, config, name, pin, baseline.id, meter=meter, progress=progress)
    notes = [f"{verdict_line(gate)}. See `{command('show', gate.id)}`."] if gate else []
    if previous and decision.is_partial:
        survey = Sampler(runtime, config, name, pin, previous.baseline_id, meter=sampler.meter, progress=progress)
        notes.append(keep_unmoved(database, survey, previous, pin, baseline.id, decision, standing, settings.ignore))
    spent_before = meter.cost or 0.0
    size = probe_outlook.baseline_samples(settings, pin.probes.method if pin.probes else None)
    recording = record(database, sampler, baseline.id, sampler.cases, size)
    recording.note(prepared.faults)
    if previous and decision.is_partial:  # the kept cases must not make an outage look like a few cases that err
        with database.read() as tx:
            recording.partial += baselines.tallies(tx, previous.baseline_id).keys() & recording.unanswered
    spells = set_aside_bad_spells(database, baseline, recording) if recording.usable else {}
    if previous and recording.usable and pin.probes is None:
        _keep_old_answers(database, previous, pin, baseline.id, recording)
    found = profiles.summarize(database, baseline.id, pin, recording.complete + recording.partial + recording.carried)
    tallies = {case_id: tally for case_id, tally, _ in found}
    collapsed: list[str] = []
    if previous and recording.usable:
        with database.read() as tx:
            collapsed = collapsed_cases(baselines.tallies(tx, previous.baseline_id), tallies, standing)
    if previous and any(_graded_alike(previous.pin, pin, case_id) for case_id in collapsed):
        # The provider may have broken them since the last run. Only the old pin can tell that from an edit's effect.
        run_monitor(runtime, name, "full", progress=progress)
        with database.read() as tx:
            state = read_pinned(tx, name).state
            decision = as_seen(tx, name, decision, again_unless_in=collapsed)
            require_consent(tx, name, decision)
    result = _result(run_id, name, pin, sampler, recording, tallies, started_at, runtime.now())
    if recording.usable and pin.probes:
        of_probes, result.details = probe_outlook.describe(
            config, name, pin.probes, prepared.usage(database, baseline.id)
        )
        result.notes += (*prepared.notes, *of_probes)
    elif recording.usable:
        counts = {case_id: (tally.passed, tally.samples) for case_id, tally in tallies.items()}
        ahead = outlook(policy, pin.cases, counts)
        if spared := [each for each in standing if not decision.covers(each)]:
            notes.append(_what_stays(spared, decision))
        result.notes += (*notes, *_case_notes(previous, pin, spells, collapsed), *ahead.notes)
        result.details = msgspec.to_builtins(ahead)
        del result.details["notes"]
        if result.cost is not None and (answers := recording.attempts - len(recording.faults)):
            result.details["cost_per_month"] = (result.cost - spent_before) / answers * ahead.calls_per_month
    commit = head_commit(config.path.parent, working.files) if recording.usable else None

    now = result.finished_at

    def store(tx: Connection) -> None:
        sampler.meter.store(tx)
        calls = summaries.last_calls(recording.latest + recording.faults, not recording.usable, result.cost, now)
        monitors.update(tx, name, last_calls=replace(calls, attempts=recording.attempts))
        result.served_models = sightings.note_served(tx, result, recording.latest, None)
        if recording.usable:
            baselines.drop_ungraded(tx, baseline.id)
            profiles.store_summaries(tx, baseline.id, pin, found)
            baselines.update(tx, baseline.id, completed_at=now)
            if baseline.pin_id != state.pin_id:
                _adopt(tx, state, baseline.pin_id, working, decision, gate, commit, run_id, now)
            answered = bool(recording.latest)
            accepted = put_in_use(
                tx, config, state, baseline, pin, decision, now, working.source_digest, answered=answered
            )
            result.incidents = tuple(accepted)
            passing = (
                case_id for case_id, tally in tallies.items() if tally.passed and case_id not in recording.carried
            )
            health.store_cases(tx, (CaseHealth(name, case_id, baseline.pin_id, 0) for case_id in passing))
            result.details["pin_number"] = pins.get(tx, baseline.pin_id).number
            events.add(tx, Event(name, now, "baseline.recorded", decision.reason, decision.author, run_id))
        elif previous is None:
            faults = [sample.fault for sample in recording.faults if sample.fault]
            live = findings.live(tx, name)
            store_findings(tx, config, result, None, *assess_failed_baseline(live, faults, policy, run_id, now))
        runs.finish(tx, result, evidence=recording.usable)

    runtime.finish(name, run_id, store)
    return result


def _begin(
    tx: Connection,
    name: str,
    working: Working,
    previous: Pinned | None,
    standing: list[TrackedFinding],
    decision: Decision,
    now: float,
    *,
    reuse: bool,
) -> BaselineRecord:
    """Resume an interrupted recording of the same thing, or else start one, with the answers that still hold."""
    digest = working.pin.digest()
    edited = previous is None or previous.digest != digest or previous.pin.probes != working.pin.probes
    subjects = {each.finding.kind.subject for each in standing}
    kept: list[str] = []
    regraded: list[str] = []
    if reuse and previous is not None and not decision.is_partial and keeps_answers(subjects, edited=edited):
        kept, regraded = reusable_cases(previous.pin, working.pin, judge_changed="judge" in subjects)
    opened = [each.id for each in standing if each.opened_at is not None]
    plan = repr((digest, previous and previous.baseline_id, bool(kept or regraded), opened))
    plan += repr(working.pin.probes) if working.pin.probes else ""
    if decision.is_partial:
        plan += repr((decision.cases, [each.id for each in standing]))
    if interrupted := baselines.unfinished(tx, name):
        disturbed = any(
            each.kind is not Kind.ERRORS and each.opened_at >= interrupted.started_at
            for each in incidents.recent(tx, name, _INCIDENTS_LOOKED_AT)
        )
        if interrupted.plan == plan and now - interrupted.started_at < _RESUMABLE_SECONDS and not disturbed:
            return interrupted
        baselines.discard_unfinished(tx, interrupted.id)
        pins.discard_if_unadopted(tx, interrupted.pin_id)

    pin_id = previous.pin_id if previous and not edited else pins.add(tx, name, working.pin, working.files)
    baseline = baselines.start(tx, name, pin_id, plan, now)
    if previous is not None:
        baselines.copy_samples(tx, previous.baseline_id, baseline.id, kept, graded=True)
        baselines.copy_samples(tx, previous.baseline_id, baseline.id, regraded, graded=False)
    return baseline


def _keep_old_answers(database: Database, previous: Pinned, pin: Pin, baseline_id: int, recording: Recording) -> None:
    """Without them, a case that only erred would be watched no more, and whatever it answered next would be normal."""
    if not recording.unanswered:
        return
    alike = set(reusable_cases(previous.pin, pin, judge_changed=False, any_setup=True)[0])
    with database.write() as tx:
        alike &= baselines.tallies(tx, previous.baseline_id).keys()
        recording.carried = [case for case in recording.unanswered if case in alike]
        baselines.copy_samples(tx, previous.baseline_id, baseline_id, recording.carried, graded=True)


def _what_stays(spared: list[TrackedFinding], decision: Decision) -> str:
    others = list(
        dict.fromkeys(case for each in spared for case in cases_named(each) if case not in (decision.cases or ()))
    )
    opened = sorted({each.incident_id for each in spared if each.incident_id})
    what = f"Incident {opened[0]} stays open" if opened else "A finding still waits for its recheck"
    where = f", for {named(others, 10)}" if others else ""
    return f"Not everything was accepted. {what}{where}."


def _graded_alike(old: Pin, new: Pin, case_id: str) -> bool:
    before, after = (pin.grading_digest(next(case for case in pin.cases if case.id == case_id)) for pin in (old, new))
    return before == after


def _case_notes(previous: Pinned | None, pin: Pin, spells: dict[str, int], collapsed: list[str]) -> Iterator[str]:
    if previous and (dropped := [case for case, how in case_changes(previous.pin, pin) if how == "retired"]):
        total = len(previous.pin.cases)
        yield f"This drops {len(dropped):,} of {total:,} cases, which are no longer watched: {named(dropped, 10)}."
    if previous and (loosened := loosened_cases(previous.pin, pin)):
        yield f"The edits may let more answers pass in {named(loosened, 10)}."
    if collapsed:
        yield f"These cases passed in the old baseline, and fail in the new one: {named(collapsed, 10)}."
    if spells:
        yield (
            f"{counted(len(spells), 'case')} broke for a spell while the baseline was recorded: "
            f"{named(list(spells), 10)}. The {sum(spells.values()):,} answers of that spell were left out, "
            "so a run will report it if it lasts."
        )


def _adopt(
    tx: Connection,
    state: MonitorState,
    pin_id: int,
    working: Working,
    decision: Decision,
    gate: RunResult | None,
    commit: str | None,
    run_id: str,
    now: float,
) -> None:
    provenance = Provenance(
        author=decision.author,
        reason=decision.reason,
        version=working.version,
        git_commit=commit,
        gate_run_id=gate.id if gate else None,
        gate_status=gate.status.value if gate else None,
    )
    pins.adopt(tx, state.name, pin_id, provenance, now)
    if provenance.gate_run_id:
        runs.keep_as_evidence(tx, provenance.gate_run_id)
    message = f"Pin {pins.get(tx, pin_id).number}: {decision.reason}".rstrip(": ")
    events.add(tx, Event(state.name, now, "pin.adopted", message, decision.author, run_id))


def _result(
    run_id: str,
    name: str,
    pin: Pin,
    sampler: Sampler,
    recording: Recording,
    tallies: dict[str, baselines.Tally],
    started_at: float,
    now: float,
) -> RunResult:
    faults = by_case(recording.faults)
    cases = []
    for case in pin.cases:
        tally = tallies.get(case.id, baselines.Tally(0, 0))
        cases.append(
            CaseResult(case.id, tally.passed, tally.samples - tally.passed, len(faults.get(case.id, ())), False)
        )
    notes: tuple[str, ...] = ()
    if not recording.usable:
        notes = (
            "The baseline is not whole, so it is not in use. Trying again resumes it, and keeps the answers that came.",
        )
    if carried := recording.carried:
        notes += (
            f"{counted(len(carried), 'case')} only erred, and kept the old answers: {named(carried, 10)}. "
            "Runs will report it if the errors last, or the answers differ.",
        )
    if recording.usable and (missing := [case for case in recording.unanswered if case not in tallies]):
        notes += (
            f"{counted(len(missing), 'case')} only erred, and will be added once answered: {', '.join(missing[:10])}.",
        )
    return RunResult(
        id=run_id,
        monitor=name,
        kind="baseline",
        status=Status.OK if recording.usable else Status.INCONCLUSIVE,
        started_at=started_at,
        finished_at=now,
        rates=summaries.rates(pin.cases, tallies),
        faults=summaries.fault_counts(recording.faults),
        pin=pin.digest(),
        notes=notes,
        **summaries.totals(cases, sampler.meter),
    )
