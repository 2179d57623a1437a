"""Waiting, in the main thread, for the signals that steer a process."""

import faulthandler
import signal
from collections.abc import Callable
from queue import Empty, SimpleQueue

_LONGEST_SHUTDOWN_SECONDS = 30


class Signals:
    """Create it before starting up, so that a signal sent meanwhile waits rather than kills."""

    def __init__(self) -> None:
        self._received: SimpleQueue[int] = SimpleQueue()
        for name in ("SIGTERM", "SIGINT", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda number, _: self._received.put(number))

    def wait_for_stop(self, on_hangup: Callable[[], None]) -> None:
        while (number := self._next()) not in (signal.SIGTERM, signal.SIGINT):
            if number is not None:
                on_hangup()
        # A process that is stuck half stopped would keep its locks, and so its successor, waiting.
        faulthandler.dump_traceback_later(_LONGEST_SHUTDOWN_SECONDS, exit=True)

    def _next(self) -> int | None:
        """A signal that the kernel hands to another thread is handled only once this one wakes by itself."""
        try:
            return self._received.get(timeout=0.2)
        except Empty:
            return None
