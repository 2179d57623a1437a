"""Rows put straight into a project's database, for tests that need a history rather than a model."""

from driftd.answers import Answer, Sample
from driftd.config.pins.pin import ModelRef, Pin
from driftd.detection.known import ConfirmedChange
from driftd.findings import Finding, Kind, Status
from driftd.incidents.states import Episodes, State, TrackedFinding
from driftd.results import RunResult
from driftd.runs.notifications import announce_incident, announce_run
from driftd.store import baselines, findings, incidents, monitors, pins, runs


def add_run(runtime, at, monitor="support", texts=("Hello",), announce=False, kind="run", **values):
    counts = {"calls": len(texts), "passed": len(texts), "failed": 0, "errors": 0}
    result = RunResult(
        id=runs.new_id(at), monitor=monitor, status=Status.OK, started_at=at, finished_at=at, cases=[], **counts
    )
    with runtime.database.write() as tx:
        monitors.lock(tx, monitor, at)
        runs.start(tx, result.id, monitor, at, kind=kind, case_set="full", trigger="request")
        runs.add_samples(tx, result.id, "first", [Sample("c0", at, Answer(text), True) for text in texts])
        runs.finish(tx, result, **values)
        if announce:
            announce_run(tx, runtime.config, result)
    return result.id


def add_finding(tx, monitor, now, kind="regression", summary="Checks fail.", run_id="r", incident_id=None):
    """One that is open, or with no incident, one that waits."""
    finding = Finding(kind=Kind(kind), signal="pass_rate", scope="overall", summary=summary)
    tracked = TrackedFinding(
        change=ConfirmedChange(finding, "pass_rate"), run_id=run_id, episodes=Episodes(), checked_at=now
    )
    if incident_id:
        tracked.incident_id = incident_id
        tracked.move(State.OPEN, now)
    findings.save(tx, monitor, [tracked])


def end_findings(tx, monitor, now, incident_id=None):
    ending = [each for each in findings.live(tx, monitor) if each.incident_id == incident_id]
    for each in ending:
        each.move(State.RECOVERED if incident_id else State.DISMISSED, now)
    findings.save(tx, monitor, ending)
    if incident_id:
        incidents.update(tx, incident_id, closed_at=now, resolution="recovered")


def open_incident(runtime, monitor="support", kind="regression", summary="Checks fail.", provider="main", run_id="r"):
    now = runtime.now()
    with runtime.database.write() as tx:
        pin_id = pins.add(tx, monitor, Pin(ModelRef(provider, "some-model"), ()), {})
        baseline_id = baselines.start(tx, monitor, pin_id, "", now).id
        incident_id = incidents.add(tx, monitor, Kind(kind).subject, now, causes=(), baseline_id=baseline_id)
        add_finding(tx, monitor, now, kind, summary, run_id, incident_id)
        announce_incident(tx, runtime.config, "incident.opened", incident := incidents.get(tx, incident_id), now)
    return incident


def escalate(runtime, incident):
    with runtime.database.write() as tx:
        add_finding(tx, incident.monitor, runtime.now(), incident_id=incident.id)
        announce_incident(tx, runtime.config, "incident.escalated", incidents.get(tx, incident.id), runtime.now())


def resolve(runtime, incident):
    with runtime.database.write() as tx:
        end_findings(tx, incident.monitor, runtime.now(), incident.id)
        announce_incident(tx, runtime.config, "incident.resolved", incidents.get(tx, incident.id), runtime.now())
