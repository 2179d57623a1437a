"""Markers and silences, from the command line, the API and the metrics."""

import re
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from prometheus_client.parser import text_string_to_metric_families

from driftd.runs import markers
from driftd.store.events import MARKER


def series(web, name):
    families = text_string_to_metric_families(web.get("/metrics").text)
    return [sample for family in families for sample in family.samples if sample.name == f"driftd_{name}"]


def test_marking_runs_the_monitor_and_names_the_deploy(project, provider):
    project.save(baseline={"samples": 10})
    assert "there is no baseline" in project.cli("mark", "support", "too early").stdout
    project.json("baseline", "support")
    provider.breaks("q0")
    asked = len(provider.requests)
    assert project.json("mark", "support", "flag on", "--no-run")["status"] == "ok"
    assert len(provider.requests) == asked
    marked = project.json("mark", "support", "deploy 1.42", code=1)
    assert (marked["status"], marked["marker"]["text"]) == ("regression", "deploy 1.42")
    assert [cause.split('"')[1] for cause in marked["causes"]] == ["deploy 1.42", "flag on"]
    assert 'Likely cause: "deploy 1.42" was marked' in project.cli("status").stdout
    report = (project.folder / project.json("report", "support")["file"]).read_text()
    assert "A change was marked" in report and "1.42" not in report.replace('"1.42%', "")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (("mark", "support", " "), "needs a text"),
        (("mark", "support", "x" * 201), "at most 200 characters"),
        (("mark", "support", "deploy", "--ago", "8d"), "at most 7d"),
        (("mark", "suport", "deploy"), "there is no monitor"),
        (("silence", "support", "--for", "5"), "--for: "),
        (("silence", "support", "--for", "0"), "more than 0s"),
        (("silence", "support", "--for", "31d"), "at most 30d"),
        (("silence", "support", "suport", "--for", "1h"), "there is no monitor"),
        (("unsilence", "support"), "no silence to end"),
        (("change", "7"), "there is no change 7"),
        (("ack-change", "7"), "there is no change 7"),
    ],
)
def test_bad_arguments_change_nothing(project, arguments, problem):
    assert problem in project.json(*arguments, code=2)["errors"][0]
    assert project.json("history")["events"] == []


def test_the_api_marks_and_the_metrics_keep_the_latest_few(serve, provider, database_url):
    now = [2e9]
    web = serve(clock=lambda: now[0], database_url=database_url)
    web.act("baseline")
    for number in (1, 2, 3, 4, 5, 6, 6):
        now[0] += 1
        assert web.act("marks", 201, text=f'deploy\n"{number}"', run=False)["marker"]["at"] == now[0]
    exported = {each.labels["text"]: each.value - 2e9 for each in series(web, "marker_timestamp_seconds")}
    assert exported == {f'deploy "{number}"': at for number, at in ((2, 2), (3, 3), (4, 4), (5, 5), (6, 7))}
    queued = web.post("/api/v1/monitors/support/marks", json={"text": "deploy 7"})
    assert (queued.status_code, web.outcome(queued.json()["id"])["status"]) == (202, "ok")
    now[0] += 600
    provider.breaks("q0")
    assert '"deploy 8"' in web.act("marks", text="deploy 8", ago="5m")["causes"][0]
    assert '"deploy 8"' in series(web, "incident_info")[0].labels["cause"]
    for bad in ({}, {"text": ""}, {"text": "x", "ago": "soon"}, {"text": "x", "at": 1}):
        assert web.act("marks", 422, **bad)["code"] == "bad_body"
    now[0] += 8 * 86400
    assert series(web, "marker_timestamp_seconds") == []


def test_a_form_that_is_posted_twice_marks_once(web, monkeypatch):
    web.act("baseline")
    form = {"text": "deploy", "run": re.search('name="run" value="(.+?)"', web.page("/monitors/support"))[1]}
    mark, second = markers.mark, []

    def click():
        return web.post("/monitors/support/mark", data=form).headers["location"]

    def mark_and_click_again(*arguments):
        monkeypatch.setattr(markers, "mark", mark)
        second.append(pool.submit(click))
        wait(second, timeout=0.2)  # it has to wait for the first
        return mark(*arguments)

    monkeypatch.setattr(markers, "mark", mark_and_click_again)
    with ThreadPoolExecutor(1) as pool:
        assert click() == second[0].result() == click()
    assert web.outcome(form["run"])["status"] == "ok"
    assert [each["type"] for each in web.get("/api/v1/monitors/support/events").json()["events"]].count(MARKER) == 1


def test_a_silence_shows_until_it_expires(serve):
    now = [2e9]
    web = serve(clock=lambda: now[0])
    made = web.act("silence", **{"for": "2h"}, reason="migration", author="someone")["silence"]
    assert made == {"monitor": "support", "since": 2e9, "until": 2e9 + 7200, "author": "someone", "reason": "migration"}
    assert web.get("/api/v1/silences").json() == {"silences": [made]}
    assert web.get("/api/v1/monitors/support").json()["silence"] == made
    assert [each.value for each in series(web, "silenced_until_timestamp_seconds")] == [made["until"]]
    assert web.act("silence", 422, **{"for": "1y"})["code"] == "bad_body"
    now[0] += 7200
    assert web.get("/api/v1/silences").json() == {"silences": []}
    assert series(web, "silenced_until_timestamp_seconds") == []
