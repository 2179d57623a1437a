"""What the tables are made of."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from operator import itemgetter
from typing import Any, TypeVar

import msgspec
from sqlalchemy import (
    BigInteger,
    Connection,
    Dialect,
    Double,
    Executable,
    FromClause,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    cast,
    extract,
    func,
)

T = TypeVar("T")

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite numbers rows by itself only in a column declared INTEGER.
Id = BigInteger().with_variant(Integer, "sqlite")
_KEYS_PER_QUERY = 500
# PostgreSQL's time in seconds since the epoch: the one clock that all processes share.
SERVER_TIME = cast(extract("epoch", func.clock_timestamp()), Double)


class Json(TypeDecorator[Any]):
    """A typed value, stored as JSON text."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._decoder = msgspec.json.Decoder(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self._decoder.decode(value)


def columns_of(table: FromClause, record: type[msgspec.Struct]) -> list[Any]:
    """The columns that fill `record`, in the order of its fields."""
    return [table.c[name] for name in record.__struct_fields__]


def records(tx: Connection, record: type[T], query: Executable) -> list[T]:
    return [record(*row) for row in tx.execute(query).all()]


def first_record(tx: Connection, record: type[T], query: Executable) -> T | None:
    row = tx.execute(query).first()
    return None if row is None else record(*row)


def upsert(tx: Connection, table: Table, rows: Sequence[dict[str, Any]], *, add: bool = False, keep: str = "") -> None:
    """Insert rows. Where a key exists, replace the other values, except `keep`; or `add` to them."""
    if not rows:
        return
    keys = table.primary_key.columns.keys()
    changing = tuple(name for name in rows[0] if name not in keys and name != keep)
    # Transactions that touch rows in one order cannot deadlock.
    ordered = sorted(rows, key=itemgetter(*keys))
    tx.execute(_upsert_statement(tx.dialect.name, table, changing, add), ordered)


@functools.cache  # building one takes longer than running it
def _upsert_statement(dialect: str, table: Table, changing: tuple[str, ...], add: bool) -> Executable:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    changes = {name: table.c[name] + insert.excluded[name] if add else insert.excluded[name] for name in changing}
    on_conflict = (
        functools.partial(insert.on_conflict_do_update, set_=changes) if changes else insert.on_conflict_do_nothing
    )
    statement: Executable = on_conflict(index_elements=table.primary_key.columns)
    return statement


def in_batches(keys: Iterable[T], size: int = _KEYS_PER_QUERY) -> Iterator[list[T]]:
    """Lists short enough for an IN clause."""
    listed = list(keys)
    for start in range(0, len(listed), size):
        yield listed[start : start + size]
