"""What runs have shown of each case, and of the models that answered."""

from collections.abc import Collection, Iterable

from msgspec import Struct, structs
from sqlalchemy import Column, Connection, Double, Index, Integer, Table, Text, select

from driftd.store.columns import Id, columns_of, in_batches, metadata, records, upsert

case_health = Table(
    "case_health",
    metadata,
    Column("monitor", Text, primary_key=True),
    Column("case_id", Text, primary_key=True),
    Column("last_passed_pin_id", Id),
    Column("error_streak", Integer, nullable=False),
    Index(None, "error_streak"),
)

sightings = Table(
    "sightings",
    metadata,
    Column("monitor", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("first_seen_at", Double, nullable=False),
    Column("last_seen_at", Double, nullable=False),
)


class CaseHealth(Struct, frozen=True):
    monitor: str
    case_id: str
    last_passed_pin_id: int | None
    error_streak: int  # runs in a row in which it erred, outages aside


class Sighting(Struct, frozen=True):
    model: str
    fingerprint: str
    first_seen_at: float
    last_seen_at: float


_CASES = select(*columns_of(case_health, CaseHealth))


def of_cases(tx: Connection, monitor: str) -> dict[str, CaseHealth]:
    return {case.case_id: case for case in records(tx, CaseHealth, _CASES.where(case_health.c.monitor == monitor))}


def erring(tx: Connection, streak: int) -> list[CaseHealth]:
    """Every monitor's cases that erred in at least this many runs in a row."""
    return records(tx, CaseHealth, _CASES.where(case_health.c.error_streak >= streak))


def store_cases(tx: Connection, changed: Iterable[CaseHealth]) -> None:
    upsert(tx, case_health, [structs.asdict(case) for case in changed])


def forget_cases(tx: Connection, monitor: str, case_ids: Collection[str]) -> None:
    for batch in in_batches(case_ids):
        tx.execute(case_health.delete().where(case_health.c.monitor == monitor, case_health.c.case_id.in_(batch)))


def sightings_of(tx: Connection, monitor: str, models: Collection[str] | None = None) -> list[Sighting]:
    """Oldest first."""
    query = select(*columns_of(sightings, Sighting)).where(sightings.c.monitor == monitor)
    if models is not None:
        query = query.where(sightings.c.model.in_(models))
    return records(tx, Sighting, query.order_by(sightings.c.first_seen_at))


def store_sightings(tx: Connection, monitor: str, seen: Iterable[tuple[str, str]], now: float) -> None:
    rows = [
        {"monitor": monitor, "model": model, "fingerprint": fingerprint, "first_seen_at": now, "last_seen_at": now}
        for model, fingerprint in seen
    ]
    upsert(tx, sightings, rows, keep="first_seen_at")


def keep_latest_sightings(tx: Connection, monitor: str, count: int) -> None:
    mine = sightings.c.monitor == monitor
    newest_first = select(sightings.c.last_seen_at).where(mine).order_by(sightings.c.last_seen_at.desc())
    tx.execute(
        sightings.delete().where(mine, sightings.c.last_seen_at < newest_first.offset(count).limit(1).scalar_subquery())
    )
