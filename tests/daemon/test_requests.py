"""Requested work, which waits in the database."""

import signal
import threading

from driftd.runs.requests import Run, request

SUPPORT = "/api/v1/monitors/support"


def outcome(served, run_id):
    def finished():
        status = served.http.get(f"/api/v1/runs/{run_id}").json()["status"]
        return status not in ("queued", "running") and status

    return served.until(finished)


def test_after_a_crash_a_waiting_run_is_done_but_no_decision_and_nothing_twice(project, provider):
    project.save(baseline={"samples": 3})
    project.json("baseline", "support")
    calls, release = len(provider.requests), threading.Event()
    provider.answer = lambda text, _: release.wait(30) and provider.usual(text)
    first = project.serve()
    ids = [first.http.post(f"{SUPPORT}/{action}").json()["id"] for action in ("runs", "baseline", "runs")]
    first.until(lambda: len(provider.requests) > calls)
    first.stop(signal.SIGKILL)
    release.set()
    second = project.serve()
    assert [outcome(second, run_id) for run_id in ids] == ["interrupted", "interrupted", "ok"]


def test_any_code_with_a_transaction_can_ask_for_a_run_and_a_waiting_client_gets_its_result(project, database_url):
    project.config["database_url"] = database_url
    project.save(baseline={"samples": 3})
    project.json("baseline", "support")
    with project.runtime() as runtime, runtime.database.write() as tx:
        asked = {request(tx, "support", Run("canary"), None, "related", runtime.now(), join=True) for _ in range(2)}
    [run_id] = asked
    served = project.serve()
    assert outcome(served, run_id) == "ok"
    assert served.http.post(f"{SUPPORT}/runs?wait=true").json()["status"] == "ok"
    assert [run["case_set"] for run in project.json("history")["runs"] if run["kind"] == "run"] == ["full", "canary"]
