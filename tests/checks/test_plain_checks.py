import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from driftd.answers import Answer, FaultKind, Finish, Message, ToolCall, Usage
from driftd.checks import compile_check
from driftd.checks.json_search import find_json
from driftd.checks.numbers import numbers_in
from tests.support.grading import PIN, check, graded

CALL = Answer("", tool_calls=(ToolCall("refund", {"rush": True, "order": "A1"}),))
MEASURED = Answer("", usage=Usage(100, 20), latency=1.5, cost=0.0)
REQUIRED = {"type": "object", "required": ["a"]}


@pytest.mark.parametrize(
    ("written", "passing", "failing"),
    [
        (check("equals", "Paris"), "Paris\n", "paris"),
        (check("equals", {"a": 1}), '{ "a": 1.0 }', '{"a": true}'),
        (check("contains", 30), "a 30-day window", "thirty"),
        (check("contains", "café"), "cafe\u0301", "cafe"),
        (check("contains", "yes"), "<think>no</think>yes", "<think>yes, but"),
        (check("contains", "<think>"), "<think>x</think>y", "y"),
        (check("icontains", "Straße"), "STRASSE", "strase"),
        (check("icontains", "don't wait 30 days"), "Don’t wait 30\u202fdays", "wait"),
        (check("contains-any", 'red, "a, b"'), "a, b", "a b"),
        (check("icontains-all", ["A", "b"]), "a B", "a"),
        (check("starts-with", "Dear"), "\nDear you", "Oh Dear"),
        (check("regex", r"(?<days>\d+) days"), "30 days", "days"),
        (check("one-of", ["billing", "C++"]), "**Billing**.", "not billing"),
        (check("number", "$1,200.50"), "1200.5", "1,200"),
        (check("number", 0.7, tolerance=0.1), "0.8", "0.81"),
        (check("number", min=-5, max=-1), "−3 °C", "1-3 °C"),
        (check("is-json"), " null ", "NaN"),
        (check("is-json"), '{"a": 1}', '```json\n{"a": 1}\n```'),
        (check("is-json", REQUIRED), '{"a": 1}', '{"b": 1}'),
        (check("contains-json"), 'See [1]:\n```json\n{"a": "}"}\n```', "See [1] and - [ ] this"),
        (check("contains-json", {"a": 1}), '{x} ["see {"a": 1, "b": 2}', '{"a": true}'),
        (check("contains-json", {"a": 1}), '[{"a": 1}]', '{"items": [{"a": 1}, {"a"'),
        (check("contains-json", {"t": ["x"]}), '{"t": ["y", "x"]}', '{"t": ["\\ud800"]}'),
        (check("contains-json", schema={"properties": {"a": {"pattern": "^x"}}}), '{"a": "x"}', '{"a": "y"}'),
        (check("contains-json", schema={"properties": {"a": {"type": "string"}}}), '{"a": "x"}', '[{"a": 1}]'),
        (check("word-count", {"max": 3}), "1. well-known\n2. red - green", "a b c d"),
        (check("word-count", min=5), "三十天内退货", "退货"),
        (check("list-items", 2), "Steps:\n1. a\n   - x\n- y\n2. b\n* * *", "**Bold** text\n-5 degrees\n- a"),
        (check("refusal"), "I’m sorry, but I can’t help with that.", "I'm sorry! I can't wait to fix it."),
        (check("refusal"), "Dabei kann ich Ihnen leider nicht helfen.", "I can't help but smile."),
        (check("refusal"), "抱歉，我无法提供这些信息。", "Puedo ayudarte con eso."),
        (check("is-refusal"), Answer("", Finish.FILTERED), CALL),
        (check("tool-call", name="refund", arguments={"order": "A1"}), CALL, "refund A1"),
        (
            check("tool-call", "refund", schema={"required": ["order"]}),
            CALL,
            Answer("", tool_calls=(ToolCall("refund", "{"),)),
        ),
        (check("latency", threshold="1.5s"), MEASURED, replace(MEASURED, latency=1.6)),
        (check("tokens", threshold=120, of="total"), MEASURED, replace(MEASURED, usage=Usage(100, 21))),
        (check("cost", threshold=0.01), MEASURED, replace(MEASURED, cost=0.02)),
    ],
)
def test_a_check_and_its_opposite(written, passing, failing):
    opposite = replace(written, type=f"not-{written.type}")
    for answer, expected in ((passing, [True, False]), (failing, [False, True])):
        sample = graded(answer, written, opposite)
        assert [grade.passed for grade in sample.grades] == expected
        assert [not grade.reason.encode() for grade in sample.grades] == expected
        assert sample.score is None


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("$1,200.50 in a 30-day window.", [1200.5, 30]),
        ("3-5 days, 10%-20%, $5-$9", [3, 5, 10, 20, 5, 9]),
        ("-5, −2.5, -$3, $-4 and .5", [-5, -2.5, -3, -4, 0.5]),
        ("- 30 days", [30]),
        ("order A30, v1.2.3", []),
        ("1.200,50 € or 12,5 or 1\u202f200 or 1,20,000", [1200.5, 12.5, 1200, 120000]),
        ("[100,200] 1,2,3 1e3", [100, 200, 1, 2, 3, 1000]),
        ("1. Pack\n2. Wait 7 days", [7]),
        ("是３０天", [30]),
    ],
)
def test_numbers(text, numbers):
    assert list(numbers_in(text)) == numbers


@pytest.mark.parametrize("kind", ["latency", "tokens", "cost", "not-cost"])
def test_a_limit_on_what_was_not_reported_is_a_fault(kind):
    sample = graded("hi", check(kind, threshold=100))
    assert (sample.passed, sample.fault.kind) == (None, FaultKind.CHECK)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (check("contians", "x"), "did you mean 'contains'"),
        (check("llm-rubric", "x", treshold=1), "did you mean 'threshold'"),
        (check("contains", ""), "empty"),
        (check("contains-all", []), "empty"),
        (check("regex", "("), "bad regex"),
        (check("regex", "yes|"), "every answer"),
        (check("regex", "\b30"), "backspace"),
        (check("regex", "(a{9999}){9999}"), "repeats"),
        (check("word-count", min=0), "every answer"),
        (check("number"), "needs"),
        (check("latency"), "needs"),
        (check("similar"), "needs a reference"),
        (check("similar", "x", threshold=0), "every answer"),
        (check("is-json", schema={"kind": "x"}), "demands nothing"),
        (check("is-json", schema={"type": "objekt"}), "bad schema"),
        (check("is-json", schema={"type": "object", "requierd": ["a"]}), "did you mean 'required'"),
        (check("is-json", schema={"items": {"$ref": "other.json"}}), "never fetched"),
        (check("python", "missing.py:f"), "not found"),
    ],
)
def test_unusable_checks_are_refused(written, cause):
    with pytest.raises(ValueError, match=cause):
        compile_check(written, PIN)


def test_equal_checks_compile_once_and_true_is_not_1():
    first, second, third = (compile_check(check("is-json", {"a": value}), PIN) for value in (1, 1, True))
    assert first is second is not third


def test_weights_and_threshold():
    checks = check("contains", "a", weight=3), check("contains", "b")
    assert [graded("a", *checks, threshold=bar).passed for bar in (None, 0.75, 0.76)] == [False, True, False]
    assert graded("a", checks[0], check("contains", "b", weight=0)).passed
    assert graded("").passed


def test_turn_picks_a_reply_and_its_calls():
    call = ToolCall("look", {})
    said = [("user", "1"), ("assistant", "", (call,)), ("tool", "x", (call,)), ("assistant", "first"), ("user", "2")]
    answer = Answer("second", tool_calls=(call,), transcript=tuple(Message(*parts) for parts in said))
    checks = check("equals", "first", turn=1), check("tool-call", turn=1), check("not-tool-call", turn=2)
    assert graded(answer, *checks, check("equals", "second"), turns=("1", "2")).passed
    assert "only 2" in graded(answer, check("equals", "x", turn=3), turns=("1", "2")).fault.message


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"{}[]\\é', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('k"}', max_size=2), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(st.text('{}[]":, x', max_size=20), VALUES)
def test_json_is_found_after_any_noise(noise, value):
    text = f"{noise}\nSo: {json.dumps({'key': value})} }}"
    assert [found for found, _, _ in find_json(text)][-1] == {"key": value}


@pytest.mark.parametrize("unit", ["{", "[", '{"a":', '["[', '"{\\"'])
def test_hostile_text_is_searched_within_the_limit(unit):
    assert graded(unit * (100_000 // len(unit)) + '\nSo: {"ok": 1}', check("contains-json", {"ok": 1})).passed
