"""Returns to an earlier pin."""

from msgspec import Struct, structs
from sqlalchemy import Column, Connection, Double, ForeignKey, Table, Text, select

from driftd.store.columns import Id, columns_of, metadata, records
from driftd.store.pins import pin_files, pins

rollbacks = Table(
    "rollbacks",
    metadata,
    Column("id", Id, primary_key=True),
    Column("monitor", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("from_pin_id", Id, ForeignKey("pins.id"), nullable=False),
    Column("to_pin_id", Id, ForeignKey("pins.id"), nullable=False),
    Column("author", Text, nullable=False),
    Column("reason", Text, nullable=False),
)


class Rollback(Struct, frozen=True):
    monitor: str
    at: float
    from_pin_id: int
    to_pin_id: int
    author: str
    reason: str


def add(tx: Connection, rollback: Rollback) -> None:
    tx.execute(rollbacks.insert(), structs.asdict(rollback))


def of_monitor(tx: Connection, monitor: str) -> list[Rollback]:
    """Oldest first."""
    query = select(*columns_of(rollbacks, Rollback)).where(rollbacks.c.monitor == monitor)
    return records(tx, Rollback, query.order_by(rollbacks.c.id))


def was_abandoned(tx: Connection, monitor: str, digest: str) -> bool:
    """Whether a person ever rolled back from a pin with this content."""
    left = select(pins.c.id).join(rollbacks, rollbacks.c.from_pin_id == pins.c.id)
    return tx.scalar(left.where(rollbacks.c.monitor == monitor, pins.c.digest == digest).limit(1)) is not None


def is_kept(tx: Connection, path: str, content: bytes) -> bool:
    """Whether a pin of any monitor holds this file, so that it can be had back."""
    query = select(pins.c.id).join(pin_files).where(pin_files.c.path == path, pin_files.c.content == content)
    return tx.scalar(query.where(pins.c.number.is_not(None)).limit(1)) is not None
