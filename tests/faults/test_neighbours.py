"""Providers and checks that go wrong, beside a monitor that is well."""

import socket
import struct
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
import yaml

from benchmarks.faults.invariants import settle
from benchmarks.faults.processes import Conditions
from driftd.demo.loopback import LoopbackServer, completion
from driftd.store import baselines, monitors

MIB = 2**20
FAULTS = {"hang": "timeout", "trickle": "timeout", "reset": "connection", "html": "bad_reply", "endless": "bad_reply"}


class Misbehaving(BaseHTTPRequestHandler):
    """In the way that the path names."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        way = self.path.split("/")[1]
        if way == "hang":
            self.rfile.read(1)
        elif way == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        else:
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
                self.wfile.write(b"<html><h1>Sign in to this network</h1></html>" if way == "html" else b"{")
                while way != "html":
                    self.wfile.write(b" " * (MIB if way == "endless" else 1))
                    time.sleep(0.1 * (way == "trickle"))


@pytest.fixture
def misbehaving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Misbehaving) as server:
        server.socket.listen(64)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_bad_providers_and_a_runaway_regex_open_nothing_and_hold_up_nobody(world, misbehaving):
    text = ["the answer"]
    with LoopbackServer(lambda _: (200, completion(text[0], "regex"))) as matched:
        providers, well = world.config["providers"], world.config["providers"]["main"]
        for name in FAULTS:
            providers[name] = well.copy()
            world.add_monitor(name, provider=name, schedule={"full": "every 1s"})
        providers["regex"] = {"base_url": matched.url}
        world.add_monitor("regex", provider="regex", cases="regex.yaml")
        case = {"id": "c0", "input": "q0", "checks": [{"type": "regex", "value": "^(a|aa)+$|^the answer"}]}
        (world.folder / "regex.yaml").write_text(yaml.safe_dump([case]))
        world.save()
        daemon = world.start("serve", conditions=Conditions(spare_memory=1024 * MIB))
        world.until(lambda: len(world.read(baselines.in_use)) == len(world.config["monitors"]))
        usual_memory = psutil.Process(daemon.pid).memory_info().rss

        for name in FAULTS:
            providers[name] = well | {
                "base_url": f"{misbehaving}/{name}",
                "timeout": "60s" if name == "endless" else "2s",
            }
        world.save()
        text[0] = "a" * 80 + "!"

        def faults():
            assert "driftd_pass_ratio" in daemon.get("/metrics").text
            last = {name: state.last_calls for name, state in world.read(monitors.all_states).items()}
            return {name: calls.faults[0].kind.value for name, calls in last.items() if calls.faults}

        world.until(lambda: time.sleep(0.2) or faults() == FAULTS | {"regex": "check"})

        def was_overtaken(name):
            stuck = [run for run in world.runs(name) if run.status == "inconclusive"]
            return any(it.started_at < run.finished_at < it.finished_at for run in world.verdicts() for it in stuck)

        world.until(lambda: all(map(was_overtaken, ("hang", "trickle", "regex"))))
        assert psutil.Process(daemon.pid).memory_info().rss < usual_memory + 250 * MIB

        providers |= {name: well.copy() for name in FAULTS}
        world.save()
        text[0] = "the answer"
        settle(world)
        assert {run.status for run in world.runs()} <= {"ok", "inconclusive", "running"}


@pytest.mark.parametrize("name", ["driftd.yaml", "prompt.txt", "cases.yaml"])
def test_an_oversized_file_is_refused_without_being_read(world, name):
    with (world.save() / name).open("ab") as file:
        file.truncate(8 * 1024 * MIB)
    command = world.start("validate", conditions=Conditions(spare_memory=200 * MIB))
    assert (command.wait(20), name in command.output, "MiB" in command.output) == (2, True, True), command.output


@pytest.mark.parametrize(
    "text",
    ["[" * 1_000_000, "- &a0 [x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))],
    ids=["nesting", "aliases"],
)
def test_a_small_file_that_unfolds_without_end_is_refused(world, text):
    (world.save() / "cases.yaml").write_text(text)
    command = world.start("validate", conditions=Conditions(spare_memory=200 * MIB))
    assert (command.wait(20), "cases.yaml" in command.output) == (2, True), command.output
