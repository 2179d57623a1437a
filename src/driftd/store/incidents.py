"""Incidents, from confirmation until recovery or acceptance."""

from typing import Any

from msgspec import Struct
from sqlalchemy import Column, Connection, Double, ForeignKey, Index, Table, Text, select, text

from driftd.findings import Finding, Kind
from driftd.store.columns import Id, Json, columns_of, first_record, metadata, records

incidents = Table(
    "incidents",
    metadata,
    Column("id", Id, primary_key=True),
    Column("monitor", Text, nullable=False, index=True),
    Column("subject", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("baseline_id", Id, ForeignKey("baselines.id"), nullable=False),
    Column("opened_at", Double, nullable=False),
    Column("changed_at", Double, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("acknowledged_at", Double),
    Column("acknowledged_by", Text),
    Column("closed_at", Double),
    Column("resolution", Text),
    Column("causes", Json(tuple[str, ...]), nullable=False),
    Column("findings", Json(tuple[Finding, ...]), nullable=False),
    Index("uq_incidents_open", "monitor", "subject", unique=True, sqlite_where=text("closed_at IS NULL")),
)


class Incident(Struct, frozen=True):
    id: int
    monitor: str
    subject: str  # model or judge
    kind: str  # a findings.Kind
    baseline_id: int
    opened_at: float
    changed_at: float  # when it opened or last got worse
    run_id: str  # the run that confirmed that
    acknowledged_at: float | None
    acknowledged_by: str | None
    closed_at: float | None
    resolution: str | None  # recovered or accepted
    causes: tuple[str, ...]
    findings: tuple[Finding, ...]


_RECORDS = select(*columns_of(incidents, Incident))


def subject_of(kind: str) -> str:
    return "judge" if kind == Kind.JUDGE else "model"


def add(tx: Connection, monitor: str, kind: str, now: float, **values: Any) -> Incident:
    row = {"monitor": monitor, "subject": subject_of(kind), "kind": kind, "opened_at": now, "changed_at": now, **values}
    return Incident(*tx.execute(incidents.insert().returning(*columns_of(incidents, Incident)), row).one())


def update(tx: Connection, incident_id: int, **values: Any) -> Incident:
    statement = incidents.update().where(incidents.c.id == incident_id).returning(*columns_of(incidents, Incident))
    return Incident(*tx.execute(statement, values).one())


def find(tx: Connection, incident_id: int) -> Incident | None:
    return first_record(tx, Incident, _RECORDS.where(incidents.c.id == incident_id))


def still_open(tx: Connection, monitor: str | None = None) -> list[Incident]:
    query = _RECORDS.where(incidents.c.closed_at.is_(None)).order_by(incidents.c.id)
    return records(tx, Incident, query if monitor is None else query.where(incidents.c.monitor == monitor))


def recent(tx: Connection, monitor: str | None, limit: int) -> list[Incident]:
    """Newest first."""
    query = _RECORDS.order_by(incidents.c.id.desc()).limit(limit)
    return records(tx, Incident, query if monitor is None else query.where(incidents.c.monitor == monitor))
