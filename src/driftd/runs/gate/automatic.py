"""What the daemon does with edited files: gate them once and, if the monitor allows it, accept them."""

from sqlalchemy import Connection

from driftd.config.pins.diff import changes_between
from driftd.findings import Status
from driftd.runs.baseline import accept
from driftd.runs.consent import Decision, unresolved
from driftd.runs.gate.plan import UntestableError, pinned_basis, plan_gate
from driftd.runs.gate.request import Caller, GateRequest
from driftd.runs.gate.run import run_gate
from driftd.runs.pinned import read_pinned
from driftd.runs.runtime import Runtime
from driftd.runs.working.candidates import note_working
from driftd.runs.working.files import Working, read_working
from driftd.store import events, monitors, rollbacks
from driftd.store.events import Event
from driftd.text import named

# Each try costs a gate, so the wait grows with the time since the edit.
_SHORTEST_WAIT, _LONGEST_WAIT = 3600.0, 86400.0
_HELD_WAIT = 600.0  # looking again at why a candidate is held costs no call


def gate_candidate(runtime: Runtime, name: str) -> None:
    """The caller holds `runtime.exclusive(name)`. A candidate that already has a verdict is not gated again."""
    config = runtime.config
    _put_off(runtime, name, _HELD_WAIT)  # in case the files can no longer be read
    working = read_working(config, name)
    candidate = note_working(runtime, name, working)
    if candidate is None:
        return
    caller = Caller(trigger="edit")
    with runtime.database.read() as tx:
        basis = pinned_basis(tx, name)
    try:
        plan = plan_gate(config, name, basis, [working], GateRequest(), caller)
    except UntestableError as error:
        _log_held(runtime, name, candidate.since, f"The gate cannot test the candidate: {error.why}.")
        return
    wait = min(max(_SHORTEST_WAIT, runtime.now() - candidate.since), _LONGEST_WAIT)
    status = candidate.gate_status
    if status is None:
        # First, so that a crash does not buy the gate again at every start.
        _put_off(runtime, name, wait, candidate.digest)
        status = run_gate(runtime, config, plan, caller)[0].status
    if status != Status.OK or not config.monitor(name).gate.auto_accept:
        return
    with runtime.database.read() as tx:
        obstacle = _obstacle(tx, name, working)
    _put_off(runtime, name, _HELD_WAIT if obstacle else wait, candidate.digest)
    if obstacle:
        _log_held(runtime, name, candidate.since, f"The candidate passed its gate, but waits: {obstacle}.")
    else:
        accept(runtime, name, working, Decision("driftd", "It passed its gate, and gate.auto_accept is on."))


def _log_held(runtime: Runtime, name: str, since: float, message: str) -> None:
    with runtime.database.write() as tx:
        logged = events.recent(tx, name, 1, since=since, types=("candidate.held",))
        if not logged or logged[0].message != message:
            events.add(tx, Event(name, runtime.now(), "candidate.held", message))


def _put_off(runtime: Runtime, name: str, seconds: float, digest: str | None = None) -> None:
    """A candidate that has taken the place of the one with this `digest` does not inherit its wait."""
    with runtime.database.write() as tx:
        monitors.lock(tx, name, runtime.now())
        candidate = monitors.get(tx, name).candidate
        if candidate is None or digest in (None, candidate.digest):
            monitors.update(tx, name, retry_at=runtime.now() + seconds)


def _obstacle(tx: Connection, name: str, working: Working) -> str:
    pinned = read_pinned(tx, name)
    changes = changes_between(pinned.pin, working.pin)
    if lost := (*changes.removed, *changes.weakened):
        return f"only a person may remove or weaken cases ({named(lost)})"
    if rollbacks.was_abandoned(tx, name, working.pin.digest()):
        return "a person rolled back from it"
    if standing := unresolved(tx, name):
        return (
            "an incident is open"
            if any(each.opened_at for each in standing)
            else "a change in the provider is suspected"
        )
    return ""
