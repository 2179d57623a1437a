import socket
import threading
from collections import defaultdict
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from driftd.daemon.peers import NoPeers
from driftd.daemon.requests import run_requests
from driftd.reports.liveness import DaemonHealth
from driftd.web.app import create_app
from tests.support.programs import program
from tests.support.project import eventually


class Web(httpx.Client):
    """A client of the real server. It is always on loopback, whatever the config's `listen` says."""

    def __init__(self, runtime, health, port):
        self.runtime, self.health, self.url = runtime, health, f"http://127.0.0.1:{port}"
        super().__init__(base_url=self.url, timeout=60, trust_env=False, verify=False, limits=httpx.Limits())

    def act(self, action, status=200, monitor="support", **body):
        reply = self.post(f"/api/v1/monitors/{monitor}/{action}?wait=true", json=body)
        assert reply.status_code == status, reply.text
        return reply.json()

    def outcome(self, run_id):
        def finished():
            found = self.get(f"/api/v1/runs/{run_id}").json()
            return found["status"] not in ("queued", "running") and found

        return eventually(finished)

    def page(self, path, status=200):
        reply = self.get(path, headers={"Accept": "text/html"})
        assert reply.status_code == status, reply.text
        return reply.text


@contextmanager
def serving(runtime):
    health = DaemonHealth(ready=True)

    def enqueue(name):
        """Does requests as a daemon would, but no other work."""

        def work():
            with locks[name]:
                run_requests(runtime, name, NoPeers(), 0.0)

        threading.Thread(target=work, daemon=True).start()

    locks = defaultdict(threading.Lock)
    with runtime, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        settings = uvicorn.Config(create_app(runtime, health, enqueue), log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(settings)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            with Web(runtime, health, listener.getsockname()[1]) as web:
                yield web
        finally:
            server.should_exit = True
            thread.join(10)


@pytest.fixture
def serve(project):
    """Start the HTTP side, with no schedule, after setting these top-level keys of the config."""
    project.save(baseline={"samples": 10})
    with ExitStack() as stack:

        def start(clock=None, **settings):
            project.config.update(settings)
            project.save()
            return stack.enter_context(serving(project.runtime(**({"clock": clock} if clock else {}))))

        yield start


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, no test in its thread can start an event loop."""
    executable = program("chromium")
    expect.set_options(timeout=30_000)  # as long as actions wait
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def web(serve):
    return serve()


@pytest.fixture
def incident(web, provider):
    """The id of an open regression in c0 and c1."""
    web.act("baseline")
    provider.breaks("q0", "q1")
    return web.act("runs")["incidents"][0]
