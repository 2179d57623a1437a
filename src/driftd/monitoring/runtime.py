"""What all work on monitors shares within a process."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from driftd.config.models import Config
from driftd.monitoring.call_loop import CallLoop
from driftd.store import monitors, runs
from driftd.store.database import Database
from driftd.store.locks import Locks

# Called with what is being done, how many samples are in, and how many are wanted.
Progress = Callable[[str, int, int], None]


def no_progress(activity: str, done: int, total: int) -> None:
    """For callers with nobody watching."""


class Runtime:
    def __init__(self, config: Config, clock: Callable[[], float] = time.time) -> None:
        self.config = config  # replaced as a whole on reload, so work reads it once, at its start
        self.now = clock
        self.database = Database(config.database_url.get_secret_value())
        self.locks = Locks(self.database)
        self.calls = CallLoop()
        self.stopping = threading.Event()  # set: finish what is in hand, and start nothing

    @contextmanager
    def exclusive(self, name: str, wait: float = 0.0) -> Iterator[None]:
        """Be the only one, in any process, to work on a monitor. Raises BusyError after `wait` seconds."""
        with self.locks.hold(f"monitor:{name}", wait):
            with self.database.write() as tx:
                monitors.ensure(tx, name, self.now())
                runs.interrupt_unfinished(tx, name)
            try:
                yield
            except BaseException:
                with self.database.write() as tx:
                    runs.interrupt_unfinished(tx, name)
                raise

    def close(self) -> None:
        self.calls.close()
        self.locks.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
