"""Doing whatever is due for a monitor. The store says what that is, so it is safe to ask at any time, from anywhere."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import cast

import structlog
from sqlalchemy import Connection

from driftd.config.models import Config
from driftd.config.schedule import DAY
from driftd.daemon.peers import NoPeers, Peers
from driftd.detection.contract import CaseSet
from driftd.errors import UserError
from driftd.findings import Status
from driftd.reports.causes import sentences
from driftd.reports.findings import summary
from driftd.results import RunResult
from driftd.runs import slots
from driftd.runs.baseline import record_baseline
from driftd.runs.calls.sampler import providers_of
from driftd.runs.consent import Decision
from driftd.runs.gate.automatic import gate_candidate
from driftd.runs.pinned import read_pinned
from driftd.runs.related.extra_runs import run_if_useful
from driftd.runs.run import NoCanaryError, run_monitor
from driftd.runs.runtime import Runtime
from driftd.runs.working.files import read_working
from driftd.store import monitors, related_runs, requests, runs
from driftd.store.database import StoreError
from driftd.store.locks import BusyError
from driftd.store.monitors import MonitorState, SetState
from driftd.store.related_runs import RelatedRun

log = structlog.get_logger(__name__)

_SOONEST_RETRY_SECONDS = 5.0
_LATEST_RETRY_SECONDS = 1800.0
_NO_PEERS = NoPeers()


def monitors_with_work(tx: Connection, config: Config, now: float) -> list[str]:
    """A run that is marked as running is looked into as well: if its lock is free, its process died."""
    states = monitors.all_states(tx)
    due = {*monitors.with_runs_due(tx, now), *runs.monitors_with_unfinished(tx), *requests.count_unfinished(tx)}
    due |= related_runs.waiting(tx)
    return [
        name
        for name in config.monitors
        if name in due
        or name not in states
        or _needs_baseline(config, states[name], now)
        or _needs_gate(config, states[name], now)
    ]


def run_due_work(runtime: Runtime, name: str, peers: Peers = _NO_PEERS) -> None:
    """Each task is done at most once a call, so that others get their turn at the monitor's lock."""
    if name not in runtime.config.monitors or name in runtime.on_hold:
        return
    try:
        with structlog.contextvars.bound_contextvars(monitor=name), runtime.exclusive(name):
            done: set[str] = set()
            while not runtime.stopping.is_set() and name not in peers.outdated(name):
                tasks = {task: do for task, do in _tasks(runtime, name).items() if task not in done}
                if not tasks:
                    break
                task, do = next(iter(tasks.items()))
                done.add(task)
                do()
    except BusyError:
        log.debug("monitor is busy", monitor=name)


def _tasks(runtime: Runtime, name: str) -> dict[str, Callable[[], None]]:
    """Most urgent first."""
    config, now = runtime.config, runtime.now()
    with runtime.database.read() as tx:
        state, sets = monitors.find(tx, name), monitors.sets_of(tx, name)
        asked = related_runs.find(tx, name)
    if state is None or name not in config.monitors:
        return {}
    if state.baseline_id is None:
        return {"baseline": partial(_first_baseline, runtime, state)} if _needs_baseline(config, state, now) else {}
    tasks: dict[str, Callable[[], None]] = {
        case_set: partial(_scheduled_run, runtime, name, cast(CaseSet, case_set), slot)
        for case_set, slot in sorted(_slots_due(sets, now).items())
    }
    if state.recheck_at is not None and state.recheck_at <= now:
        tasks["recheck"] = partial(_recheck, runtime, name, cast(CaseSet, state.recheck_set))
    if asked:
        tasks["related"] = partial(_related_run, runtime, asked)
    if _needs_gate(config, state, now):
        tasks["gate"] = partial(gate_candidate, runtime, name)
    if not 0 <= now - (state.retirements_checked_at or 0) < DAY:
        tasks["retirements"] = partial(_ask_retirements, runtime, state)
    return tasks


def _slots_due(sets: Mapping[str, SetState], now: float) -> dict[str, float]:
    return {name: state.next_due_at for name, state in sets.items() if state.next_due_at and state.next_due_at <= now}


def _may_retry(state: MonitorState, now: float) -> bool:
    # A time further off than any wait was set before the clock went back.
    return state.retry_at is None or not now < state.retry_at <= now + DAY


def _needs_baseline(config: Config, state: MonitorState, now: float) -> bool:
    return state.baseline_id is None and config.monitors[state.name].baseline.auto and _may_retry(state, now)


def _needs_gate(config: Config, state: MonitorState, now: float) -> bool:
    """A candidate that passed, but was held back by an incident or gated by hand, may still be due to be accepted."""
    if state.candidate is None or not _may_retry(state, now):
        return False
    gate, verdict = config.monitors[state.name].gate, state.candidate.gate_status
    return gate.auto if verdict is None else gate.auto_accept and verdict == Status.OK


def _first_baseline(runtime: Runtime, state: MonitorState) -> None:
    name = state.name
    log.warning("no baseline yet: recording the first one, so today's behaviour becomes the normal")
    try:
        decision = Decision("driftd", "First baseline, recorded by the daemon")
        result = record_baseline(runtime, name, read_working(runtime.config, name), decision)
        _log_result("baseline finished", result)
        if result.status == Status.OK:
            return
    except StoreError:
        raise
    except UserError as error:
        log.error("baseline failed", problems=error.problems)
    now = runtime.now()
    wait = min(max((now - state.first_seen_at) / 2, _SOONEST_RETRY_SECONDS), _LATEST_RETRY_SECONDS)
    with runtime.database.write() as tx:
        monitors.update(tx, name, retry_at=now + wait)


def _scheduled_run(runtime: Runtime, name: str, case_set: CaseSet, slot: float) -> None:
    if case_set not in runtime.config.monitor(name).schedule.by_set(name):
        return  # removed by a reload that the store has yet to hear of
    try:
        _log_result("run finished", run_monitor(runtime, name, case_set, "schedule", slot=slot))
    except NoCanaryError as error:
        log.error("run skipped", problems=error.problems)
        with runtime.database.write() as tx:
            monitors.lock(tx, name, runtime.now())
            if schedule := slots.schedule_in_force(tx, name, case_set):
                slots.serve_slot(tx, name, case_set, schedule, slot, runtime.now())


def _recheck(runtime: Runtime, name: str, case_set: CaseSet) -> None:
    _log_result("recheck finished", run_monitor(runtime, name, case_set, "recheck"))


def _related_run(runtime: Runtime, asked: RelatedRun) -> None:
    if result := run_if_useful(runtime, asked):
        _log_result("related run finished", result)


def _ask_retirements(runtime: Runtime, state: MonitorState) -> None:
    config = runtime.config
    with runtime.database.read() as tx:
        pin = read_pinned(tx, state.name).pin
    used = {"model": pin.target, "judge": pin.judge, "embeddings": pin.embeddings}
    dates = {}
    for role, provider in providers_of(pin, config, state.name).items():
        if (pinned := used[role]) and pinned.model:
            with suppress(UserError):  # a missing key is reported by the runs
                client = runtime.calls.client(provider, config.providers[provider])
                client.refresh()
                # A listing that fails today does not take back yesterday's date.
                date = runtime.calls.run(partial(client.retirement, pinned.model))
                if date := date or (state.retirements or {}).get(pinned.model):
                    dates[pinned.model] = date
    with runtime.database.write() as tx:
        monitors.update(tx, state.name, retirements=dates, retirements_checked_at=runtime.now())


def _log_result(event: str, result: RunResult) -> None:
    write = log.info if result.status == Status.OK else log.warning
    details = {
        "findings": [summary(finding) for finding in result.findings[:5]],
        "causes": sentences(result.causes),
        "incidents": result.incidents,
        "faults": {fault.kind.value: fault.example for fault in result.faults},
        "dismissed": result.dismissed,
    }
    counts = {name: getattr(result, name) for name in ("calls", "passed", "failed", "errors")}
    said = {name: value for name, value in details.items() if value}
    write(event, run=result.id, set=result.set, status=result.status.value, **counts, **said)
