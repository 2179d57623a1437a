"""Shifts that all cases share, a varying mix of backends, and a cache that says nothing."""

import itertools
import random

import numpy as np
import pytest

from benchmarks.detection import noisy
from benchmarks.detection.simulation import DAILY, DAY, HOUR
from driftd.answers import Answer
from driftd.detection.history import History
from driftd.detection.paused import PausedTest
from driftd.detection.profile import FAILED, NOVELTY
from driftd.detection.tally import NOTHING, SHARES, Tally
from driftd.reports.findings import summary
from tests.support.watched import Suite, babbling, constant, failing, fault, graded

REGRESSION = [("opened", "regression")]


class Steady(Suite):
    """40 cases, each of which fails now and then in its own way. Four quiet days have passed."""

    def __init__(self, **settings):
        self.passing, self.rng = 0.97, random.Random(1)
        super().__init__(40, self.reply, schedule=DAILY, keep_detector=True, **settings)
        assert {result.status for result in self.days(4)} == {"ok"}

    def reply(self, case):
        return constant(case) if self.rng.random() < self.passing else graded(case, f"As for {case}, no.", False)

    def days(self, count):
        return [result for _ in range(count) for result in self.next_run(DAY)]


def test_a_dip_of_one_day_is_suspected_and_pages_nobody():
    suite = Steady()
    suite.passing = 0.84
    [result] = suite.days(1)
    assert result.status == "suspected"
    assert "no more than a bad day" in summary(result.findings[0])
    suite.passing = 0.97
    assert (suite.days(3)[-1].status, suite.changes) == ("ok", [])


def test_a_day_without_failures_buys_no_calls():
    passing, rng = 0.9, random.Random(1)
    suite = Suite(
        20,
        lambda case: constant(case) if rng.random() < passing else graded(case, f"As for {case}, no.", False),
        schedule=DAILY,
    )
    passing = 1
    suite.next_run(DAY)
    assert suite.calls == 20


def test_a_calm_history_does_not_turn_that_dip_into_a_page(monkeypatch):
    suite = Steady()
    monkeypatch.setattr(History, "shift_variance", np.full(len(NOTHING.size), 0.04**2))
    suite.passing = 0.84
    assert ([suite.next_run(HOUR)[0].status for _ in range(8)][-1], suite.changes) == ("suspected", [])


def test_a_dip_that_stays_opens_an_incident_within_a_week():
    suite = Steady()
    suite.passing = 0.84
    suite.days(2)
    assert suite.changes == []
    suite.days(5)
    assert suite.actions == REGRESSION


@pytest.mark.parametrize("trouble", ["30 points", "a new kind", "a floor"])
def test_what_is_no_noise_pages_after_the_short_wait(trouble):
    suite = Steady(**{"min_pass_rate": 0.9} if trouble == "a floor" else {})
    suite.passing = {"30 points": 0.65, "a floor": 0.8}.get(trouble, 0.97)
    if trouble == "a new kind":
        busy = "Service busy, kindly retry"
        suite.usual = lambda case: graded(case, busy, False) if suite.rng.random() < 0.15 else suite.reply(case)
    suite.days(1)
    assert suite.actions == REGRESSION


def test_one_failure_of_an_unseen_kind_buys_a_pass_only_once():
    suite, passes = Steady(), []
    suite.passing = 1.0
    for _ in range(2):
        script, suite.calls = iter([graded("c0", "Service busy, kindly retry later", False)]), 0
        suite.special["c0"] = lambda case, script=script: next(script, constant(case))
        suite.days(1)
        passes.append(suite.calls // 40)
    assert passes == [2, 1]


@pytest.mark.parametrize(("passing", "days"), [(0.66, 1), (0.84, 7)])
def test_a_fall_is_found_as_soon_after_two_quiet_months(passing, days):
    suite = Steady()
    suite.days(60)
    suite.passing = passing
    suite.days(days)
    assert suite.actions == REGRESSION


def test_earlier_incidents_teach_nothing_that_would_excuse_the_next():
    suite = Steady()
    for count in range(1, 5):
        suite.passing = 0.66
        suite.days(1)
        suite.passing = 0.97
        assert (suite.days(4)[-1].status, suite.opened) == ("ok", count)


def test_a_baseline_that_had_few_failures_by_luck_does_not_make_each_bad_day_a_page():
    suite = Steady()
    suite.passing = 0.995
    suite.accept()
    for suite.passing in [0.98] * 6 + [0.97, 0.98, 0.88, 0.97] * 5:
        suite.days(1)
    assert suite.opened == 0


def test_a_bad_day_is_no_third_backend_just_because_the_baseline_lacks_its_failures(monkeypatch):
    passing, rng = 0.96, random.Random(1)
    reasons = list(itertools.permutations(["not", "now", "here", "sorry", "friend"]))

    def reply(case):
        return constant(case) if rng.random() < passing else graded(case, " ".join(rng.choice(reasons)), False)

    suite = Suite(40, reply, schedule=DAILY, keep_detector=True)
    monkeypatch.setattr(History, "is_mixed", True)
    monkeypatch.setattr(History, "has_wobbled", SHARES)
    for _ in range(4):
        suite.next_run(DAY)
    passing = 0.68
    suite.next_run(DAY)
    assert suite.changes == []


def test_one_case_that_breaks_on_a_bad_day_is_told_from_the_rest():
    suite = Steady()
    suite.passing, suite.special["c0"] = 0.84, failing
    assert suite.days(1)[-1].regressed == {"c0"}


def test_steady_answers_that_change_for_the_better_are_drift():
    suite = Steady()
    suite.special = {f"c{n}": failing for n in range(20)}
    suite.accept()
    suite.days(4)
    suite.special = {}
    suite.days(1)
    assert [(each.kind, each.scope) for each in suite.open_findings] == [("drift", "overall")]


def test_a_case_whose_drift_came_and_went_is_reported_again_only_if_it_changes_completely():
    rng, suite = random.Random(4), Suite(6, schedule=DAILY, keep_detector=True, baseline={"samples": 40})

    def opened_after_days_with(share):
        suite.special["c0"] = lambda case: graded(case, "Maybe") if rng.random() < share else constant(case)
        for _ in range(6):
            suite.next_run(DAY)
        return suite.opened

    assert list(map(opened_after_days_with, (0, 0, 0.8, 0, 0.8, 1))) == [0, 0, 1, 1, 1, 2]


def test_a_slow_ramp_is_not_learned_as_usual():
    suite = Steady()
    for day in range(100):
        suite.passing = 0.97 - 0.002 * day
        if suite.days(1) and suite.changes:
            break
    assert suite.actions == REGRESSION


def test_a_mix_of_two_backends_is_reported_once_and_hides_no_third():
    rng, share = random.Random(2), 0.2
    suite = Suite(
        12, lambda case: graded(case, f"{'Indeed so' if rng.random() < share else 'Yes'}, {case}."), schedule=DAILY
    )
    share = 0.8
    suite.next_run(DAY)
    assert suite.actions == [("opened", "drift")]
    suite.accept()
    for day in range(15):
        share = (0.2, 0.2, 0.5, 0.8, 0.2)[day % 5]
        suite.next_run(DAY)
    assert suite.opened == 1
    suite.usual = lambda case: graded(case, "Ja, natürlich, sehr gerne.")
    suite.next_run(DAY)
    assert suite.opened == 2


def history_of(levels):
    """A day of 200 standard readings at each level."""
    history, ones, rng = History(), np.ones_like(NOTHING.size), np.random.default_rng(0)
    for day, level in enumerate(levels):
        history.begin(day, NOTHING._replace(size=200 * ones), 20)
        moved = (200 * level + rng.normal(0, 200**0.5)) * (np.arange(len(ones)) == NOVELTY)
        day_of = NOTHING._replace(size=200 * ones, moved=moved, from_baseline=moved, variances=200 * ones)
        history.add(day_of, 0 * ones, quiet=True, explained=False)
    return history


@pytest.mark.parametrize(
    ("levels", "mixed"),
    [([0] * 20, False), ([0] * 10 + [1] * 10, False), (np.linspace(0, 1, 20), False), ([0.3, -0.3, 0, 0.2] * 5, True)],
)
def test_only_movement_from_day_to_day_is_learned_as_noise_and_it_outlives_a_baseline(levels, mixed):
    history = History(history_of(levels).stored())
    assert history.is_mixed == history.for_new_baseline().is_mixed == mixed
    assert history.for_new_baseline().today.size[FAILED] == 0


def after_days_of_failures(shift, seed):
    """Four months of 20 answers a day, which typically fail 5% of the time."""
    history, rng, failed = History(), np.random.default_rng(seed), np.arange(len(NOTHING.size)) == FAILED
    for day in range(120):
        moved = (rng.binomial(20, 1 / (1 + 19 * np.exp(rng.normal(0, shift)))) - 1) * failed
        day_of = Tally(20 * failed, moved, moved**2, moved, 0.95 * failed, 1.0 * failed)
        history.begin(day, day_of, 20)
        history.add(day_of, 0 * moved, quiet=True, explained=False)
    return history


@pytest.mark.parametrize(("shift", "wobbles"), [(0, False), (0.5, True), (0.9, True)])
def test_a_failure_a_day_is_enough_to_tell_a_calm_endpoint_from_one_that_wobbles(shift, wobbles):
    assert {after_days_of_failures(shift, seed).has_wobbled[FAILED] for seed in range(3)} == {wobbles}


def test_wobble_is_learned_from_the_first_days_alone():
    history, first_pass = History(), NOTHING._replace(size=np.ones_like(NOTHING.size))
    seen = []
    for day in range(30):
        history.begin(day, first_pass, 20)
        history.note_wording(0.8 if day < 10 else 3.0)
        history.add(first_pass, 0 * first_pass.size, quiet=True, explained=False)
        seen.append(history.wobble)
    assert seen[0] == 1 < seen[9] == seen[-1]
    assert history.for_new_baseline().wobble == 1


def behind_a_cache(usual, **settings):
    suite = Suite(12, usual, schedule=DAILY, keep_detector=True, **settings)
    suite.endpoint = noisy.cached(suite.endpoint, HOUR, suite.clock)
    return suite


def test_one_failure_that_a_cache_replays_is_no_regression_until_fresh_runs_repeat_it():
    suite = behind_a_cache(babbling(1))
    suite.special["c0"] = failing
    for _ in range(4):
        [result] = suite.next_run(DAY)
        assert result.status == "suspected"
        assert "as from a cache" in summary(result.findings[0])
    assert suite.next_run(DAY)[-1].regressed == {"c0"}


def test_a_cache_hides_no_break_that_one_answer_per_case_can_show():
    suite = behind_a_cache(babbling(1))
    suite.special = {f"c{n}": failing for n in range(7)}
    suite.next_run(DAY)
    assert suite.actions == REGRESSION


@pytest.mark.parametrize(("seconds", "status"), [(0.01, "suspected"), (0.9, "regression")])
def test_where_answers_never_vary_only_their_speed_tells_of_a_cache(seconds, status):
    suite = Suite(8, lambda case: graded(case, Answer("Yes", latency=1.0)), confirm={"after": "0s"})
    suite.usual = lambda case: graded(case, Answer("No" if case == "c0" else "Yes", latency=seconds), case != "c0")
    assert suite.ask().status == status


def test_a_paused_test_goes_on_only_with_answers_that_came_after_its_decision():
    suite = Suite(2, keep_detector=True)
    drawn = {"first": [graded("c0", f"first {n}") for n in range(4)], "second": [fault("c0"), graded("c0", "second")]}
    suite.samples_of_run = lambda run_id, cases: drawn[run_id]
    for skipped, kept in (({}, ["first 1", "first 2", "first 3"]), ({"c0": 3}, ["first 3"])):
        found = PausedTest(0.01, 1, list(drawn), skipped).samples(suite, ["c0", "c1"])
        assert ([each.answer.text for each in found["c0"]], found["c1"]) == ([*kept, "second"], [])


def recorded_through_a_cache(usual):
    suite = Suite(12, usual, schedule=DAILY)
    suite.endpoint = noisy.cached(suite.endpoint, HOUR, 0)
    suite.accept()
    return suite


def test_a_baseline_of_replays_gives_no_verdict_when_the_cache_expires():
    suite = recorded_through_a_cache(babbling(1, passing=0.7))
    results = [each for _ in range(12) for each in suite.next_run(DAY)]
    assert {each.status for each in results} == {"suspected"} and not suite.changes
    assert "as from a cache" in summary(results[-1].findings[0])
    assert suite.calls <= 12 * (12 + 3)


@pytest.mark.parametrize(
    ("change", "kind"),
    [(babbling(2, passing=0), "regression"), (lambda case: graded(case, f"Note: {babbling(case)(case)}"), "drift")],
)
def test_a_baseline_of_replays_hides_no_change_that_all_cases_share(change, kind):
    suite = recorded_through_a_cache(babbling(1))
    suite.usual = change
    suite.next_run(DAY)
    assert suite.actions == [("opened", kind)]


@pytest.mark.parametrize(("quiet_days", "runs"), [(0, 2), (2, 1)])
def test_new_answers_at_temperature_0_count_once_they_have_outlasted_any_cache(quiet_days, runs):
    suite = Suite(12, lambda case: babbling(case)(case), schedule=DAILY)
    for _ in range(quiet_days):
        suite.next_run(DAY)
    suite.usual = lambda case: babbling(f"new {case}")(case)
    assert [suite.next_run(DAY) and suite.opened for _ in range(runs)] == [0] * (runs - 1) + [1]


@pytest.mark.parametrize(("share", "days"), [(0.97, 2), (1, 1)])
def test_where_answers_wobble_a_case_pages_at_once_only_if_a_familiar_failure_is_all_that_it_gives(share, days):
    def mostly_yes(case, failures=0.1):
        return graded(case, "No", False) if next(turns) % 100 >= 100 * (1 - failures) else graded(case, "Yes")

    turns = itertools.count(step=37)
    suite = Suite(6, mostly_yes, schedule=DAILY, keep_detector=True)
    for _ in range(4):
        suite.next_run(DAY)
    suite._detector.state.wavered.add(0)
    suite.special["c0"] = lambda case: mostly_yes(case, share)
    assert [suite.next_run(DAY) and suite.opened for _ in range(days)] == [0] * (days - 1) + [1]
