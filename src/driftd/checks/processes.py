"""Running what might hang in a process that can be killed. A thread could not be, and would hold the GIL."""

import asyncio
import atexit
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from driftd.answers import Fault, FaultError, FaultKind
from driftd.checks.worker import HEADER, IDLE_SECONDS, framed

START_SECONDS = 60
GRACE_SECONDS = 2  # for a job that has switched off its own alarm
_DYING_SECONDS = 2  # its status says which limit it reached, and a busy machine is slow to give it

Result = TypeVar("Result")


class OverrunError(FaultError):
    """A job reached its limit of time."""

    def __init__(self, limit: str) -> None:
        super().__init__(FaultKind.CHECK, f"stopped at the limit of {limit}")


class _Worker:
    def __init__(self) -> None:
        self.channel, theirs = socket.socketpair()
        self.channel.setblocking(False)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", "from driftd.checks.worker import main; main()", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,  # a print() must not land in a command's JSON
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.ready = False
        self.idle_since = 0.0
        _started.add(self)

    async def run(self, job: bytes, seconds: float) -> Any:
        if not self.ready:
            async with asyncio.timeout(START_SECONDS):
                await self._receive()
            self.ready = True
        async with asyncio.timeout(seconds + GRACE_SECONDS):
            await asyncio.get_running_loop().sock_sendall(self.channel, job)
            return await self._receive()

    async def _receive(self) -> Any:
        received = bytearray()
        while len(received) < HEADER.size or len(received) < HEADER.size + HEADER.unpack_from(received)[0]:
            chunk = await asyncio.get_running_loop().sock_recv(self.channel, 1 << 16)
            if not chunk:
                raise ConnectionResetError
            received += chunk
        return pickle.loads(received[HEADER.size :])

    def is_usable(self) -> bool:
        """Well before the time at which an idle worker ends itself."""
        return time.monotonic() - self.idle_since < IDLE_SECONDS / 2 and self.process.poll() is None

    def end(self) -> int:
        """Kills it, with whatever it started, and returns its exit status."""
        _started.discard(self)
        if self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.channel.close()
        with suppress(subprocess.TimeoutExpired):
            return self.process.wait(_DYING_SECONDS)
        return -signal.SIGKILL


_started: set[_Worker] = set()


@atexit.register
def _end_all() -> None:
    for worker in list(_started):
        worker.end()


class Pool:
    """Keeps a few idle workers warm. It never makes a job wait: callers bound their own concurrency."""

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._idle: list[_Worker] = []

    async def run(
        self, function: Callable[..., Result], *args: object, seconds: float, cpu_seconds: float = 0
    ) -> Result:
        job = framed((function, args, seconds, cpu_seconds))
        worker = self._take()
        try:
            result = await worker.run(job, seconds)
        except (TimeoutError, ConnectionError) as error:
            status = worker.end()
            if status == -signal.SIGPROF:
                raise OverrunError(f"{cpu_seconds:g} s of processor time") from None
            if status == -signal.SIGALRM or isinstance(error, TimeoutError):
                raise OverrunError(f"{seconds:g} s") from None
            raise FaultError(FaultKind.CHECK, f"its process ended with status {status}") from None
        except BaseException:  # cancelled
            worker.end()
            raise
        if len(self._idle) < self._kept:
            worker.idle_since = time.monotonic()
            self._idle.append(worker)
        else:
            worker.end()
        if isinstance(result, Fault):
            raise FaultError(result.kind, result.message)
        return cast(Result, result)

    def _take(self) -> _Worker:
        while self._idle:
            worker = self._idle.pop()
            if worker.is_usable():
                return worker
            worker.end()
        return _Worker()
