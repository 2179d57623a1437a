"""driftd commands as processes of their own, forked from one that has done the imports."""

import json
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

import httpx
from msgspec.structs import replace

from driftd import cli
from driftd.cli import session
from driftd.detection.tuning.performance import RULES
from driftd.runs.runtime import Runtime

T = TypeVar("T")

_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(
    [
        *("driftd.daemon.service", "driftd.daemon.replicas.queue", "driftd.cli.session", "driftd.logs"),
        *("driftd.notify.webhooks", "sqlalchemy.dialects.sqlite", "sqlalchemy.dialects.postgresql", "pytest"),
    ]
)


@dataclass(frozen=True)
class Conditions:
    env: Mapping[str, str] = field(default_factory=dict)
    clock_file: Path | None = None  # holds the seconds by which the process's clock is off
    spare_memory: int | None = None  # bytes that it may take beyond what the imports did
    latency_margin: float = 60.0  # seconds; so long that no pause of a busy machine passes for slow answers


def eventually(condition: Callable[[], T | None], what: Callable[[], str], seconds: float = 60.0) -> T:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"never came true: {what()}")
        time.sleep(0.05)
    return value


class Process:
    def __init__(self, folder: Path, arguments: Sequence[str], conditions: Conditions) -> None:
        reading, writing = _forking.Pipe(duplex=False)
        self._process = _forking.Process(target=_become, args=(folder, arguments, conditions, writing))
        self._process.start()
        writing.close()
        self.pid = self._process.pid or 0
        self._output = bytearray()  # through a pipe, so that a full disk does not silence it
        self._reader = threading.Thread(target=self._read, args=[reading], daemon=True)
        self._reader.start()

    @property
    def output(self) -> str:
        return bytes(self._output).decode(errors="replace")

    def logged(self, event: str = "") -> list[dict[str, Any]]:
        lines = (line for line in self.output.splitlines(keepends=True) if line[:2] == '{"' and line[-2:] == "}\n")
        return [entry for entry in map(json.loads, lines) if entry.get("event", "").startswith(event)]

    def until(self, condition: Callable[[], T | None], seconds: float = 60.0) -> T:
        return eventually(condition, lambda: self.output[-4000:], seconds)

    def ready(self) -> "Process":
        self.until(lambda: self.logged("serving") or self.logged("working"))
        return self

    def get(self, path: str, **headers: str) -> httpx.Response:
        started = self.until(lambda: self.logged("serving") or self.logged("working"))[0]
        with httpx.Client(trust_env=False, timeout=30, verify=False) as client:  # plain HTTP: no authorities to load
            return client.get(f"http://127.0.0.1:{started['port']}{path}", headers=headers)

    def send(self, number: signal.Signals) -> None:
        if self._process.exitcode is None:
            os.kill(self.pid, number)

    def wait(self, seconds: float = 60.0) -> int | None:
        self._process.join(seconds)
        self._reader.join(1)
        return self._process.exitcode

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        self.send(how)
        return self.wait()

    def _read(self, pipe: Connection) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                self._output += chunk


def _become(folder: Path, arguments: Sequence[str], conditions: Conditions, output: Connection) -> None:
    os.dup2(output.fileno(), 1)
    os.dup2(output.fileno(), 2)
    sys.stdout = os.fdopen(1, "w", closefd=False)  # the inherited one may believe that it is a file
    os.chdir(folder)
    os.environ.update(conditions.env)
    if file := conditions.clock_file:
        vars(session)["Runtime"] = partial(Runtime, clock=lambda: time.time() + float(file.read_text()))
    RULES["latency"] = replace(RULES["latency"], margin=conditions.latency_margin)
    if conditions.spare_memory:
        in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (in_use + conditions.spare_memory,) * 2)
    sys.argv = ["driftd", *arguments]
    cli.main()
