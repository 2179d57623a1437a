"""Locks that hold across processes and end with their holder, however it dies."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from driftd.store.database import Database, StoreError
from driftd.store.migrating import lock_folder

_POLL_SECONDS = 0.05


class BusyError(Exception):
    """Someone else holds the lock."""


class Locks:
    """File locks beside a SQLite database; advisory locks, all on one connection, in PostgreSQL.

    PostgreSQL drops its locks when it restarts, so work is also fenced when it is stored: see `monitors.advance`.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._guard = threading.Lock()
        self._held: dict[str, BaseFileLock | None] = {}
        self._session: Connection | None = None

    @contextmanager
    def hold(self, name: str, wait: float = 0.0) -> Iterator[None]:
        """Raise BusyError if the lock is not free within `wait` seconds."""
        deadline = time.monotonic() + wait
        while not self._take(name):
            if time.monotonic() >= deadline:
                raise BusyError(name)
            time.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            self._release(name)

    def close(self) -> None:
        with self._guard:
            self._drop_session()

    def _take(self, name: str) -> bool:
        with self._guard:
            if name in self._held:
                return False
            file = None
            if self._database.is_sqlite:
                file = FileLock(lock_folder(self._database) / _digest(name).hex(), thread_local=False)
                try:
                    file.acquire(blocking=False)
                except Timeout:
                    return False
                except OSError as error:
                    raise StoreError(f"{lock_folder(self._database)}: cannot take a lock: {error.strerror}") from None
            elif not self._ask_postgres("pg_try_advisory_lock", name):
                return False
            self._held[name] = file
            return True

    def _release(self, name: str) -> None:
        with self._guard:
            if file := self._held.pop(name):
                file.release()
            else:
                with suppress(StoreError):  # the lock went with the connection
                    self._ask_postgres("pg_advisory_unlock", name)

    def _ask_postgres(self, function: str, name: str) -> bool:
        query = select(getattr(func, function)(int.from_bytes(_digest(name), signed=True)))
        if self._session is not None:
            try:
                return bool(self._session.scalar(query))
            except DBAPIError:
                self._drop_session()
        with self._database.explaining_errors():
            self._session = self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            return bool(self._session.scalar(query))

    def _drop_session(self) -> None:
        if self._session is not None:
            self._session.invalidate()
            self._session.close()
            self._session = None


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()[:8]
