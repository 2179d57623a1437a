"""Asking a daemon for work on a monitor, from the API, a page or another monitor's run.

To add an action, define its data here, add it to `Action`, and give it a case in `daemon.requests.perform`.
"""

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from driftd.detection.contract import CaseSet
from driftd.errors import UserError
from driftd.runs.consent import Decision
from driftd.runs.gate.request import GateRequest
from driftd.store import events, monitors, requests, runs
from driftd.store.events import Event
from driftd.store.requests import Request

MOST_PER_MONITOR = 32
MOST_IN_ALL = 1024


class Run(Struct, frozen=True, tag="run"):
    case_set: CaseSet = "full"


class Baseline(Struct, frozen=True, tag="baseline"):
    decision: Decision


class Accept(Struct, frozen=True, tag="accept"):
    decision: Decision
    seal: str | None = None  # of the page that showed what would be accepted


class Gate(Struct, frozen=True, tag="gate"):
    request: GateRequest
    files: str | None = None  # as in a Decision


Action = Run | Baseline | Accept | Gate


class QueueFullError(UserError):
    """Too many requests are waiting."""


def queue_lock_of(monitor: str) -> str:
    """Held by the process that is working through the monitor's requests."""
    return f"requests:{monitor}"


def is_known(tx: Connection, run_id: str) -> bool:
    """The request is read first, since it goes only after its run has come."""
    return bool(requests.find(tx, run_id) or runs.find(tx, run_id))


def request(
    tx: Connection,
    monitor: str,
    action: Action,
    actor: str | None,
    note: str,
    now: float,
    *,
    join: bool = False,
    run_id: str | None = None,
) -> str:
    """Queue the action, and return its run's id. With `join`, an equal request that is unfinished serves instead.

    A caller that chooses the `run_id` can ask again at any time, and the work is still done once.
    """
    # Through JSON, so that it equals what is read back.
    data = msgspec.json.decode(msgspec.json.encode(action))
    monitors.lock(tx, monitor, now)  # or two clicks at once would both find nothing to join
    if run_id and is_known(tx, run_id):
        return run_id
    if join and (same := [each for each in requests.unfinished(tx, monitor) if each.action == data]):
        return same[0].run_id
    waiting = requests.count_unfinished(tx)
    if waiting.get(monitor, 0) >= MOST_PER_MONITOR or sum(waiting.values()) >= MOST_IN_ALL:
        raise QueueFullError(
            f"too many requests are waiting: at most {MOST_PER_MONITOR} a monitor, {MOST_IN_ALL} in all"
        )
    run_id = run_id or runs.new_id(now)
    requests.add(tx, Request(run_id, monitor, now, data))
    events.add(tx, Event(monitor, now, f"{data['type']}.requested", note, actor, run_id))
    return run_id
