"""What all work on monitors shares within a process."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from sqlalchemy import Connection

from driftd.config.models import Config
from driftd.errors import UserError
from driftd.runs.calls.bills import Bills
from driftd.runs.calls.loop import CallLoop
from driftd.store import monitors, runs
from driftd.store.database import Database, StoreError
from driftd.store.locks import Locks
from driftd.store.monitors import SupersededError

# Called with what is being done, how many samples are in, and how many are wanted.
Progress = Callable[[str, int, int], None]


def no_progress(activity: str, done: int, total: int) -> None:
    """For callers with nobody watching."""


def _log(line: str) -> None:
    import structlog  # only the daemon needs it

    structlog.get_logger(__name__).info(line)


def lock_of(monitor: str) -> str:
    return f"monitor:{monitor}"


class Runtime:
    def __init__(self, config: Config, clock: Callable[[], float] = time.time, *, create: bool = True) -> None:
        self.config = config  # replaced as a whole on reload, so work reads it once, at its start
        self.now = clock
        self.database = Database(config.database_url.get_secret_value(), create=create)
        self.locks = Locks(self.database)
        self.calls = CallLoop(self.database)
        self.bills = Bills()
        self.announce: Callable[[str], object] = _log  # what is about to be spent
        self.stopping = threading.Event()  # set: finish what is in hand, and start nothing
        self.on_hold: dict[str, str] = {}  # why a monitor must not be worked on: its record may be under an old name

    @contextmanager
    def exclusive(self, name: str, wait: float = 0.0) -> Iterator[None]:
        """Be the only one, in any process, to work on a monitor. Raises BusyError after `wait` seconds."""
        if reason := self.on_hold.get(name):
            raise UserError(reason)
        with self.locks.hold(lock_of(name), wait):
            with self.database.write() as tx:
                monitors.lock(tx, name, self.now())
                self._tidy(tx, name)
            try:
                yield
            except BaseException:
                with suppress(StoreError), self.database.write() as tx:  # or else the next holder tidies up
                    self._tidy(tx, name)
                raise

    def check_turn(self, name: str) -> None:
        """Work that can no longer be stored must stop buying answers."""
        if self.locks.was_lost(lock_of(name)):
            raise SupersededError(f"{name}: another process took over while this one was cut off from the database")

    def finish(self, name: str, run_id: str, store: Callable[[Connection], None]) -> None:
        """Store a run's outcome once, though the database fails for a while, or commits and then cannot say so."""

        def store_once(tx: Connection) -> None:
            monitors.lock(tx, name, self.now())
            if not runs.is_finished(tx, run_id):
                store(tx)

        self.database.write_with_retry(store_once)

    def _tidy(self, tx: Connection, name: str) -> None:
        self.bills.of(name).store(tx, self.now())
        if not self.locks.was_lost(lock_of(name)):
            runs.interrupt_unfinished(tx, name)

    def close(self) -> None:
        self.calls.close()
        self.locks.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
