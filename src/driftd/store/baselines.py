"""Baselines and their samples. Nothing removes one that has been in use."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    bindparam,
    func,
    select,
)

from driftd.answers import Sample
from driftd.results import Rates
from driftd.store.columns import Id, Json, columns_of, first_record, in_batches, metadata, records, upsert

baselines = Table(
    "baselines",
    metadata,
    Column("id", Id, primary_key=True),
    Column("monitor", Text, nullable=False, index=True),
    Column("pin_id", Id, ForeignKey("pins.id"), nullable=False),
    Column("plan", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("completed_at", Double),
    Column("profile_version", Integer),
    Column("rates", Json(dict[str, Rates])),
)

baseline_samples = Table(
    "baseline_samples",
    metadata,
    Column("id", Id, primary_key=True),
    Column("baseline_id", Id, ForeignKey("baselines.id", ondelete="CASCADE"), nullable=False),
    Column("case_id", Text, nullable=False),
    Column("graded", Boolean, nullable=False),
    Column("sample", Json(Sample), nullable=False),
    Index(None, "baseline_id", "case_id"),
)


class Tally(Struct, frozen=True):
    """Graded samples of one case."""

    samples: int
    passed: int
    mean_score: float | None = None
    metrics: dict[str, float] = {}


baseline_cases = Table(
    "baseline_cases",
    metadata,
    Column("baseline_id", Id, ForeignKey("baselines.id", ondelete="CASCADE"), primary_key=True),
    Column("case_id", Text, primary_key=True),
    Column("tally", Json(Tally), nullable=False),
    Column("profile", LargeBinary, nullable=False),
)


class BaselineRecord(Struct, frozen=True):
    id: int
    monitor: str
    pin_id: int
    plan: str  # an interrupted recording resumes only under the same plan
    started_at: float
    completed_at: float | None  # None while it is being recorded
    profile_version: int | None
    rates: dict[str, Rates] | None  # by set


_RECORDS = select(*columns_of(baselines, BaselineRecord))


def start(tx: Connection, monitor: str, pin_id: int, plan: str, now: float) -> BaselineRecord:
    row = {"monitor": monitor, "pin_id": pin_id, "plan": plan, "started_at": now}
    return get(tx, tx.execute(baselines.insert().returning(baselines.c.id), row).scalar_one())


def get(tx: Connection, baseline_id: int) -> BaselineRecord:
    return records(tx, BaselineRecord, _RECORDS.where(baselines.c.id == baseline_id))[0]


def unfinished(tx: Connection, monitor: str) -> BaselineRecord | None:
    query = _RECORDS.where(baselines.c.monitor == monitor, baselines.c.completed_at.is_(None))
    return first_record(tx, BaselineRecord, query)


def latest_of_pin(tx: Connection, pin_id: int) -> BaselineRecord | None:
    query = _RECORDS.where(baselines.c.pin_id == pin_id, baselines.c.completed_at.is_not(None))
    return first_record(tx, BaselineRecord, query.order_by(baselines.c.id.desc()).limit(1))


def newest_at(tx: Connection, monitor: str, at: float) -> BaselineRecord | None:
    query = _RECORDS.where(baselines.c.monitor == monitor, baselines.c.completed_at < at)
    return first_record(tx, BaselineRecord, query.order_by(baselines.c.id.desc()).limit(1))


def in_use(tx: Connection) -> dict[str, BaselineRecord]:
    query = _RECORDS.where(baselines.c.id.in_(select(metadata.tables["monitors"].c.baseline_id)))
    return {baseline.monitor: baseline for baseline in records(tx, BaselineRecord, query)}


def completed_by(tx: Connection, baseline_ids: Collection[int], at: float) -> set[int]:
    """Those of them that were whole by then."""
    query = select(baselines.c.id).where(baselines.c.completed_at <= at)
    return {each for batch in in_batches(baseline_ids) for each in tx.scalars(query.where(baselines.c.id.in_(batch)))}


def update(tx: Connection, baseline_id: int, **values: Any) -> None:
    tx.execute(baselines.update().where(baselines.c.id == baseline_id), values)


def discard_unfinished(tx: Connection, baseline_id: int) -> None:
    tx.execute(baselines.delete().where(baselines.c.id == baseline_id, baselines.c.completed_at.is_(None)))


def add_samples(tx: Connection, baseline_id: int, samples: Iterable[Sample]) -> None:
    rows = [
        {"baseline_id": baseline_id, "case_id": sample.case_id, "graded": sample.passed is not None, "sample": sample}
        for sample in samples
    ]
    if rows:
        tx.execute(baseline_samples.insert(), rows)


def copy_samples(tx: Connection, source_id: int, target_id: int, case_ids: Collection[str], *, graded: bool) -> None:
    """With `graded` false, the copies wait to be graded again."""
    column = baseline_samples.c
    for batch in in_batches(case_ids):
        rows: Any = select(
            bindparam("target", target_id, Id), column.case_id, bindparam("as_graded", graded), column.sample
        )
        rows = rows.where(column.baseline_id == source_id, column.case_id.in_(batch)).order_by(column.id)
        tx.execute(baseline_samples.insert().from_select(["baseline_id", "case_id", "graded", "sample"], rows))


def counts(tx: Connection, baseline_id: int, *, graded: bool) -> dict[str, int]:
    column = baseline_samples.c
    query = select(column.case_id, func.count()).where(column.baseline_id == baseline_id, column.graded == graded)
    return {case_id: count for case_id, count in tx.execute(query.group_by(column.case_id)).all()}  # noqa: C416


def ungraded(tx: Connection, baseline_id: int) -> dict[int, Sample]:
    column = baseline_samples.c
    query = select(column.id, column.sample).where(column.baseline_id == baseline_id, ~column.graded)
    return {row.id: row.sample for row in tx.execute(query.order_by(column.id))}


def graded(tx: Connection, baseline_id: int, case_ids: Collection[str]) -> dict[int, Sample]:
    """By row, for `store_grades`."""
    column = baseline_samples.c
    query = select(column.id, column.sample).where(column.baseline_id == baseline_id, column.graded)
    rows = (row for batch in in_batches(case_ids) for row in tx.execute(query.where(column.case_id.in_(batch))))
    return {row.id: row.sample for row in rows}


def store_grades(tx: Connection, graded: Mapping[int, Sample]) -> None:
    if graded:
        statement = baseline_samples.update().where(baseline_samples.c.id == bindparam("row"))
        tx.execute(statement, [{"row": row, "sample": sample, "graded": True} for row, sample in graded.items()])


def drop_samples(tx: Connection, rows: Collection[int]) -> None:
    for batch in in_batches(rows):
        tx.execute(baseline_samples.delete().where(baseline_samples.c.id.in_(batch)))


def drop_ungraded(tx: Connection, baseline_id: int) -> None:
    tx.execute(
        baseline_samples.delete().where(baseline_samples.c.baseline_id == baseline_id, ~baseline_samples.c.graded)
    )


def samples(
    tx: Connection, baseline_id: int, case_ids: Collection[str], *, ungraded_too: bool = False
) -> dict[str, list[Sample]]:
    """Oldest first."""
    column = baseline_samples.c
    query = select(column.sample).where(column.baseline_id == baseline_id).order_by(column.case_id, column.id)
    if not ungraded_too:
        query = query.where(column.graded)
    found: defaultdict[str, list[Sample]] = defaultdict(list)
    for batch in in_batches(case_ids):
        for sample in tx.scalars(query.where(column.case_id.in_(batch))).all():
            found[sample.case_id].append(sample)
    return dict(found)


def store_summaries(tx: Connection, baseline_id: int, summaries: Sequence[tuple[str, Tally, bytes]]) -> None:
    rows = [{"baseline_id": baseline_id, "case_id": c, "tally": t, "profile": p} for c, t, p in summaries]
    upsert(tx, baseline_cases, rows)


def profiles(tx: Connection, baseline_id: int) -> dict[str, bytes]:
    return _by_case(tx, baseline_id, "profile")


def tallies(tx: Connection, baseline_id: int) -> dict[str, Tally]:
    return _by_case(tx, baseline_id, "tally")


def _by_case(tx: Connection, baseline_id: int, name: str) -> dict[str, Any]:
    query = select(baseline_cases.c.case_id, baseline_cases.c[name]).where(baseline_cases.c.baseline_id == baseline_id)
    return dict(tx.execute(query).all())
