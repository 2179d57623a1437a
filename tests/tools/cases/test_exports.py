"""Exports of tracing tools and SDKs. The records are made up, in the shapes that those tools write."""

import csv
import io
import json

import pytest
from google.genai import types
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from driftd.config.cases.writing import case_fields
from driftd.errors import UserError
from driftd.tools.cases.drafts import draft_from_log
from driftd.tools.cases.logs.reading import read_log
from tests.support.user_files import empty_folder, write  # noqa: F401

QUESTION, ANSWER, OTHER = "Is the blue tent in stock?", "Yes, we have it in the warehouse.", "Do you ship to Canada?"
ARGUMENTS = {"item": "blue tent"}
SYSTEM, USER = {"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}
CALL = {"id": "c1", "type": "function", "function": {"name": "stock", "arguments": json.dumps(ARGUMENTS)}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
LOOP = [SYSTEM, USER, CALLING, {"role": "tool", "content": "4", "tool_call_id": "c1"}]
FINAL = {"role": "assistant", "content": ANSWER, "tool_calls": None, "refusal": None}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(*records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]))
    writer.writeheader()
    for record in records:
        writer.writerow({key: json.dumps(it) if isinstance(it, dict | list) else it for key, it in record.items()})
    return text.getvalue()


def imported(text, name="log.jsonl", limit=30):
    return [case_fields(case) for case in draft_from_log(write(name, text), limit, 3).cases]


def observation(number, kind, given, returned, **more):
    return {
        "id": f"o{number}",
        "traceId": "t1",
        "projectId": "p",
        "type": kind,
        "name": "stock",
        "level": "DEFAULT",
        "startTime": f"2026-01-01T10:00:0{number}.000Z",
        "parentObservationId": None,
        "input": given,
        "output": returned,
        **more,
    }


def trace(given, returned, **more):
    return {"id": "t1", "bookmarked": False, "sessionId": None, "input": given, "output": returned, **more}


def run(number, kind, inputs, outputs, parent=None, **more):
    return {
        "id": f"r{number}",
        "name": "stock",
        "run_type": kind,
        "inputs": inputs,
        "outputs": outputs,
        "error": None,
        "session_id": "the-project",
        "trace_id": parent or f"r{number}",
        "parent_run_id": parent,
        "start_time": f"2026-01-01 10:00:0{number}.000000",
        "feedback_stats": None,
        **more,
    }


def serialised(name, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", name], "kwargs": fields}


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    return (
        {"arrayValue": {"values": list(map(any_value, value))}} if isinstance(value, list) else {"stringValue": value}
    )


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items() if value]


def otlp(*spans):
    written = [
        {"traceId": "ab", "spanId": f"s{at}", "kind": 3, "startTimeUnixNano": f"170{at}", "attributes": pairs(it)}
        for at, it in enumerate(spans)
    ]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {"name": "app"}, "spans": written}]}]}


def chat_span(question, part, encode=json.dumps):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": encode([{"role": "user", "parts": [{"type": "text", "content": question}]}]),
        "gen_ai.output.messages": encode([{"role": "assistant", "parts": [part], "finish_reason": "stop"}]),
    }


def event(name, body):
    return {"traceId": "ab", "spanId": "s1", "eventName": name, "body": any_value(body)}


OBSERVATIONS = [
    observation(2, "GENERATION", LOOP, FINAL),
    observation(1, "GENERATION", {"messages": LOOP[:2]}, CALLING),
]
LANGCHAIN_CALL = {"name": "stock", "args": ARGUMENTS, "id": "c1", "type": "tool_call"}
GENERATIONS = {"generations": [[{"text": "", "message": serialised("AIMessage", tool_calls=[LANGCHAIN_CALL])}]]}
HUMAN = {"type": "human", "content": QUESTION, "additional_kwargs": {}, "name": None}
CALL_PART = {"type": "tool_call", "id": "c1", "name": "stock", "arguments": ARGUMENTS}
GEMINI_CALL = types.Content(role="model", parts=[types.Part.from_function_call(name="stock", args=ARGUMENTS)])
GEMINI_RESPONSE = types.GenerateContentResponse(candidates=[types.Candidate(content=GEMINI_CALL)])
GEMINI_USER = types.UserContent(QUESTION)

EXPORTS = {
    "langfuse-trace.json": json.dumps(trace({"args": [QUESTION], "kwargs": {}}, ANSWER, observations=OBSERVATIONS)),
    "langfuse-download.json": json.dumps({"trace": trace(json.dumps(QUESTION), None), "observations": OBSERVATIONS}),
    "langfuse-page.json": json.dumps({"data": OBSERVATIONS, "meta": {"page": 1}}),
    "langfuse-observations.csv": table(*OBSERVATIONS),
    "langfuse-tool.jsonl": lines(
        observation(1, "AGENT", {"question": QUESTION}, {"answer": ANSWER}),
        observation(2, "TOOL", {"args": [], "kwargs": ARGUMENTS}, "4", parentObservationId="o1"),
    ),
    "langsmith-tree.jsonl": lines(
        run(
            2, "llm", {"messages": [[serialised("HumanMessage", content=f"Context: x\n{QUESTION}")]]}, GENERATIONS, "r1"
        ),
        run(3, "chain", {"input": "an inner step"}, {"output": "x"}, "r1"),
        run(1, "chain", {"input": QUESTION}, {"output": ANSWER}),
    ),
    "langsmith-nested.json": json.dumps(
        [run(1, "chain", {"text": QUESTION}, None, child_runs=[run(2, "tool", {"input": ARGUMENTS}, {}, "r1")])]
    ),
    "langsmith-openai.jsonl": lines(run(1, "llm", {"messages": LOOP[:2]}, {"choices": [{"message": CALLING}]})),
    "langgraph.jsonl": lines(
        run(
            1,
            "chain",
            {"messages": [["user", QUESTION]]},
            {"messages": [HUMAN, {"type": "ai", "content": "", "tool_calls": [LANGCHAIN_CALL]}, FINAL]},
        )
    ),
    "otlp.json": json.dumps(otlp({"http.route": "/chat"}, chat_span(QUESTION, CALL_PART)), indent=1),
    "otlp-structured.jsonl": lines(otlp(chat_span(QUESTION, CALL_PART, encode=list))),
    "otel-console.json": json.dumps(
        {"context": {"trace_id": "0xab", "span_id": "0x1"}, "attributes": chat_span(QUESTION, CALL_PART)}, indent=4
    ),
    "otel-table.csv": table({"name": "chat"} | chat_span(QUESTION, CALL_PART)),
    "otel-events.jsonl": lines(
        {
            "resourceLogs": [
                {"scopeLogs": [{"logRecords": [event("gen_ai.system.message", SYSTEM)]}]},
                {"scopeLogs": [{"logRecords": [event("gen_ai.user.message", {"content": QUESTION})]}]},
                {"scopeLogs": [{"logRecords": [event("gen_ai.choice", {"message": CALLING})]}]},
            ]
        }
    ),
    "openllmetry.jsonl": lines(
        otlp(
            {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": QUESTION}
            | {"gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.tool_calls.0.name": "stock"}
            | {"gen_ai.completion.0.tool_calls.0.arguments": json.dumps(ARGUMENTS)}
        )
    ),
    "openinference.jsonl": lines(
        otlp(
            {"openinference.span.kind": "LLM", "llm.input_messages.0.message.role": "user"}
            | {"llm.input_messages.0.message.content": QUESTION, "llm.output_messages.0.message.role": "assistant"}
            | {
                f"llm.output_messages.0.message.tool_calls.0.tool_call.function.{key}": value
                for key, value in CALL["function"].items()
            }
        )
    ),
    "gemini.jsonl": lines({"contents": [GEMINI_USER.model_dump()], "response": GEMINI_RESPONSE.model_dump()}),
    "gemini-camel.jsonl": lines(
        {"request": {"contents": QUESTION}, "response": GEMINI_RESPONSE.model_dump(by_alias=True)}
    ),
    "gemini-history.json": json.dumps([GEMINI_USER.model_dump(), GEMINI_CALL.model_dump()]),
    "openai.jsonl": lines({"request": {"messages": LOOP}, "response": {"choices": [{"message": FINAL}]}}),
    "responses.jsonl": lines({"input": QUESTION, "output": [{"type": "function_call", **CALL["function"]}]}),
    "anthropic.jsonl": lines(
        {
            "messages": [USER],
            "response": {"role": "assistant", "content": [{"type": "tool_use", "name": "stock", "input": ARGUMENTS}]},
        }
    ),
    "own.csv": table({"Question": QUESTION, "Answer": ANSWER, "Tool calls": [{"name": "stock", "args": ARGUMENTS}]}),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_question_and_its_tool_call(name):
    (case,) = imported(EXPORTS[name], name)
    assert case["input"] == QUESTION
    assert case["checks"] == [{"type": "tool-call", "name": "stock", "arguments": ARGUMENTS}]
    assert "description" not in case


UNRELATED = {
    "a project's id": [run(at, "chain", {"input": text}, None) for at, text in enumerate((QUESTION, OTHER))],
    "a project's id alone": [{"id": it, "session_id": "p", "inputs": {"query": it}} for it in (QUESTION, OTHER)],
    "a placeholder": [{"session_id": "null", "input": text} for text in (QUESTION, OTHER)],
    "two users": [{"session_id": 1, "user_id": text[0], "input": text} for text in (QUESTION, OTHER)],
    "whole requests": [{"session_id": 1, "messages": [SYSTEM, USER | {"content": it}]} for it in (QUESTION, OTHER)],
    "a batch job's session": [{"session_id": 1, "input": text} for text in (QUESTION, OTHER) * 30],
    "a batch job's trace": [otlp(*(chat_span(text, CALL_PART) for text in (QUESTION, OTHER)))],
}


@pytest.mark.parametrize("cause", UNRELATED)
def test_a_shared_id_does_not_join_unrelated_records(cause):
    assert [case.get("input") for case in imported(lines(*UNRELATED[cause]))] == [QUESTION, OTHER]


def test_a_thread_is_joined_in_the_order_of_time():
    thread = {"extra": {"metadata": {"thread_id": "a"}}}
    runs = [run(at, "chain", {"input": text}, None, **thread) for at, text in ((2, OTHER), (1, QUESTION))]
    traces = [
        trace(text, None, id=f"t{at}", sessionId="a", timestamp=f"2026-01-0{at}T10:00:00Z")
        for at, text in ((2, OTHER), (1, QUESTION))
    ]
    for records in (runs, traces):
        assert [case["turns"] for case in imported(lines(*records))] == [[QUESTION, OTHER]]


def test_no_part_of_an_input_is_silently_lost():
    records = [
        {"instruction": "Convert to Fahrenheit.", "input": "18 degrees", "output": "64.4"},
        {"instruction": "Name a colour.", "input": "", "output": "Blue"},
        {"instruction": "What is it about?", "context": "A tent leaks.", "response": None},
        {"inputs": {"question": OTHER, "language": "French", "sizes": ["S"], "api_key": "k"}},
        {"inputs": {"topic": "tents", "tone": "dry"}},
        {"question": QUESTION, "Product page": "Tents"},
    ]
    draft = draft_from_log(write("log.json", json.dumps(records)), 30, 3)
    assert [(*case.turns, *case.vars.values()) for case in draft.cases] == [
        ("Convert to Fahrenheit.\n\n18 degrees",),
        ("Name a colour.",),
        ("What is it about?\n\nA tent leaks.",),
        (OTHER, "French", '["S"]'),
        ('{"topic": "tents", "tone": "dry"}',),
        (QUESTION,),
    ]
    assert draft.unused_fields == ["Product page"]


def test_a_gemini_image_is_still_an_image():
    picture = types.UserContent([types.Part.from_uri(file_uri="gs://a/b.png", mime_type="image/png"), "And this?"])
    records = ({"contents": [content.model_dump()]} for content in (picture, GEMINI_USER))
    assert draft_from_log(write("log.jsonl", lines(*records)), 30, 3).skipped == {"with an image or a file": 1}


@pytest.mark.parametrize(
    "rate",
    [
        lambda good: {"rating": 5 if good else 2},
        lambda good: {"rating": "4/5" if good else "1/5"},
        lambda good: {"feedback": "👍" if good else "thumbs_down"},
        lambda good: {"thumbs_up": good},
        lambda good: {"thumbs_down": not good},
        lambda good: {"metadata": {"vote": 1 if good else -1}},
        lambda good: {"run_type": "chain", "feedback_stats": {"user": {"n": 1, "avg": float(good)}}},
        lambda good: {"run_type": "chain", "feedback_stats": {"a": {"n": 1, "values": {"good" if good else "bad": 1}}}},
        lambda good: {"scores": [{"name": "toxicity", "value": 0.9 - 0.8 * good}, {"name": "cost", "value": 0}]},
    ],
)
def test_a_badly_rated_answer_comes_first_and_gives_no_check(rate):
    records = [
        {"inputs": {"input": text}, "outputs": {"output": "Within 30 days, Jennifer."}, **rate(text == OTHER)}
        for text in (OTHER, QUESTION)
    ]
    bad, good = imported(lines(*records))
    assert (bad["input"], bad["tags"], "checks" in bad) == (QUESTION, ["badly-rated"], False)
    assert bad["description"].endswith("The answer was: Within 30 days, [removed].")
    assert (good["tags"], good["checks"]) == (["unconfirmed"], [{"type": "number", "value": 30}])


WORDS = """messages role user assistant content parts input inputs output outputs type text id trace_id span_id kind
    attributes key value run_type observations child_runs choices message lc kwargs args tool_calls function name scores
    events gen_ai.prompt gen_ai.choice gen_ai.prompt.0.role gen_ai.user.message data spans trace sources history
    instruction expected metadata session_id time GENERATION tool retriever arrayValue values generations 1"""
WORD = st.sampled_from(WORDS.split())
TREES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 9) | WORD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORD, inner, max_size=6),
)


@settings(max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.dictionaries(WORD, TREES, max_size=6), min_size=1, max_size=4))
def test_any_record_gives_cases_or_a_message(records):
    try:
        assert imported(lines(*records))
    except UserError as error:
        assert str(error).startswith("log.jsonl")


def span_with(attributes):
    return {"traceId": "t1", "spanId": "s1", "kind": 3, "attributes": attributes}


FACTS = '{"stock": 4}'
SAID = {"role": "assistant", "content": FACTS}
OTHER_EXPORTS = {
    "vercel": lines(span_with({"ai.prompt.messages": json.dumps([SYSTEM, USER]), "ai.response.text": FACTS})),
    "langfuse": lines(
        span_with({"langfuse.observation.input": json.dumps([USER]), "langfuse.observation.output": FACTS})
    ),
    "logfire": lines(
        span_with(
            {
                "events": json.dumps(
                    [{"event.name": "gen_ai.user.message", **USER}, {"event.name": "gen_ai.choice", "message": SAID}]
                )
            }
        )
    ),
    "adk": lines(
        span_with(
            {
                "gcp.vertex.agent.llm_request": json.dumps({"contents": [{"parts": [{"text": QUESTION}]}]}),
                "gcp.vertex.agent.llm_response": json.dumps({"content": {"role": "model", "parts": [{"text": FACTS}]}}),
            }
        )
    ),
    "mlflow": lines(
        span_with(
            {
                "mlflow.spanType": '"CHAT_MODEL"',
                "mlflow.spanInputs": json.dumps({"messages": [USER]}),
                "mlflow.spanOutputs": json.dumps({"choices": [{"message": SAID}]}),
            }
        )
    ),
    "zipkin.json": json.dumps(
        [[{"traceId": "t", "tags": {"gen_ai.prompt": json.dumps([USER]), "gen_ai.completion.0.content": FACTS}}]]
    ),
    "langsmith.csv": table({"input_question": QUESTION, "output_answer": FACTS, "input_tokens": 9}),
    "prompts": lines({"run_type": "llm", "inputs": {"prompts": [f"System: Hi\nHuman: {QUESTION}"]}, "outputs": SAID}),
    "studio": lines(
        {
            "chunkedPrompt": {
                "chunks": [
                    {"role": "user", "text": QUESTION},
                    {"role": "model", "text": FACTS},
                    {"role": "model", "text": "Hm", "isThought": True},
                ]
            }
        }
    ),
    "self-instruct": lines({"instruction": QUESTION, "instances": [{"input": "<noinput>", "output": FACTS}]}),
}


@pytest.mark.parametrize("name", OTHER_EXPORTS)
def test_other_exports_give_the_question_and_its_answer(name):
    (case,) = imported(OTHER_EXPORTS[name], name if "." in name else "log.jsonl")
    assert (case["input"], case["checks"][0]["value"]) == (QUESTION, {"stock": 4})


def test_a_spreadsheets_total_is_no_conversation(tmp_path):
    (path := tmp_path / "log.csv").write_text("input,output,tokens\nTotal?,It is 5.,7\nTotal,,7\n")
    assert len(read_log(path).conversations) == 1
