"""A project in a temporary folder, driven as a user drives it, against a model on loopback."""

import atexit
import contextlib
import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass

import httpx
import pytest
import yaml
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from driftd.cli import main
from driftd.config.loading import load_config
from driftd.demo.loopback import LoopbackServer, completion
from driftd.detection.tuning.performance import RULES
from driftd.runs.runtime import Runtime, lock_of

_reserved = contextlib.ExitStack()
atexit.register(_reserved.close)


def free_port():
    """On Linux it stays bound, so that no other test is given it. A server can still listen there, and start again."""
    with contextlib.ExitStack() as briefly:
        holder = (_reserved if sys.platform == "linux" else briefly).enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]


def eventually(condition, seconds=60.0, what=None):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never came true: {what() if what else condition}"
        time.sleep(0.05)
    return value


class Provider:
    """`answer(text, request)` gives the reply: text, an HTTP status for an error, or a whole JSON body."""

    def __init__(self):
        self.requests = []
        self.answer = self.usual
        self.served = None  # the served model's name; by default, the one asked for
        self.url = None

    @staticmethod
    def usual(text, request=None):
        return f"Certainly, here is the answer to {text}"

    def breaks(self, *inputs):
        self.answer = lambda text, request: "No idea." if text in inputs else self.usual(text)

    def heals(self):
        self.answer = self.usual

    def __call__(self, request):
        self.requests.append(request)
        reply = self.answer(request["messages"][-1]["content"] if "messages" in request else None, request)
        if isinstance(reply, int):
            return reply, {"error": {"message": f"status {reply}"}}
        if isinstance(reply, str):
            return 200, completion(reply, self.served or request["model"], tokens=len(reply.split()))
        return 200, reply


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


class Served:
    """A `driftd serve` process."""

    def __init__(self, project, port, command="serve", env=None):
        self.url = f"http://127.0.0.1:{port}"
        self.log_path = project.folder / f"{command}-{time.monotonic_ns()}.log"
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "driftd", command, *(["--listen", f"127.0.0.1:{port}"] * (command == "worker"))],
                cwd=project.folder,
                env={**os.environ, "DRIFTD_LISTEN": f"127.0.0.1:{port}", **(env or {})},
                stdout=log,
                stderr=log,
            )
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def is_ready(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(httpx.TransportError):
            return self.http.get("/-/ready").status_code == 200

    def log(self):
        return self.log_path.read_text()

    def logged(self, event):
        lines = (json.loads(line) for line in self.log().splitlines(keepends=True) if line.endswith("}\n"))
        return [line for line in lines if line["event"].startswith(event)]

    def metric(self, name, **labels):
        for family in text_string_to_metric_families(self.http.get("/metrics").text):
            for sample in family.samples:
                if sample.name == name and labels.items() <= sample.labels.items():
                    return sample.value
        return None

    def until(self, condition, seconds=60.0):
        return eventually(condition, seconds, what=lambda: self.log()[-4000:])

    def stop(self, how=signal.SIGTERM):
        self.http.close()
        if self.process.poll() is None:
            self.process.send_signal(how)
        return self.process.wait(30)


class Project:
    """One monitor, `support`, whose cases c0, c1... ask q0, q1... and pass if the answer contains "answer"."""

    def __init__(self, folder, provider):
        self.folder = folder
        self.processes = []
        self.config = {
            "providers": {"main": {"base_url": provider.url, "retries": 0}},
            "monitors": {
                "support": {
                    "provider": "main",
                    "model": "some-model",
                    "prompt": "prompt.txt",
                    "cases": "cases.yaml",
                    "confirm": {"after": "0s"},
                }
            },
        }
        self.cases = [self.case(number) for number in range(5)]
        self.write("prompt.txt", "You are a support assistant.\n")
        self.save()

    @staticmethod
    def case(number, **more):
        checks = [{"type": "contains", "value": "answer"}]
        return {"id": f"c{number}", "input": f"q{number}", "canary": number < 2, "checks": checks, **more}

    @property
    def monitor(self):
        return self.config["monitors"]["support"]

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def save(self, **monitor):
        """Write `config` and `cases`, after changing these settings of the monitor."""
        if monitor:
            self.monitor.update(monitor)
        self.write("cases.yaml", yaml.safe_dump(self.cases, allow_unicode=True))
        self.write("driftd.yaml", yaml.safe_dump(self.config, sort_keys=False))

    def cli(self, *arguments):
        """The real command line, in this process, which saves a second of imports."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with (
            pytest.MonkeyPatch.context() as patch,
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            contextlib.chdir(self.folder),
            pytest.raises(SystemExit) as stop,
        ):
            patch.setattr(sys, "argv", ["driftd", *map(str, arguments)])
            patch.setenv("COLUMNS", "200")
            patch.setenv("DRIFTD_CONFIG", "driftd.yaml")
            main()
        return Outcome(stop.value.code or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def json(self, *arguments, code=0):
        outcome = self.cli(*arguments, "--json")
        assert outcome.code == code, outcome
        return outcome.json

    def runtime(self, **options):
        return Runtime(load_config(self.folder / "driftd.yaml"), **options)

    @contextlib.contextmanager
    def between_runs(self):
        """So that no run of a daemon sees half of a change."""
        with self.runtime() as runtime, runtime.locks.hold(lock_of("support"), 60):
            yield

    def serve(self, *, wait=True, port=None, command="serve", env=None):
        served = Served(self, port or free_port(), command, env)
        self.processes.append(served)
        if wait:
            served.until(served.is_ready)
        return served


@pytest.fixture
def provider(monkeypatch):
    # A pause of a busy machine would pass for slow answers, and buy calls that a test does not expect.
    monkeypatch.setitem(RULES, "latency", replace(RULES["latency"], margin=60.0))
    model = Provider()
    with LoopbackServer(model) as server:
        model.url = server.url
        yield model


@pytest.fixture
def project(tmp_path, provider):
    made = Project(tmp_path, provider)
    yield made
    for served in made.processes:
        served.stop(signal.SIGKILL)
