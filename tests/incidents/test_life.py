"""Waits, and the life of an incident."""

import random

import pytest
from msgspec.structs import replace

from benchmarks.detection.simulation import DAILY, DAY, HOUR, HOURLY
from driftd.answers import Answer
from driftd.detection.allowance import confirmation_cap
from tests.support.watched import Suite, babbling, constant, failing, fault, graded

AT_ONCE = {"confirm": {"after": "0s"}}


def reworded(case):
    return graded(case, "Certainly, and gladly so.")


def passing(rate, seed=0):
    rng = random.Random(seed)
    return lambda case: constant(case) if rng.random() < rate else failing(case)


def matured(suite):
    for _ in range(4):
        suite.next_run(DAY)
    return suite


def test_a_scheduled_run_waits_and_the_recheck_opens_the_incident():
    suite = Suite(schedule=DAILY)
    suite.special["c1"] = failing
    first = suite.tick()
    assert (first.status, first.recheck.recheck_at) == ("suspected", suite.clock + 600)
    assert (first.findings[0].subject, suite.changes) == ("c1", [])
    suite.clock += 600
    second = suite.run("recheck")
    assert (second.status, second.recheck) == ("regression", None)
    assert suite.actions == [("opened", "regression")]


def test_a_bad_five_minutes_pages_nobody():
    suite = Suite(schedule=DAILY)
    suite.usual = failing
    suite.tick()
    suite.usual = constant
    suite.clock += 600
    result = suite.run("recheck")
    assert (result.status, result.dismissed > 0, suite.changes) == ("ok", True, [])


def test_a_run_on_request_answers_at_once_and_any_later_run_opens_the_incident():
    suite = Suite()
    suite.special["c1"] = failing
    for _ in range(2):
        result = suite.ask()
        assert (result.status, result.regressed, suite.changes) == ("regression", {"c1"}, [])
    suite.clock += 600
    suite.ask()
    assert suite.actions == [("opened", "regression")]


def test_a_recheck_without_answers_is_tried_again():
    suite = Suite(schedule=DAILY)
    suite.usual = failing
    suite.tick()
    suite.usual = fault
    result = suite.tick(600)
    assert (result.status, result.recheck.recheck_at, suite.changes) == ("inconclusive", suite.clock + 600, [])
    suite.usual = failing
    assert suite.tick(600).status == "regression"


def test_drift_escalates_worsens_eases_and_recovers():
    suite = Suite(8, **AT_ONCE)
    steps = [
        (reworded, [], "drift"),
        (reworded, ["c0"], "regression"),
        (reworded, ["c0", "c1"], "regression"),
        (reworded, ["c1"], "regression"),
        (reworded, [], "drift"),
        (constant, [], "ok"),
    ]
    for suite.usual, broken, status in steps:
        suite.special = dict.fromkeys(broken, failing)
        for _ in range(2):
            result = suite.ask()
            assert (result.status, result.regressed) == (status, set(broken))
    assert [action for action, _ in suite.actions] == ["opened", "escalated", "worsened", "eased", "eased", "recovered"]


def test_a_further_drop_notifies_again_but_a_blip_of_it_does_not():
    suite = matured(Suite(20, schedule=HOURLY))
    suite.usual = passing(0.6)
    for _ in range(3):
        suite.next_run(HOUR)
    assert suite.actions == [("opened", "regression")]
    suite.usual = failing
    suite.tick(HOUR)
    suite.usual = passing(0.6)
    suite.tick(600)
    assert len(suite.actions) == 1
    suite.usual = failing
    suite.next_run(HOUR)
    assert suite.actions[1:] == [("worsened", "regression")]


def test_half_a_recovery_is_none():
    suite = Suite(**AT_ONCE)
    suite.special["c0"] = failing
    suite.ask()
    suite.special["c0"] = passing(0.45)
    assert {suite.ask().status for _ in range(25)} == {"regression"}
    assert "recovered" not in dict(suite.actions)


def test_a_standing_finding_is_confirmed_again_only_daily():
    suite = matured(Suite(10, schedule=HOURLY))
    suite.usual = failing
    suite.next_run(HOUR)
    suite.calls = 0
    statuses = {suite.next_run(HOUR)[0].status for _ in range(50)}
    assert (statuses, suite.calls, len(suite.changes)) == ({"regression"}, 50 * 10 + 2 * 3 * 10, 1)


def test_a_small_change_waits_for_another_day():
    suite = matured(Suite(6, schedule=HOURLY))
    suite.special["c0"] = passing(0.36, seed=4)
    while suite.next_run(HOUR)[-1].status == "ok":
        pass
    began = suite.clock
    while not suite.changes and suite.clock < began + 5 * DAY:
        suite.next_run(HOUR)
    assert suite.actions == [("opened", "regression")]
    assert not suite.changes[0].findings[0].large
    assert suite.clock - began >= DAY


@pytest.mark.parametrize(("small_after", "status"), [("20h", "suspected"), ("0s", "regression")])
def test_small_after_zero_lifts_the_wait_and_the_young_baseline_rule(small_after, status):
    suite = Suite(60, confirm={"after": "0s", "small_after": small_after})
    suite.usual = passing(0.93)
    assert [suite.ask().status for _ in range(4)][-1] == status


def test_only_large_changes_alert_while_the_baseline_is_young():
    suite = Suite(60, schedule=HOURLY, keep_detector=True)
    suite.usual, began = passing(0.93), suite.clock
    while not suite.changes and suite.clock < began + 5 * DAY:
        suite.next_run(4 * HOUR)
    assert 3 * DAY <= suite.clock - began < 4 * DAY


@pytest.mark.parametrize(("period", "size", "days"), [(600.0, 44, 3), (HOUR, 44, 3), (DAY, 29, 9)])
def test_a_baseline_grows_a_little_for_some_days_and_is_then_frozen(period, size, days):
    suite = Suite(2, schedule=HOURLY, keep_detector=True)
    began = suite.clock
    for _ in range(int((days + 2) * DAY / period)):
        suite.next_run(period)
    times = [sample.at - began for sample in suite.recorded["c0"]]
    assert (len(times), round(max(times) / DAY)) == (size, days)


def test_changed_answers_never_join_the_baseline():
    suite = Suite(schedule=DAILY)
    suite.usual = reworded
    matured(suite)
    assert {len(samples) for samples in suite.recorded.values()} == {20}


@pytest.mark.parametrize("change", [failing, reworded])
@pytest.mark.parametrize("memory", [b"", b"\xc1 not memory"])
def test_an_incident_outlives_its_memory(change, memory):
    suite = Suite(**AT_ONCE)
    suite.usual = change
    status = suite.ask().status
    suite.memory = memory
    result = suite.ask()
    assert (result.status, len(suite.changes)) == (status, 1)
    assert result.regressed == ({f"c{n}" for n in range(5)} if change is failing else set())
    suite.memory, suite.usual = memory, constant
    assert (suite.ask().status, suite.actions[-1][0]) == ("ok", "recovered")


def test_a_suspicious_canary_widens_the_run_and_a_fluke_does_not():
    suite = Suite(10, case=lambda number: {"canary": number < 2}, **AT_ONCE)
    script = iter([failing])
    suite.special["c0"] = lambda case: next(script, constant)(case)
    assert (suite.ask("canary").status, suite.calls) == ("ok", 5)
    suite.special = {"c0": failing, "c7": failing}
    result = suite.ask("canary")
    assert (len(result.first_pass), result.regressed) == (2, {"c0", "c7"})


def test_a_new_served_model_widens_the_run_once_and_alerts_nobody():
    suite = Suite(10, case=lambda number: {"canary": number < 2}, **AT_ONCE)
    suite.usual = lambda case: graded(case, Answer(constant(case).answer.text, model="new"))
    assert (suite.ask("canary").status, suite.calls) == ("ok", 10)
    assert (suite.ask("canary").status, suite.calls) == ("ok", 12)


def test_a_detector_rebuilt_for_every_run_agrees_with_one_kept_alive():
    def story(keep_detector):
        suite = Suite(6, babbling(1, passing=0.9), schedule=DAILY, keep_detector=keep_detector)
        results = []
        for usual in (suite.usual, babbling(2, passing=0.4), babbling(3, passing=0.9)):
            suite.usual = usual
            results += [replace(each, first_pass=(), tracked=()) for _ in range(8) for each in suite.next_run(DAY)]
        return results, suite.actions

    rebuilt = story(keep_detector=False)
    assert rebuilt == story(keep_detector=True)
    assert (rebuilt[1][0], rebuilt[1][-1]) == (("opened", "regression"), ("recovered", "regression"))


def test_the_cap_on_confirmation_is_the_schedule_again_and_three_confirmations():
    suite = Suite(20, case=lambda number: {"canary": number < 5}, schedule={"canary": "0 * * * *", **DAILY})
    assert confirmation_cap(suite.policy, suite.cases) == 24 * 5 + 20 + 3 * 20 * 32
