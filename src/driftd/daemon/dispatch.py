"""Handing a monitor's due work to a thread of this process."""

import threading
import time
from collections.abc import Collection
from typing import Protocol

import structlog

from driftd.daemon.attending import attend
from driftd.errors import UserError
from driftd.monitoring.call_loop import StoppingError
from driftd.monitoring.runtime import Runtime

log = structlog.get_logger(__name__)

_FIRST_PAUSE_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 900.0


class Dispatcher(Protocol):
    def wake(self, names: Collection[str]) -> None:
        """Have these monitors attended to soon. Asking twice does no harm."""

    def drain(self, seconds: float) -> bool:
        """Wait for work in hand, and say whether all of it ended."""


class Attendant:
    """Attends to monitors without ever raising. Work that fails waits longer each time, as each try is paid for."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._pauses: dict[str, tuple[float, float]] = {}  # monitor -> how long, and until when

    def __call__(self, name: str) -> None:
        pause, until = self._pauses.get(name, (0.0, 0.0))
        if time.monotonic() < until:
            return
        try:
            attend(self._runtime, name)
        except StoppingError:
            log.warning("work was interrupted by shutdown, and stays due", monitor=name)
        except Exception as error:
            pause = min(max(2 * pause, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            self._pauses[name] = (pause, time.monotonic() + pause)
            cause = {"problems": error.problems} if isinstance(error, UserError) else {"exc_info": True}
            log.error("work failed, and stays due", monitor=name, retry_in=pause, **cause)
        else:
            self._pauses.pop(name, None)


class ThreadDispatcher:
    """A thread for each monitor at work, so that one that hangs delays no other."""

    def __init__(self, runtime: Runtime) -> None:
        self._attend = Attendant(runtime)
        self._guard = threading.Lock()
        self._threads: dict[str, threading.Thread] = {}

    def wake(self, names: Collection[str]) -> None:
        with self._guard:
            for name in names:
                if name not in self._threads:
                    self._threads[name] = threading.Thread(target=self._work, args=[name], name=name, daemon=True)
                    self._threads[name].start()

    def drain(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        with self._guard:
            threads = list(self._threads.values())
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        return not any(thread.is_alive() for thread in threads)

    def _work(self, name: str) -> None:
        try:
            self._attend(name)
        finally:
            with self._guard:
                del self._threads[name]
