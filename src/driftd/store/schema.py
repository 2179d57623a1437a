"""Every table, for what must treat them all alike."""

from sqlalchemy import Index, text

from driftd.store import (  # noqa: F401  (each defines tables)
    baselines,
    counters,
    events,
    health,
    incidents,
    monitors,
    outbox,
    pages,
    permits,
    pins,
    replicas,
    reviews,
    rollbacks,
    runs,
)
from driftd.store.columns import metadata

__all__ = ["metadata"]

# Not beside its table, since an option for PostgreSQL loads that dialect, and every command would wait for it.
_OPEN = text("closed_at IS NULL")
_column = incidents.incidents.c
Index("uq_incidents_open", _column.monitor, _column.subject, unique=True, sqlite_where=_OPEN, postgresql_where=_OPEN)
