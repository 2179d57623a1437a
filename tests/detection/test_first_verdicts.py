"""Plain changes, against a baseline recorded a moment ago."""

import random

import pytest

from driftd.answers import Answer, FaultKind, Finish, ToolCall, Usage
from driftd.reports.findings import summary
from tests.support.watched import Suite, babbling, constant, cycling, failing, fault, graded

AT_ONCE = {"confirm": {"after": "0s"}}
USUAL = {"constant": lambda: constant, "cycling": lambda: cycling("Yes.", "Yes, sure.", "Of course, yes")}
USUAL["random"] = lambda: babbling(1)


@pytest.mark.parametrize("usual", USUAL)
@pytest.mark.parametrize(("size", "samples"), [(1, 5), (3, 10), (20, 5), (20, 20)])
@pytest.mark.parametrize("schedule", [{}, {"full": "every 2s"}])
def test_a_broken_case_is_named_in_the_first_run_and_recovers(usual, size, samples, schedule):
    suite = Suite(size, USUAL[usual](), baseline={"samples": samples}, schedule=schedule, **AT_ONCE)
    run = suite.tick if schedule else suite.ask
    assert run().status == "ok"
    suite.special["c0"] = failing
    result = run()
    assert (result.status, result.regressed) == ("regression", {"c0"})
    assert [(each.kind, each.scope) for each in result.findings if each.scope == "case"] == [("regression", "case")]
    assert run().status == "regression"
    suite.special.clear()
    if schedule:  # a frequent one waits a run, in case the break comes back
        assert run().status == "regression"
    assert run().status == "ok"
    assert suite.actions == [("opened", "regression"), ("recovered", "regression")]


@pytest.mark.parametrize("usual", USUAL)
@pytest.mark.parametrize("samples", [5, 20])
@pytest.mark.parametrize("broken", [2, 7, 15, 20])
def test_just_the_broken_cases_are_named(usual, samples, broken):
    suite = Suite(20, USUAL[usual](), baseline={"samples": samples}, **AT_ONCE)
    suite.special = {f"c{n}": failing for n in range(broken)}
    assert suite.ask().regressed == set(suite.special)
    assert suite.ask().regressed == set(suite.special)
    suite.special.clear()
    assert suite.ask().status == "ok"
    assert suite.actions == [("opened", "regression"), ("recovered", "regression")]


def calling(name, **arguments):
    return lambda case: graded(case, Answer("", Finish.TOOL_CALLS, tool_calls=(ToolCall(name, arguments),)))


def saying(text, **fields):
    return lambda case: graded(case, Answer(text, **fields))


CHANGES = {
    "reworded": lambda: (constant, saying("Certainly, that would be a yes from us."), 'yes from us." is new'),
    "other cycle": lambda: (cycling("Yes.", "Sure.", "Fine"), cycling("Aye!", "Indeed", "Quite so"), "wording is new"),
    "other words": lambda: (babbling(1), babbling(2, ["kindly", "note", "that", "our", "policy"]), "wording is new"),
    "Chinese": lambda: (
        babbling(3, "退款订单今天发货", joint=""),
        babbling(2, "抱歉无法处理请求", joint=""),
        "wording",
    ),
    "script": lambda: (constant, saying("Да, конечно, это так."), "Cyrillic"),
    "tool": lambda: (calling("refund", order="A1"), calling("escalate", order="A1"), "now call escalate(order)"),
    "argument": lambda: (calling("refund", order="A1"), calling("refund", order="B7"), '"B7"})" is new'),
    "finish": lambda: (saying("Yes"), saying("Yes", finish=Finish.LENGTH), "finish reason is now length"),
    "fences": lambda: (saying('{"a": 1}'), saying('```json\n{"a": 1}\n```'), "in code fences"),
    "keys": lambda: (saying('{"a": 1}'), saying('{"b": 1}'), "JSON with the keys b"),
    "empty": lambda: (constant, saying(""), "now empty"),
    "huge": lambda: (saying("yes " * 50), saying("yes " * 25_000), "times longer"),
    "billing": lambda: (saying("Yes", usage=Usage(90)), saying("Yes", usage=Usage(150)), "150 prompt tokens"),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("size", "changed", "samples"), [(1, 1, 5), (3, 3, 10), (8, 8, 5), (8, 1, 20)])
def test_changed_answers_that_still_pass_are_drift(change, size, changed, samples):
    old, new, words = CHANGES[change]()
    suite = Suite(size, old, baseline={"samples": samples}, **AT_ONCE)
    suite.special = {f"c{n}": new for n in range(changed)}
    result = suite.ask()
    assert (result.status, result.regressed) == ("drift", frozenset())
    assert words in summary(result.findings[0])
    assert {case for finding in result.findings for case in finding.cases} == set(suite.special)
    suite.special.clear()
    assert suite.ask().status == "ok"
    assert suite.actions == [("opened", "drift"), ("recovered", "drift")]


@pytest.mark.parametrize("failures", [1, 2])
@pytest.mark.parametrize("size", [1, 10])
def test_a_few_failures_are_a_fluke(failures, size):
    suite = Suite(size, **AT_ONCE)
    left = iter(range(failures, -99, -1))
    suite.special["c0"] = lambda case: failing(case) if next(left) > 0 else constant(case)
    result = suite.ask()
    assert (result.status, result.dismissed, suite.changes) == ("ok", 1, [])
    assert size + 3 <= suite.calls <= size + 7


@pytest.mark.parametrize(("size", "samples"), [(1, 5), (5, 10), (20, 20)])
def test_noisy_unchanged_answers_never_alert(size, samples):
    suite = Suite(size, babbling(size, passing=0.8), baseline={"samples": samples}, **AT_ONCE)
    assert {suite.ask().status for _ in range(60)} == {"ok"}


def test_identical_answers_cost_nothing_more_and_score_zero():
    suite = Suite(10)
    result = suite.ask()
    assert (result.status, result.drift_score, suite.calls) == ("ok", 0.0, 10)


def test_errors_on_a_third_of_calls_hide_nothing():
    suite, rng = Suite(10, **AT_ONCE), random.Random(3)
    suite.usual = lambda case: fault(case) if rng.random() < 0.3 else constant(case)
    suite.special = {"c1": fault, "c2": lambda case: fault(case) if rng.random() < 0.3 else failing(case)}
    results = [suite.ask() for _ in range(3)]
    assert results[-1].regressed == {"c2"}
    assert suite.actions == [("opened", "regression"), ("opened", "errors")]
    assert suite.changes[1].findings[0].cases == ("c1",)


@pytest.mark.parametrize("kind", [FaultKind.SERVER, FaultKind.BUDGET])
def test_a_confirmation_without_answers_settles_nothing(kind):
    suite = Suite(4, **AT_ONCE)
    script = iter([failing])
    suite.special["c0"] = lambda case: next(script, lambda case: fault(case, kind))(case)
    result = suite.ask()
    assert (result.status, result.dismissed, suite.opened) == ("inconclusive", 0, 0)


@pytest.mark.parametrize("samples", [1, 2])
def test_a_break_that_a_tiny_baseline_cannot_confirm_is_suspected_and_never_a_fluke(samples):
    suite = Suite(1, baseline={"samples": samples}, **AT_ONCE)
    suite.usual = failing
    for _ in range(3):
        result = suite.ask()
        assert result.status != "ok"
        assert result.dismissed == 0
    assert samples > 1 or (result.status, suite.calls) == ("suspected", 3 * 32)


def test_cases_of_a_confirmed_group_are_not_chased_for_long():
    suite = Suite(10, baseline={"samples": 3}, **AT_ONCE)
    suite.usual = failing
    assert (len(suite.ask().regressed), suite.calls) == (10, 10 * 32)


def test_an_outage_neither_opens_nor_closes_an_incident():
    suite = Suite(4, **AT_ONCE)
    suite.usual = fault
    assert (suite.ask().status, suite.calls) == ("inconclusive", 4)
    suite.usual = failing
    suite.ask()
    suite.usual = fault
    assert suite.ask().status == "inconclusive"
    assert suite.actions == [("opened", "regression")]
