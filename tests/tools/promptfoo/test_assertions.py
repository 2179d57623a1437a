"""Imported assertions, by the verdicts that they give."""

import base64
import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftd.tools.promptfoo import scripts
from driftd.tools.promptfoo.assertions import _items
from driftd.tools.promptfoo.scripted_assertions import get_assert
from tests.support.user_files import empty_folder, write  # noqa: F401
from tests.tools.promptfoo.test_import import Imported, asserting, bare_environment  # noqa: F401

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def verdicts(imported, output, calls=()):
    context = {"tool_calls": list(calls), "finish": "stop"}
    return [get_assert(output, context | check.options)["pass"] for check in imported.case.checks]


@pytest.mark.parametrize(
    ("assertion", "passing", "failing"),
    [
        ({"type": "javascript", "value": "JSON.parse(output).days === 30"}, '{"days": 30}', "not JSON"),
        ({"type": "not-javascript", "value": "JSON.parse(output).days === 30"}, '{"days": 1}', "not JSON"),
        ({"type": "javascript", "value": "const n = output.length; 1 / n;", "threshold": 0.5}, "ab", "abc"),
        ({"type": "javascript", "value": "output.includes(context.vars.q) // import this"}, "Hi you", "Bye"),
        ({"type": "javascript", "value": "output.length === 2"}, "\N{GRINNING FACE}", "a"),
        ({"type": "javascript", "value": "file://check.js:short"}, "ab", "abc"),
        ({"type": "equals", "value": 30, "transform": "JSON.parse(output).days"}, '{"days": 30}', "{}"),
        ({"type": "levenshtein", "value": "refund", "threshold": 1}, "refunds", "refunded"),
    ],
)
def test_scripts_and_transforms(assertion, passing, failing):
    write("check.js", "module.exports.short = (output) => ({pass: output.length < 3, score: 1, reason: 'r'});")
    imported = asserting(assertion)
    assert verdicts(imported, passing) + verdicts(imported, failing) == [True, False]


@pytest.mark.parametrize("kind", ["regex", "not-icontains-any", "equals"])
def test_a_check_that_can_give_another_verdict_is_listed(kind):
    name = kind.removeprefix("not-").removesuffix("-any")
    assert asserting({"type": kind, "value": "a"}).named("changed", f"{name} ")


def test_a_name_that_the_engine_lacks_is_an_error_and_no_failure():
    with pytest.raises(Exception, match="Blob is not defined"):
        verdicts(asserting({"type": "javascript", "value": "new Blob([output]).size > 0"}), "a")


def test_without_the_engine_javascript_is_named_with_the_remedy(monkeypatch):
    monkeypatch.setattr(scripts, "find_spec", lambda _: None)
    assert asserting({"type": "javascript", "value": "true"}).named("not_carried_over", "`javascript` extra") == ["one"]


def test_a_tool_call_is_graded_as_promptfoo_sees_it():
    tool = {"type": "function", "function": {"name": "refund", "parameters": {"type": "object", "required": ["id"]}}}
    assertions = [
        {"type": "is-json"},
        {"type": "is-valid-openai-tools-call"},
        {"type": "javascript", "value": "JSON.parse(output[0].function.arguments).id === 7"},
        {"type": "tool-call-f1", "value": ["refund"]},
    ]
    imported = Imported(providers=[{"id": "openai:a", "config": {"tools": [tool]}}], defaultTest={"assert": assertions})
    assert verdicts(imported, "", [{"name": "refund", "arguments": {"id": 7}}]) == [True] * 4
    assert verdicts(imported, "", [{"name": "refund", "arguments": {}}]) == [True, False, False, True]
    assert verdicts(imported, "No.") == [False] * 4


def test_a_sequence_of_tools():
    sequence = {"type": "trajectory:tool-sequence", "value": {"mode": "exact", "steps": ["find", "refund"]}}
    provider = {"id": "openai:a", "config": {"tools": [{"name": "find"}, {"name": "refund"}]}}
    (check,) = Imported(providers=[provider], defaultTest={"assert": [sequence]}).case.checks
    assert (check.type, check.value, check.options) == ("tool-order", ["find", "refund"], {"exact": True})


def test_faithfulness_is_judged_against_the_tests_context():
    imported = asserting({"type": "context-faithfulness", "threshold": 0.9}, vars={"context": "Refunds take 3 days."})
    assert imported.case.checks[0].value.endswith("this context: Refunds take 3 days.")
    assert imported.named("changed", "became an llm-rubric") == ["one"]


def test_quotes_keep_the_commas_of_an_item():
    write("tests.csv", 'q,__expected\nHi,"contains-all: ""2,500"",per year"\n')
    assert Imported(tests="file://tests.csv").case.checks[0].value == ["2,500", "per year"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text('a ,"', max_size=5), min_size=1, max_size=4))
def test_any_quoted_list_is_read_back(items):
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="").writerow(items)
    assert _items(text.getvalue()) == items


@pytest.mark.parametrize("image", ["file://dot.png", "data:image/png;base64," + base64.b64encode(PNG).decode()])
def test_an_image_becomes_an_attachment(image):
    Path("dot.png").write_bytes(PNG)
    parts = [
        {"type": "text", "text": "What?"},
        {"type": "image_url", "image_url": {"url": "{{image}}", "detail": "low"}},
    ]
    prompts = [json.dumps([{"role": "user", "content": parts}])]
    imported = Imported(prompts=prompts, tests=[{"description": "one", "vars": {"image": image}}])
    assert (imported.case.turns, Path("out", imported.case.attachments[0].path).read_bytes()) == (("What?",), PNG)
    assert imported.named("not_carried_over", "'detail'") == ["one"]
