"""Procrastinate's tables. It ships them as SQL files, and leaves applying those to its user."""

from pathlib import Path

from procrastinate.schema import SchemaManager
from sqlalchemy import Connection, func, select, text

from driftd.store.database import Database
from driftd.store.locks import key_of

_MARK = "applied by driftd up to "
_FIND = text(
    "SELECT to_regclass('procrastinate_jobs') IS NOT NULL,"
    " obj_description(to_regclass('procrastinate_jobs'), 'pg_class')"
)


def ensure_queue(database: Database) -> None:
    """Create or upgrade the tables, all or nothing. Processes that start together take turns."""
    files = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    with database.write() as tx:
        tx.execute(select(func.pg_advisory_xact_lock(key_of("queue schema"))))
        exists, comment = tx.execute(_FIND).one()
        if not exists:
            _apply(tx, SchemaManager.get_schema(), files[-1].name)
        elif comment and comment.startswith(_MARK):  # or else another application's, which upgrades them itself
            pending = [file for file in files if file.name > comment.removeprefix(_MARK)]
            # A release's last step removes what older processes still call, so it waits for the next upgrade.
            while pending and "_post_" in pending[-1].name:
                pending.pop()
            for file in pending:
                _apply(tx, file.read_text("utf-8"), file.name)


def _apply(tx: Connection, script: str, reached: str) -> None:
    tx.exec_driver_sql(script.replace("%", "%%"))
    tx.exec_driver_sql(f"COMMENT ON TABLE procrastinate_jobs IS '{_MARK}{reached}'")
