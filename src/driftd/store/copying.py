"""Copying every table from one database to another, of either kind."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Table, Text, column, func, select, table, text

from driftd.errors import UserError
from driftd.store.columns import Json
from driftd.store.database import Database, StoreError
from driftd.store.schema import metadata

_ROWS_AT_ONCE = 1000
# A row of these holds a whole suite, so fewer are held in memory.
_WIDE_ROWS_AT_ONCE = {"pin_contents": 1, "pin_files": 1, "memories": 10, "run_results": 50, "outbox": 50}


def row_counts(tx: Connection) -> dict[str, int]:
    return {each.name: tx.scalar(select(func.count()).select_from(each)) or 0 for each in metadata.sorted_tables}


def copy_all(source: Database, target: Database, progress: Callable[[str, int, int], None]) -> dict[str, int]:
    """Copy one consistent view into an empty database, whole or not at all. Return each table's rows."""
    with source.read() as reading, target.write() as writing:
        if not target.is_sqlite:
            writing.execute(text(f"LOCK TABLE {', '.join(metadata.tables)} IN EXCLUSIVE MODE"))
        if any(writing.execute(select(1).select_from(each).limit(1)).first() for each in metadata.sorted_tables):
            raise UserError(f"database {target.name}: already holds a history; name a new, empty database")
        expected = row_counts(reading)
        done = 0
        for each in metadata.sorted_tables:
            raw = _undecoded(each)
            size = _WIDE_ROWS_AT_ONCE.get(each.name, _ROWS_AT_ONCE)
            with source.explaining_errors():
                for rows in reading.execute(select(raw).execution_options(yield_per=size)).mappings().partitions():
                    with target.explaining_errors():
                        writing.execute(raw.insert(), [dict(row) for row in rows])
                    done += len(rows)
                    progress("Copying rows", done, sum(expected.values()))
            if not target.is_sqlite and (key := each.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(each.name, key.name)
                writing.execute(select(func.setval(sequence, func.coalesce(func.max(key), 0) + 1, False)))
        if wrong := [name for name, count in row_counts(writing).items() if count != expected[name]]:
            raise StoreError(f"database {target.name}: rows went missing from {', '.join(wrong)}; nothing was copied")
        if not target.is_sqlite:
            writing.execute(text(f"ANALYZE {', '.join(metadata.tables)}"))
    return expected


def _undecoded(stored: Table) -> Any:
    """The same table, with its JSON left as text."""
    return table(stored.name, *(column(c.name, Text if isinstance(c.type, Json) else c.type) for c in stored.columns))
