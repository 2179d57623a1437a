"""Monitors that leave the config. A renamed one takes its record along, and none takes a finding out of sight.

Every command loads this module, so what it seldom needs is imported where it is used.
"""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Connection

from driftd.commands import command
from driftd.config.models import Config
from driftd.config.pins.pin import Pin, input_digest
from driftd.errors import UserError
from driftd.runs.runtime import Runtime, lock_of
from driftd.store import events, health, incidents, monitors, pins, related_runs, replicas, silences
from driftd.store.events import Event
from driftd.store.locks import BusyError
from driftd.store.monitors import MonitorState

# Time for a running daemon to notice the new config, and make the move itself.
_RELOAD_SECONDS = 5.0
_LONGEST_WAIT_SECONDS = 60.0
# A daemon whose reload was refused still has a retired monitor, and must not record its baseline before it reloads.
_NO_BASELINE_SECONDS = 3600.0


@dataclass
class RenamePlan:
    moves: dict[str, str] = field(default_factory=dict)  # old names, by new name
    problems: list[str] = field(default_factory=list)
    on_hold: dict[str, str] = field(default_factory=dict)  # why a new name must not get a baseline of its own


def plan_renames(tx: Connection, config: Config) -> RenamePlan:
    plan, states = RenamePlan(), monitors.all_states(tx)
    gone = {name: state for name, state in states.items() if state.baseline_id and name not in config.monitors}
    if not gone:
        return plan
    new = [name for name in config.monitors if not (name in states and pins.history(tx, name))]
    matches = _matches(tx, config, new, gone)
    claims = Counter(old for olds in matches.values() for old in olds)
    plan.moves = {name: olds[0] for name, olds in matches.items() if len(olds) == 1 and claims[olds[0]] == 1}
    for old in sorted(gone.keys() - plan.moves.values()):
        if findings := _findings(tx, gone[old]):
            problem, suspects = f"has left the config while {findings}", new
        elif suspects := [name for name, olds in matches.items() if old in olds]:
            problem = f"has left the config, and it is unclear whether it was renamed to {' or '.join(suspects)}"
        else:
            continue
        retire_it = command("retire", old, "--reason", "no longer used")
        plan.problems.append(
            f"{config.path.name}: the monitor {old} {problem}. If it was renamed, add `renamed_from: {old}` to the one "
            f"new monitor that takes its place. To stop watching it, run: {retire_it}"
        )
        plan.on_hold |= dict.fromkeys(suspects, plan.problems[-1])
    for name, old in plan.moves.items():
        plan.on_hold[name] = f"{name}: its record is still in use under its old name, {old}; try again in a moment"
    return plan


def _matches(tx: Connection, config: Config, new: list[str], gone: Mapping[str, MonitorState]) -> dict[str, list[str]]:
    """The old names that each new one may have had. `renamed_from` outranks an equal pin, and that a similar one."""
    from driftd.runs.working.files import read_working

    matches = {name: [old] for name in new if (old := config.monitors[name].renamed_from) in gone and old}
    working: dict[str, Pin] = {}
    for name in new:
        if config.monitors[name].renamed_from is None:
            with suppress(UserError):  # it cannot get a baseline either
                working[name] = read_working(config, name).pin
    if not working:
        return matches
    pinned = {name: pins.content(tx, state.pin_id) for name, state in gone.items() if state.pin_id}
    for key in (Pin.digest, _model_and_inputs, Pin.setup_digest):
        taken = {old for olds in matches.values() for old in olds}
        by_key: dict[object, list[str]] = {}
        for old in sorted(pinned.keys() - taken):
            by_key.setdefault(key(pinned[old]), []).append(old)
        for name in [name for name in working if name not in matches]:
            inputs = _inputs(working[name])
            if olds := [old for old in by_key.get(key(working[name]), ()) if inputs & _inputs(pinned[old])]:
                matches[name] = olds
    return matches


def _inputs(pin: Pin) -> frozenset[str]:
    return frozenset(map(input_digest, pin.cases) if pin.probes is None else [pin.digest()])


def _model_and_inputs(pin: Pin) -> object:
    return pin.target.model, _inputs(pin)


def _findings(tx: Connection, state: MonitorState) -> str | None:
    if standing := incidents.still_open(tx, state.name):
        return f"incident {standing[0].id} is open"
    return "a finding waits to be confirmed" if state.suspicious else None


def move_records(runtime: Runtime, plan: RenamePlan) -> None:
    """Make the planned moves, but for those whose old name is in use. These stay in the plan."""
    database = runtime.database
    for name, old in list(plan.moves.items()):
        with suppress(BusyError), runtime.locks.hold(lock_of(old)), runtime.locks.hold(lock_of(name)):
            # It writes to every table, so it can lose a deadlock with work that locks no monitor, such as delivery.
            database.write_with_retry(partial(_move, runtime, old, name))
        with database.read() as tx:
            if pins.history(tx, name):
                del plan.moves[name], plan.on_hold[name]
    runtime.on_hold = dict(plan.on_hold)


def _move(runtime: Runtime, old: str, name: str, tx: Connection) -> None:
    from driftd.store.renaming import rename_monitor

    if not runtime.database.is_sqlite and replicas.is_watched(tx, old):
        return
    state = monitors.find(tx, old)
    if state and state.baseline_id and not pins.history(tx, name):  # or another process came first
        rename_monitor(tx, old, name, runtime.now())
        events.add(tx, Event(name, runtime.now(), "monitor.renamed", f"It was called {old}."))


def follow_renames_now(runtime: Runtime) -> list[str]:
    """For a command. It never takes a record from under a daemon. Return what a person has to settle."""
    deadline = time.monotonic() + _RELOAD_SECONDS
    while True:
        with runtime.database.read() as tx:
            plan = plan_renames(tx, runtime.config)
        runtime.on_hold = dict(plan.on_hold)
        if plan.moves:
            with suppress(BusyError), runtime.locks.hold("daemon") if runtime.database.is_sqlite else nullcontext():
                move_records(runtime, plan)
        if not plan.moves or time.monotonic() > deadline:
            return [*plan.problems, *(plan.on_hold[name] for name in plan.moves)]
        time.sleep(0.25)


def retire(runtime: Runtime, name: str, author: str, reason: str) -> list[int]:
    """Give up the baseline and the findings of a monitor that has left the config. Return the incidents closed."""
    from driftd.runs.incident_log import end_findings

    if name in runtime.config.monitors:
        raise UserError(f"{name}: is still in {runtime.config.path.name}; remove it there first")
    if not reason.strip():
        raise UserError(f"{name}: retiring needs a reason; it is kept in the monitor's history")
    try:
        with runtime.locks.hold(lock_of(name), _LONGEST_WAIT_SECONDS), runtime.database.write() as tx:
            monitors.lock(tx, name, now := runtime.now())
            if (state := monitors.get(tx, name)).baseline_id is None:
                raise UserError(f"{name}: no monitor of this name has a baseline, so there is nothing to retire")
            closed = end_findings(tx, runtime.config, name, author, reason, now, retired=True)
            cleared = dict.fromkeys(("pin_id", "baseline_id", "source_digest", "status", "candidate"))
            monitors.advance(tx, state, retry_at=now + _NO_BASELINE_SECONDS, **cleared)
            _forget_present(tx, name)
            events.add(tx, Event(name, now, "monitor.retired", reason, author))
            return closed
    except BusyError:
        raise UserError(f"{name}: work on this monitor has not ended; try again later") from None


def _forget_present(tx: Connection, name: str) -> None:
    """A new monitor that is given this name must not start out silenced, or with the old one's figures."""
    silences.remove(tx, name)
    monitors.forget_sets(tx, name)
    monitors.update(tx, name, last_calls=None, served_models=None, retirements=None, retirements_checked_at=None)
    health.forget_cases(tx, name, list(health.of_cases(tx, name)))
    if asked := related_runs.find(tx, name):
        related_runs.remove(tx, asked)
