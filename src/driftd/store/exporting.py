"""Walking through long stretches of the record, a short transaction at a time."""

from collections.abc import Iterator

from msgspec import Struct
from sqlalchemy import tuple_

from driftd.store.columns import records
from driftd.store.database import Database
from driftd.store.runs import RECORDS, RunRecord, runs

_PAGE = 500


class Selection(Struct, frozen=True):
    monitor: str | None = None
    run_id: str | None = None
    since: float | None = None
    until: float | None = None


def selected_runs(database: Database, selection: Selection) -> Iterator[RunRecord]:
    """Oldest first."""
    query = RECORDS.order_by(runs.c.started_at, runs.c.id).limit(_PAGE)
    if selection.monitor is not None:
        query = query.where(runs.c.monitor == selection.monitor)
    if selection.run_id is not None:
        query = query.where(runs.c.id == selection.run_id)
    if selection.until is not None:
        query = query.where(runs.c.started_at < selection.until)
    page = query if selection.since is None else query.where(runs.c.started_at >= selection.since)
    while True:
        with database.read() as tx:
            found = records(tx, RunRecord, page)
        yield from found
        if len(found) < _PAGE:
            return
        last = found[-1]
        later = tuple_(runs.c.started_at, runs.c.id) > (last.started_at, last.id)
        page = query.where(runs.c.started_at >= last.started_at, later)
