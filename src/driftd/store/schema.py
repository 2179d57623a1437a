"""Every table, for what must treat them all alike."""

from driftd.store import (  # noqa: F401  (each defines tables)
    baselines,
    counters,
    events,
    health,
    incidents,
    monitors,
    outbox,
    pages,
    pins,
    reviews,
    rollbacks,
    runs,
)
from driftd.store.columns import metadata

__all__ = ["metadata"]
