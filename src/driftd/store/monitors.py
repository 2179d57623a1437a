"""Each monitor's present state, and that of its canary and full sets."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct
from sqlalchemy import (
    Column,
    Connection,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    exists,
    select,
    union,
)

from driftd.errors import UserError
from driftd.findings import Kind
from driftd.results import FaultCount, Rates
from driftd.store.columns import Id, Json, columns_of, first_record, metadata, records, upsert
from driftd.store.findings import findings


class Candidate(Struct, frozen=True):
    """Working files that differ from the pin."""

    digest: str
    since: float
    gate_run_id: str | None = None
    gate_status: str | None = None
    dropped: int = 0  # cases, like the next
    loosened: int = 0


class LastCalls(Struct, frozen=True):
    """How the latest run or baseline fared with its providers."""

    at: float
    attempts: int
    inconclusive: bool
    faults: tuple[FaultCount, ...]
    latency_p50: float | None
    latency_p95: float | None
    cost: float | None


monitors = Table(
    "monitors",
    metadata,
    Column("name", Text, primary_key=True),
    Column("first_seen_at", Double, nullable=False),
    Column("revision", Integer, nullable=False, default=0),
    Column("pin_id", Id, ForeignKey("pins.id")),
    Column("baseline_id", Id, ForeignKey("baselines.id")),
    Column("source_digest", Text),
    Column("status", Text),
    Column("retry_at", Double),
    Column("candidate", Json(Candidate)),
    Column("last_calls", Json(LastCalls)),
    Column("served_models", Json(tuple[str, ...])),
    Column("connections", Json(dict[str, str])),
    Column("retirements", Json(dict[str, float])),
    Column("retirements_checked_at", Double),
)

# Apart from `monitors`, since it is large and changes with every run.
memories = Table(
    "memories",
    metadata,
    Column("monitor", Text, primary_key=True),
    Column("memory", LargeBinary, nullable=False),
)

case_sets = Table(
    "case_sets",
    metadata,
    Column("monitor", Text, primary_key=True),
    Column("case_set", Text, primary_key=True),
    Column("schedule", Text),
    Column("next_due_at", Double),
    Column("verdict_deadline", Double),
    Column("last_verdict_at", Double),
    Column("last_verdict_run_id", Text),
    Column("rates", Json(Rates)),
    Column("drift_score", Double),
)


class MonitorState(Struct, frozen=True):
    name: str
    first_seen_at: float
    revision: int
    pin_id: int | None
    baseline_id: int | None
    source_digest: str | None  # of working files known to equal the pin
    status: str | None  # of the latest run
    suspicious: bool  # a finding waits
    recheck_at: float | None  # the soonest that one needs a run
    recheck_set: str | None
    retry_at: float | None  # when the daemon may again try a first baseline or a gate that got no answers
    candidate: Candidate | None
    last_calls: LastCalls | None
    served_models: tuple[str, ...] | None  # in the latest run that got answers
    connections: dict[str, str] | None
    retirements: dict[str, float] | None  # by model
    retirements_checked_at: float | None


class SetState(Struct, frozen=True):
    monitor: str
    case_set: str
    schedule: str | None  # None: runs only on request
    next_due_at: float | None
    verdict_deadline: float | None  # past this, the set is stale
    last_verdict_at: float | None
    last_verdict_run_id: str | None
    rates: Rates | None  # of the last verdict
    drift_score: float | None


class SupersededError(UserError):
    """Another process changed the monitor while this one worked, after a database restart had dropped its lock."""


_WAITING = (findings.c.monitor == monitors.c.name, findings.c.ended_at.is_(None), findings.c.state == "waiting")
_SOONEST = select().where(*_WAITING, findings.c.recheck_at.is_not(None)).order_by(findings.c.recheck_at).limit(1)
states = select(
    monitors,
    exists().where(*_WAITING, findings.c.kind != Kind.ERRORS.value).label("suspicious"),
    *(_SOONEST.add_columns(findings.c[name]).scalar_subquery().label(name) for name in ("recheck_at", "recheck_set")),
).subquery()
_STATES = select(*columns_of(states, MonitorState))
_SETS = select(*columns_of(case_sets, SetState))


def find(tx: Connection, name: str) -> MonitorState | None:
    return first_record(tx, MonitorState, _STATES.where(states.c.name == name))


def get(tx: Connection, name: str) -> MonitorState:
    return records(tx, MonitorState, _STATES.where(states.c.name == name))[0]


def lock(tx: Connection, name: str, now: float) -> None:
    """Wait for other transactions that change the monitor, and keep later ones waiting until this one ends.

    Its row is created if need be. Lock before reading what a change rests on, and before writing anything else.
    Lock several monitors in the order of their names.
    """
    while tx.scalar(select(monitors.c.name).where(monitors.c.name == name).with_for_update()) is None:
        upsert(tx, monitors, [{"name": name, "first_seen_at": now}], keep="first_seen_at")


def all_states(tx: Connection) -> dict[str, MonitorState]:
    return {state.name: state for state in records(tx, MonitorState, _STATES)}


def update(tx: Connection, name: str, **values: Any) -> None:
    tx.execute(monitors.update().where(monitors.c.name == name), values)


def advance(tx: Connection, seen: MonitorState, **values: Any) -> None:
    """Store the outcome of work that began from `seen`, unless other work has finished since."""
    unchanged = (monitors.c.name == seen.name) & (monitors.c.revision == seen.revision)
    if not tx.execute(monitors.update().where(unchanged), {"revision": seen.revision + 1, **values}).rowcount:
        raise SupersededError(f"{seen.name}: another process finished work on this monitor first; try again")


def memory(tx: Connection, name: str) -> bytes:
    return tx.scalar(select(memories.c.memory).where(memories.c.monitor == name)) or b""


def remember(tx: Connection, name: str, memory: bytes) -> None:
    upsert(tx, memories, [{"monitor": name, "memory": memory}])


def sets_of(tx: Connection, name: str) -> dict[str, SetState]:
    return {state.case_set: state for state in records(tx, SetState, _SETS.where(case_sets.c.monitor == name))}


def all_sets(tx: Connection) -> list[SetState]:
    return records(tx, SetState, _SETS.order_by(case_sets.c.monitor, case_sets.c.case_set))


def update_set(tx: Connection, name: str, case_set: str, **values: Any) -> None:
    upsert(tx, case_sets, [{"monitor": name, "case_set": case_set, **values}])


def forget_sets(tx: Connection, name: str) -> None:
    tx.execute(case_sets.delete().where(case_sets.c.monitor == name))


def with_runs_due(tx: Connection, now: float) -> Collection[str]:
    scheduled = select(case_sets.c.monitor).where(case_sets.c.next_due_at <= now)
    due = union(scheduled, select(findings.c.monitor).where(findings.c.recheck_at <= now))
    return set(tx.scalars(select(monitors.c.name).where(monitors.c.name.in_(due), monitors.c.baseline_id.is_not(None))))


def baseline_ids(tx: Connection) -> dict[str, int | None]:
    rows = tx.execute(select(monitors.c.name, monitors.c.baseline_id))
    return {row.name: row.baseline_id for row in rows if row.baseline_id}
