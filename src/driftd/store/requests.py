"""What the log says of work that was asked for over HTTP, under the id that its run will have."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from driftd.store.columns import columns_of, first_record, in_batches
from driftd.store.events import Event, events

FAILED = "request.failed"
_RECORDS = select(*columns_of(events, Event))


def requested(tx: Connection, monitors: Collection[str], run_id: str) -> Event | None:
    """An id starts with the second of its request, which is what finds it in the index."""
    try:
        second = int(run_id[:8], 16)
    except ValueError:
        return None
    query = _RECORDS.where(
        events.c.at.between(second, second + 1), events.c.run_id == run_id, events.c.type.endswith(".requested")
    )
    found = (first_record(tx, Event, query.where(events.c.monitor.in_(batch))) for batch in in_batches(monitors))
    return next(filter(None, found), None)


def failure(tx: Connection, request: Event) -> Event | None:
    mine = (events.c.monitor == request.monitor, events.c.at >= request.at, events.c.run_id == request.run_id)
    return first_record(tx, Event, _RECORDS.where(*mine, events.c.type == FAILED).limit(1))
