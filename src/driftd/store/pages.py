"""The alerts that are open on each paging service, and the incidents that each stands for."""

from collections.abc import Iterable

from msgspec import Struct, structs
from sqlalchemy import Column, ColumnElement, Connection, Double, Table, Text, select

from driftd.store.columns import Id, columns_of, metadata, records

pages = Table(
    "pages",
    metadata,
    Column("message_id", Text, primary_key=True),
    Column("receiver", Text, nullable=False),
    Column("identity", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("incident_id", Id, nullable=False),
    Column("cause", Text, nullable=False),
    Column("began_at", Double, nullable=False),
)


class Page(Struct, frozen=True):
    """One notification's part in an alert."""

    message_id: str
    key: str  # the alert's, on the service
    incident_id: int
    cause: str  # the kind of incident and the provider
    began_at: float  # the alert's

    @property
    def kind(self) -> str:
        return self.cause.partition(" ")[0]


def still_open(tx: Connection, receiver: str, identity: str) -> list[Page]:
    query = select(*columns_of(pages, Page)).where(_of(receiver, identity))
    return records(tx, Page, query.order_by(pages.c.began_at))


def add(tx: Connection, receiver: str, identity: str, page: Page) -> None:
    tx.execute(pages.insert(), {"receiver": receiver, "identity": identity, **structs.asdict(page)})


def remove(tx: Connection, receiver: str, identity: str, parts: Iterable[Page]) -> None:
    tx.execute(pages.delete().where(_of(receiver, identity), pages.c.message_id.in_([p.message_id for p in parts])))


def _of(receiver: str, identity: str) -> ColumnElement[bool]:
    """Either suffices, so that an alert is still resolved after its receiver got a new name or a new URL."""
    return (pages.c.receiver == receiver) | (pages.c.identity == identity)
