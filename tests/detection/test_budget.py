"""The levels of all tests that could ever be made add up to no more than the budget."""

import pytest

from benchmarks.detection.simulation import DAILY, HOURLY, policy_of
from driftd.config.cases.models import Case, Check
from driftd.detection.alpha import level
from driftd.detection.outlook import outlook
from driftd.detection.subjects import Subjects
from driftd.detection.tuning.budget import RUN_SHARES
from driftd.detection.tuning.spending import LARGEST_PANEL
from driftd.reports.findings import summary
from tests.support.watched import Suite, failing


@pytest.mark.parametrize("schedule", [{}, DAILY, HOURLY, {"full": "every 10m"}, {"full": "0 0 1 1 *"}])
def test_a_year_of_confirmations_stays_within_the_budget(schedule):
    policy = policy_of(schedule=schedule)
    scheduled = 4 * sum(level(policy, number) for number in range(1, 20_000))
    # A level is the larger of two that are counted apart, so each is added up with the other at its least.
    by_confirmation = 4 * sum(level(policy, number, 10**9) for number in range(1, 20_000))
    by_request = sum(level(policy, 10**9, earlier) for earlier in range(20_000))
    assert 0.095 < scheduled + by_confirmation + by_request <= 0.1


def test_the_shares_of_all_subjects_add_up_to_one():
    cases = [Case(f"c{n}", ("?",), tags=(f"t{n % 3}",), canary=n < 5, min_pass_rate=n / 20) for n in range(12)]
    subjects = Subjects(cases, RUN_SHARES, policy_of(min_pass_rate=0.5, tags={"t1": {"min_pass_rate": 0.7}}))
    assert sum(map(subjects.share, subjects.all)) == pytest.approx(1)


def test_a_large_suite_is_tested_on_a_panel_and_every_broken_case_is_still_named():
    suite = Suite(LARGEST_PANEL + 150, baseline={"samples": 10}, confirm={"after": "0s"})
    suite.special = {case.id: failing for case in suite.cases[::2]}
    result = suite.ask()
    assert result.regressed == set(suite.special)
    assert [summary(each).partition(",")[0] for each in result.findings] == ["Across 250 cases sampled from 400"]
    assert suite.calls < 6 * len(suite.cases)


def test_the_outlook_says_what_a_suite_can_confirm():
    def ahead(size, samples):
        cases = [Case(f"c{n}", ("?",), (Check("contains", "x"),)) for n in range(size)]
        counts = {case.id: (samples // 2 if case.id == "c1" else samples, samples) for case in cases}
        return outlook(policy_of(schedule=DAILY), cases, counts)

    assert ahead(1, 2).smallest_drop is None
    assert ahead(5, 20).smallest_drop > ahead(20, 20).smallest_drop > ahead(20, 100).smallest_drop > 0
    assert ahead(20, 20).unreliable == ("c1",)
    assert 608 < ahead(20, 20).calls_per_month <= 608 * 1.2
    assert "In 19 of 20 cases" in " ".join(ahead(20, 20).notes)
