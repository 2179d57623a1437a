"""A project with a model and a webhook receiver on loopback, both of which keep their own record."""

import signal
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import yaml
from sqlalchemy import Connection

from benchmarks.faults.processes import Conditions, Process, eventually
from driftd.demo.loopback import LoopbackServer, completion
from driftd.store import runs
from driftd.store.database import Database
from driftd.store.runs import RunRecord

P = ParamSpec("P")
T = TypeVar("T")

CASES = 4
SAMPLES = 20
TOPICS = ["incident.opened", "incident.escalated", "incident.resolved", "regression_test.completed"]
_USUAL = Conditions()


def unheeded(body: Any) -> None:
    """For a hook that is not in use."""


class World:
    """Each monitor asks for a model of its own name. A hook sees a request before it is answered."""

    def __init__(self, folder: Path, database_url: str | None = None) -> None:
        self.folder = folder
        self.broken = False
        self.calls: list[Any] = []
        self.received: list[Any] = []  # the notifications that were acknowledged
        self.on_call: Callable[[Any], object] = unheeded
        self.on_notice: Callable[[Any], object] = unheeded  # a true result refuses it
        self.processes: list[Process] = []
        self._stack = ExitStack()
        model = self._stack.enter_context(LoopbackServer(self._answer))
        receiver = self._stack.enter_context(LoopbackServer(self._receive))
        database_url = database_url or f"sqlite:///{folder / 'driftd.db'}"
        self.database = self._stack.enter_context(closing(Database(database_url)))
        self.config: dict[str, Any] = {
            "listen": "127.0.0.1:0",
            "database_url": database_url,
            "providers": {"main": {"base_url": model.url, "retries": 0}},
            "monitors": {},
            "notify": {"hook": {"kind": "webhook", "url": receiver.url, "events": TOPICS}},
        }
        self.add_monitor("support")

    def add_monitor(self, name: str, **settings: Any) -> None:
        """Or replace it."""
        usual = {"provider": "main", "model": name, "prompt": "prompt.txt", "cases": "cases.yaml"}
        timing = {"schedule": {"full": "every 0.5s"}, "confirm": {"after": "0s"}}
        self.config["monitors"][name] = usual | timing | settings

    def save(self, folder: Path | None = None, prompt: str = "You are a support assistant.") -> Path:
        folder = folder or self.folder
        folder.mkdir(exist_ok=True)
        checks = [{"type": "contains", "value": "answer"}]
        cases = [{"id": f"c{number}", "input": f"q{number}", "checks": checks} for number in range(CASES)]
        (folder / "cases.yaml").write_text(yaml.safe_dump(cases))
        (folder / "prompt.txt").write_text(prompt)
        (folder / "driftd.yaml").write_text(yaml.safe_dump(self.config))
        return folder

    def start(self, *arguments: str, folder: Path | None = None, conditions: Conditions = _USUAL) -> Process:
        """On the files that were last saved in `folder`."""
        self.processes.append(Process(folder or self.folder, arguments, conditions))
        return self.processes[-1]

    def read(self, query: Callable[Concatenate[Connection, P], T], *arguments: P.args, **options: P.kwargs) -> T:
        with self.database.read() as tx:
            return query(tx, *arguments, **options)

    def runs(self, monitor: str | None = None, kind: str | None = "run") -> list[RunRecord]:
        """Oldest first."""
        return self.read(runs.recent, monitor, 100_000, kind)[::-1]

    def verdicts(self, monitor: str = "support") -> list[RunRecord]:
        return [run for run in self.runs(monitor) if run.finished_at and run.status != "inconclusive"]

    def until(self, condition: Callable[[], T | None], seconds: float = 60.0) -> T:
        return eventually(condition, lambda: "\n".join(each.output[-3000:] for each in self.processes[-3:]), seconds)

    def await_verdicts(self, count: int = 1, monitor: str = "support") -> None:
        before = len(self.verdicts(monitor))
        self.until(lambda: len(self.verdicts(monitor)) >= before + count)

    def _answer(self, request: Any) -> tuple[int, Any]:
        self.calls.append(request)
        self.on_call(request)
        text = "No idea." if self.broken else f"Certainly, here is the answer to {request['messages'][-1]['content']}"
        return 200, completion(text, request["model"])

    def _receive(self, notice: Any) -> tuple[int, Any]:
        if self.on_notice(notice):
            return 503, {}
        self.received.append(notice)
        return 200, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.stop(signal.SIGKILL)
        self._stack.close()
