"""One change of a model is one alert, and no other problem hides behind it. Silences hold alerts back for a time."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from driftd.demo.loopback import completion
from driftd.runs.incident_log import acknowledge, end_findings
from driftd.runs.markers import mark
from driftd.runs.related.acknowledging import acknowledge_change
from driftd.runs.silences import silence, unsilence
from tests.support.fleet import HOUR, MINUTE

PAGER = {"pager": {"url": "pagerduty://key@api"}}
ALL = [f"q{number}" for number in range(5)]


def alerts(posted):
    """What PagerDuty was sent, with each key as a number."""
    bodies = [json.loads(request.body) for request in posted]
    keys = list(dict.fromkeys(body["dedup_key"] for body in bodies))
    return [
        (keys.index(body["dedup_key"]), body["payload"]["severity"] if body["event_action"] == "trigger" else "resolve")
        for body in bodies
    ]


def test_a_swap_under_a_monitor_and_an_app_is_one_page_resolved_with_the_last(fleet, provider, posted, database_url):
    fleet.add_app(related_runs=0)
    fleet.start(notify=PAGER, database_url=database_url)
    provider.breaks("q0")
    with ThreadPoolExecutor() as pool:
        list(pool.map(fleet.run, ["support", "shop"]))
    fleet.work()
    assert alerts(posted) == [(0, "critical")] * 2
    (change,) = fleet.changes()
    assert f"/changes/{change.id}" in posted[0].body
    fleet.accept()
    fleet.work()
    assert len(posted) == 2
    fleet.accept("shop")
    fleet.work()
    assert alerts(posted)[2:] == [(0, "resolve")]


def test_so_is_one_that_also_takes_them_under_their_floors(fleet, provider, posted):
    fleet.project.monitor["min_pass_rate"] = 0.95
    fleet.add_app()
    fleet.start(notify=PAGER)
    provider.breaks("q0", "q1")
    fleet.run()
    fleet.work()
    assert "floor" in {finding.signal for finding in fleet.incident("shop").findings}
    assert alerts(posted) == [(0, "critical")] * 2
    acknowledge_change(fleet.runtime, fleet.changes()[0].id, "someone")
    assert fleet.incident("shop").acknowledged_at and fleet.incident().acknowledged_at


def test_a_ticket_does_not_swallow_the_page_that_follows(fleet, provider, posted):
    fleet.add("wording", ["other"])
    fleet.start(notify=PAGER)
    provider.answer = lambda text, _: "No idea." if text == "q0" else f"So, the answer, my friend, to {text}? Gladly!"
    fleet.run("wording")
    fleet.sender.flush(30)
    fleet.work()
    assert alerts(posted) == [(0, "warning"), (1, "critical")]
    assert [[each.outcome for each in change.features] for change in fleet.changes()] == [["worse", "changed"]]


def test_a_second_change_pages_again_once(fleet, provider, posted):
    fleet.add_app()
    fleet.start(notify=PAGER)
    for broken in (["q0"], ALL):
        provider.breaks(*broken)
        fleet.run()
        fleet.work()
    assert alerts(posted) == [(0, "critical")] * 2 + [(1, "critical")] * 2
    assert len(fleet.changes()) == 2


@pytest.mark.parametrize("why", ["it was quiet since", "it has its own deploy", "the page was acknowledged"])
def test_another_problem_gets_its_own_page(fleet, provider, posted, why):
    fleet.add_app(questions=["app"], related_runs=int(why == "it was quiet since"))
    fleet.start(notify=PAGER)
    provider.breaks("q0")
    fleet.run()
    fleet.work()
    if why == "it has its own deploy":
        mark(fleet.runtime, "shop", "deploy 7", "someone")
    if why == "the page was acknowledged":
        acknowledge_change(fleet.runtime, fleet.changes()[0].id, "someone")
    fleet.app.breaks("app")
    fleet.run("shop")
    fleet.work()
    assert alerts(posted) == [(0, "critical"), (1, "critical")]
    assert len(fleet.changes()) == (1 if why == "the page was acknowledged" else 2)


def test_chat_hears_of_another_problem_at_once(fleet, provider, inbox):
    fleet.add_app(questions=["app"])
    fleet.start(notify={"chat": {"url": inbox.url.replace("http", "json")}})
    provider.breaks("q0")
    fleet.run()
    fleet.work()
    fleet.app.breaks("app")
    fleet.time -= MINUTE - 1  # so that the next run comes a second later
    fleet.run("shop")
    fleet.sender.deliver_due()
    fleet.sender._join(time.monotonic() + 60)
    assert [seen.body["title"] for seen in inbox.seen] == ["Regression in support", "Regression in shop"]


def test_what_opened_in_a_silence_is_announced_at_its_end_at_its_gravest(fleet, provider, posted):
    fleet.start(notify=PAGER)
    silence(fleet.runtime, ["support"], HOUR, "someone")
    provider.breaks("q0")
    assert fleet.run().incidents
    provider.answer = lambda text, _: "No idea." if text == "q0" else f"So, the answer, my friend, to {text}? Gladly!"
    fleet.run()
    silence(fleet.runtime, ["support"], 2 * HOUR, "someone")
    fleet.work(HOUR)
    assert posted == []
    fleet.work(HOUR)
    fleet.work(HOUR)
    assert alerts(posted) == [(0, "critical")] and "Its silence has ended" in posted[0].body


def test_what_came_and_went_in_a_silence_is_only_logged(fleet, provider, inbox):
    fleet.start(notify={"hook": {"kind": "webhook", "url": inbox.url}})
    silence(fleet.runtime, ["support"], HOUR, "someone")
    provider.breaks("q0")
    fleet.run()
    fleet.accept()
    fleet.work(HOUR)
    assert inbox.seen == [] and fleet.events("support", "incident.opened") and fleet.events("support", "silence.ended")


@pytest.mark.parametrize(
    ("meanwhile", "sent"),
    [("nothing", [(0, "critical")]), ("acknowledged", []), ("worse", [(1, "critical")]), ("over", [(0, "resolve")])],
)
def test_an_incident_from_before_the_silence(fleet, provider, posted, meanwhile, sent):
    fleet.start(notify=PAGER)
    provider.breaks("q0")
    fleet.run()
    fleet.work()
    silence(fleet.runtime, ["support"], HOUR, "someone")
    if meanwhile in ("acknowledged", "worse"):
        acknowledge(fleet.runtime, "support", "someone")
    provider.breaks(*{"worse": ALL, "over": []}.get(meanwhile, ["q0"]))
    fleet.run()
    unsilence(fleet.runtime, ["support"], "someone")
    fleet.work()
    assert alerts(posted) == [(0, "critical"), *sent]


def test_a_silenced_monitor_does_not_silence_the_others_on_its_model(fleet, provider, posted):
    fleet.add_app()
    fleet.start(notify=PAGER)
    silence(fleet.runtime, ["support"], HOUR, "someone")
    provider.breaks("q0")
    fleet.run()
    fleet.work()
    assert alerts(posted) == [(0, "critical")] and "Regression in shop" in posted[0].body


def test_a_silence_that_expired_with_no_daemon_holds_nothing_back(fleet, provider, posted):
    fleet.start(notify=PAGER)
    silence(fleet.runtime, ["support"], MINUTE / 2, "someone")
    provider.breaks("q0")
    fleet.run()
    fleet.work()
    assert alerts(posted) == [(0, "critical")] and "silence" not in posted[0].body


def test_the_run_that_ends_first_need_not_be_stored_first(fleet, provider, posted):
    fleet.add_app(related_runs=0)
    fleet.start(notify=PAGER)
    provider.breaks("q0")
    fleet.run()
    fleet.time -= MINUTE + 5
    fleet.run("shop")
    fleet.work(MINUTE)
    assert alerts(posted) == [(0, "critical")] * 2


def test_an_outage_does_not_join_the_alert_about_a_few_erring_cases(fleet, provider, posted):
    fleet.add("billing")
    fleet.add("shipping")
    fleet.start(notify=PAGER)
    provider.answer = lambda text, request: 400 if text in ALL[2:] else provider.usual(text)
    fleet.run()
    provider.answer = lambda text, request: 401
    for name in ["billing", "shipping"] * 2:
        fleet.run(name)
    fleet.work()
    assert sorted(key for key, _ in alerts(posted)) in ([0, 1, 1], [0, 0, 1])


def wordy(broken):
    return lambda text, _: "No idea." if text in broken else f"So, the answer, my friend, to {text}? Gladly!"


@pytest.mark.parametrize(
    ("meanwhile", "sent", "at_the_end"),
    [
        ("nothing", [(1, "warning"), (0, "resolve")], [(1, "resolve")]),
        ("acknowledged", [(0, "resolve")], []),
        ("silenced", [(0, "resolve")], []),
    ],
)
def test_a_page_ends_with_its_regression_though_drift_goes_on(
    fleet, provider, posted, inbox, meanwhile, sent, at_the_end
):
    pager = PAGER["pager"] | {"events": ["incident.opened", "incident.resolved"]}
    fleet.start(notify={"pager": pager, "hook": {"kind": "webhook", "url": inbox.url}})
    provider.answer = wordy(["q0"])
    fleet.run()
    fleet.work()
    assert alerts(posted) == [(0, "critical")]
    if meanwhile == "acknowledged":
        acknowledge(fleet.runtime, "support", "someone")
    if meanwhile == "silenced":
        silence(fleet.runtime, ["support"], HOUR, "someone")
    provider.answer = wordy([])
    fleet.run()
    fleet.work()
    assert alerts(posted)[1:] == sent
    told = inbox.seen[-1].body
    assert (told["type"], told["data"]["incident"]["kind"]) == ("incident.downgraded", "drift")
    fleet.accept()
    fleet.work()
    assert alerts(posted)[1:] == sent + at_the_end


def test_a_ticket_from_before_the_regression_outlasts_it(fleet, provider, posted):
    fleet.start(notify=PAGER)
    for broken in ([], ["q0"], []):
        provider.answer = wordy(broken)
        fleet.run()
        fleet.work()
    assert alerts(posted) == [(0, "warning"), (1, "critical"), (1, "resolve")]


def test_so_does_drift_that_an_accept_spares(fleet, provider, posted):
    fleet.start(notify=PAGER)
    provider.answer = wordy(["q0"])
    fleet.run()
    drift = [each.id for each in fleet.incident().findings if not each.is_critical]
    with fleet.runtime.database.write() as tx:
        end_findings(tx, fleet.runtime.config, "support", "someone", "fine", fleet.now(), sparing=drift)
    fleet.work()
    assert alerts(posted) == [(0, "critical"), (1, "warning"), (0, "resolve")]


def test_a_shared_page_is_resolved_with_its_last_regression(fleet, provider, posted):
    fleet.add_app(related_runs=0)
    fleet.start(notify=PAGER)
    provider.answer = wordy(["q0"])
    for name in ("support", "shop"):
        fleet.run(name)
    provider.answer = wordy([])
    for name in ("support", "shop"):
        fleet.work()
        assert (0, "resolve") not in alerts(posted)
        fleet.run(name)
    fleet.work()
    assert alerts(posted)[-1] == (0, "resolve")


def test_a_ticket_about_cost_names_the_currency(fleet, provider, posted):
    fleet.project.config["providers"]["main"]["prices"] = {"some-model": {"input": 10, "output": 10}}
    fleet.start(notify=PAGER, currency="EUR")
    provider.answer = lambda text, _: completion(provider.usual(text), "some-model", tokens=6, prompt_tokens=5000)
    (finding,) = (each for each in fleet.run().findings if each.signal == "cost")
    fleet.work()
    assert finding.currency == "EUR" and posted[0].body.count(" EUR") >= 2
