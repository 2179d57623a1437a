"""Waiting, in the main thread, for the signals that steer a process."""

import signal
from collections.abc import Callable
from queue import SimpleQueue


class Signals:
    """Create it before starting up, so that a signal sent meanwhile waits rather than kills."""

    def __init__(self) -> None:
        self._received: SimpleQueue[int] = SimpleQueue()
        for name in ("SIGTERM", "SIGINT", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda number, _: self._received.put(number))

    def wait_for_stop(self, on_hangup: Callable[[], None]) -> None:
        while self._received.get() not in (signal.SIGTERM, signal.SIGINT):
            on_hangup()
