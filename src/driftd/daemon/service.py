"""The daemon's life: start, serve, and drain."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import structlog
import uvicorn

from driftd.config.models import Config
from driftd.daemon.attending import monitors_with_work
from driftd.daemon.dispatch import Dispatcher, ThreadDispatcher
from driftd.daemon.reloading import Reloader
from driftd.daemon.scheduling import Clock, survive
from driftd.errors import UserError
from driftd.liveness import DaemonHealth
from driftd.monitoring import timetable
from driftd.monitoring.runtime import Runtime
from driftd.notify.delivery import Courier
from driftd.notify.heartbeat import beat
from driftd.store.locks import BusyError
from driftd.upkeep.retention import prune
from driftd.web.app import create_app

log = structlog.get_logger(__name__)

_POLL_SECONDS = 1.0
_PRUNE_SECONDS = 3600.0
# Together within the 10 seconds that container runtimes allow by default.
_DRAIN_SECONDS = 5.0
_ABORT_SECONDS = 2.0


class Daemon:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.health = DaemonHealth()
        self.address = runtime.config.address  # with port 0, the real one once it is running
        self._reloader = Reloader(runtime, self.health)
        self._dispatcher: Dispatcher = ThreadDispatcher(runtime)
        self._clock = Clock(self._dispatcher.wake)
        self._followed: Config | None = None
        self._turn = threading.Lock()

    @contextmanager
    def running(self) -> Iterator[None]:
        runtime = self.runtime
        with ExitStack() as stack:
            if runtime.database.is_sqlite:
                self._be_the_only_daemon(stack)
            listener = stack.enter_context(_listen(runtime.config))
            self.address = listener.getsockname()[:2]
            self._reloader.start()
            courier = Courier(runtime)
            stack.callback(courier.close)
            self._sweep()
            stack.enter_context(self._serving(listener))
            stack.callback(self._stop_work)
            self._clock.start()
            self._every("sweep", lambda: _POLL_SECONDS, self._sweep)
            self._every("reload", lambda: _POLL_SECONDS, self._reloader.poll)
            self._every("notify", lambda: _POLL_SECONDS, courier.deliver_due)
            self._every("retention", lambda: _PRUNE_SECONDS, lambda: prune(runtime), first=60.0)
            self._every("heartbeat", self._heartbeat_interval, lambda: beat(runtime), first=0)
            self.health.ready = True
            log.info("serving", host=self.address[0], port=self.address[1], monitors=len(runtime.config.monitors))
            yield
        log.info("stopped")

    def reload(self) -> None:
        survive("reload", self._reloader.reload)
        survive("sweep", self._sweep)

    def _sweep(self) -> None:
        """Wakes what the clock does not know of: rechecks, edits, and slots missed in a run, downtime or a jump."""
        with self._turn:
            config, now = self.runtime.config, self.runtime.now()
            timetable.align(self.runtime.database, config, now)
            if config is not self._followed:
                self._clock.follow(config)
                self._followed = config
            with self.runtime.database.read() as tx:
                names = monitors_with_work(tx, config, now)
        self._dispatcher.wake(names)

    def _every(
        self, task: str, seconds: Callable[[], float], do: Callable[[], object], first: float | None = None
    ) -> None:
        """These count elapsed time, unlike the scheduler, so a clock that is set back cannot stall them."""

        def repeat() -> None:
            wait = seconds() if first is None else first
            while not self.runtime.stopping.wait(wait):
                survive(task, do)
                wait = seconds()

        threading.Thread(target=repeat, name=task, daemon=True).start()

    def _heartbeat_interval(self) -> float:
        heartbeat = self.runtime.config.heartbeat
        return heartbeat.every if heartbeat else _POLL_SECONDS

    def _be_the_only_daemon(self, stack: ExitStack) -> None:
        try:
            stack.enter_context(self.runtime.locks.hold("daemon"))
        except BusyError:
            raise UserError(
                f"another daemon is already running on {self.runtime.database.name}. A SQLite database takes one "
                "daemon; for replicas, use PostgreSQL. Other commands work beside it"
            ) from None

    @contextmanager
    def _serving(self, listener: socket.socket) -> Iterator[None]:
        app = create_app(self.runtime, self.health)
        settings = uvicorn.Config(
            app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=1
        )
        server = uvicorn.Server(settings)
        thread = threading.Thread(target=server.run, args=[[listener]], name="http", daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(_ABORT_SECONDS)

    def _stop_work(self) -> None:
        log.info("stopping")
        self.health.ready = False
        self.runtime.stopping.set()
        self._clock.stop()
        self._dispatcher.drain(_DRAIN_SECONDS)
        self.runtime.calls.abort()
        self._dispatcher.drain(_ABORT_SECONDS)


def _listen(config: Config) -> socket.socket:
    host, port = config.address
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise UserError(f"{config.path.name}: listen: cannot listen on {config.listen}: {error.strerror}") from None
