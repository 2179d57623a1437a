import json

import openai
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from driftd.answers import FaultKind, Finish, Source, ToolCall, Usage
from tests.providers.loopback import HELLO, KEY, chat, event, reply, streamed
from tests.providers.vendor_replies import RESPONSES

DONE = event("[DONE]")
APP = {"kind": "http", "body": {"q": "{{input}}"}, "answer_path": "text", "retries": 0}
NDJSON = "application/x-ndjson"


def chunk(finish=None, more=None, **delta):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    return {
        "id": "1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "m-1",
        "choices": choices,
        **(more or {}),
    }


def call(index, arguments, **first):
    named = {"id": first["id"], "type": "function"} if first else {}
    return [
        {"index": index, **named, "function": {"arguments": arguments} | ({"name": first["name"]} if first else {})}
    ]


def lines(*objects):
    return [json.dumps(each, ensure_ascii=False) + "\n" for each in objects]


USAGE = chunk() | {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": 9}}
CHUNKS = [chunk(role="assistant", content=""), chunk(content="Grü\u2028"), chunk(content="ße"), chunk("stop"), USAGE]


@pytest.mark.parametrize("kind", ["openai", "azure", "openrouter", "litellm"])
@pytest.mark.parametrize(
    "step",
    [
        streamed(": waiting\n\n", *map(event, CHUNKS), DONE),
        streamed(*map(event, CHUNKS), "data: [DONE]", content_type="application/json"),
        streamed("\ufeff", *(event(each).replace("\n", "\r\n") for each in CHUNKS), ending="unframed"),
        streamed(*map(event, CHUNKS), DONE, ending="cut"),
        streamed(*lines(*CHUNKS), content_type=NDJSON),
        streamed(*lines(*CHUNKS), content_type="application/json"),
    ],
)
def test_a_server_that_always_streams_needs_no_setting(server, kind, step):
    answer = server.play(step).ask(kind=kind)
    assert (answer.text, answer.raw_finish, answer.model, answer.usage) == ("Grü\u2028ße", "stop", "m-1", Usage(7, 2))
    assert 0 < answer.first_token_latency <= answer.latency


def test_tool_calls_agree_with_the_sdk(server):
    deltas = [call(0, "", id="a", name="f"), call(0, '{"x"'), call(0, ": 1}"), call(1, "{}", id="b", name="g")]
    events = [chunk(role="assistant"), *(chunk(tool_calls=each) for each in deltas), chunk("tool_calls")]
    server.play(streamed(*map(event, events), DONE))
    with (
        openai.OpenAI(base_url=server.url, api_key=KEY) as sdk,
        sdk.chat.completions.stream(model="m", messages=[]) as stream,
    ):
        theirs = stream.get_final_completion().choices[0].message.tool_calls
    assert len(theirs) == 2
    assert server.ask().tool_calls == tuple(
        ToolCall(c.function.name, json.loads(c.function.arguments), c.id) for c in theirs
    )


def test_calls_that_share_an_index_stay_apart(server):
    calls = [chunk(tool_calls=call(0, "{}", id=name, name=name)) for name in "ab"]
    assert [each.name for each in server.play(streamed(*map(event, calls), DONE)).ask().tool_calls] == ["a", "b"]


def test_signed_reasoning_is_put_together_to_be_sent_back(server):
    parts = [{"thinking": "Let me "}, {"thinking": "look."}, {"thinking": "", "signature": "s"}, {"thinking": "Next"}]
    events = [*(chunk(thinking_blocks=[part]) for part in parts), chunk(tool_calls=call(0, "{}", id="a", name="f"))]
    native = server.play(streamed(*map(event, events), DONE)).ask().native
    assert native["thinking_blocks"] == [{"thinking": "Let me look.", "signature": "s"}, {"thinking": "Next"}]


def test_the_first_token_is_the_first_of_the_answer(server):
    early = [chunk(role="assistant", content=""), chunk(reasoning_content="Hmm")]
    server.play(streamed(*map(event, early), 0.1, event(chunk(content="Hi")), 0.05, event(chunk("stop")), DONE), chat())
    answer = server.ask()
    assert 0.1 <= answer.first_token_latency <= answer.latency
    assert server.ask().first_token_latency is None


@pytest.mark.parametrize(
    ("params", "sent"),
    [
        ({"stream": False, "stream_options": {"include_usage": True}}, {"stream": False}),
        ({"stream": True}, {"stream": True, "stream_options": {"include_usage": True}}),
        ({"stream": True, "stream_options": None}, {"stream": True}),
    ],
)
def test_stream_in_params_is_sent(server, params, sent):
    server.ask(replace(HELLO, params=params))
    assert {key: value for key, value in server.seen[0].body.items() if "stream" in key} == sent


HALF = event(chunk(content="You have"))


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        *((streamed(HALF, ending=ending), "connection") for ending in ("proper", "cut", "unframed")),
        (streamed(HALF, HALF[:40]), "connection"),
        (streamed(*lines(chunk(content="You")), '{"choi', content_type=NDJSON), "connection"),
        (streamed(HALF, ending="held"), "timeout"),
        (streamed(HALF, event({"error": {"code": "insufficient_quota"}}), DONE), "quota"),
        (streamed(HALF, event("overloaded", "error"), DONE), "server"),
        (streamed(HALF, event(chunk("error")), DONE), "server"),
        (streamed(json.dumps({"error": {"code": 429}})), "rate_limit"),
        (streamed(DONE), "bad_reply"),
        (streamed(), "bad_reply"),
        (streamed(event({"choices": [7]}), DONE), "bad_reply"),
        (streamed(event("[" * 100 + "]" * 100)), "bad_reply"),
    ],
)
def test_half_a_stream_is_never_an_answer(server, step, kind):
    assert server.play(step).fault(retries=0, timeout="0.3s" if kind == "timeout" else "20s").kind == kind


def test_a_broken_stream_is_asked_for_again(server):
    assert server.play(streamed(HALF), streamed(event(chunk("stop", content="Hi")))).ask().text == "Hi"


def test_a_connection_left_open_after_the_end(server, monkeypatch):
    monkeypatch.setattr("driftd.providers.bodies.SECONDS_AFTER_END", 0.02)
    assert server.play(streamed(HALF, DONE, ending="held")).ask().text == "You have"


@pytest.mark.parametrize(("limit", "words"), [("MAX_EVENTS", "events"), ("MAX_STREAM_BYTES", "MiB")])
def test_limits(server, monkeypatch, limit, words):
    monkeypatch.setattr(f"driftd.providers.bodies.{limit}", 20)
    assert words in server.play(streamed(HALF * 21, DONE)).fault().message


def test_a_key_split_between_events_is_removed(server):
    pieces = [event(chunk(content=KEY[start : start + 3])) for start in range(0, len(KEY), 3)]
    assert server.play(streamed(*pieces, DONE)).ask().text == "[redacted]"


def test_responses(server):
    delta = event({"type": "response.output_text.delta", "delta": "x"}, "response.output_text.delta")
    last = event({"type": "response.completed", "response": RESPONSES["text"]}, "response.completed")
    whole = server.play(RESPONSES["text"]).ask(kind="openai-responses")
    answer = server.play(streamed(delta, last)).ask(kind="openai-responses")
    assert replace(answer, latency=whole.latency, first_token_latency=None) == whole
    assert answer.first_token_latency > 0
    assert server.play(streamed(delta, DONE)).fault(kind="openai-responses").kind is FaultKind.CONNECTION


def test_an_apps_additions_to_a_chat_stream(server):
    cited = {"citations": ["a.md", "b.md"]}
    events = [event(chunk(content="Hi", more=cited)), event(chunk("stop", cited)), event({"id": "t1"}, "trace"), DONE]
    answer = server.play(streamed(*events)).ask(sources_path="citations", trace_id_path="trace.id")
    assert (answer.sources, answer.trace_id) == ((Source("a.md"), Source("b.md")), "t1")


PIECES = ["You have", " 30", " days"]
WHOLE = "".join(PIECES)
TEXTS = [{"text": piece} for piece in PIECES]


@pytest.mark.parametrize(
    ("step", "written"),
    [
        (streamed(*map(event, TEXTS)), {}),
        (streamed(*map(event, TEXTS), DONE, ending="unframed"), {}),
        (streamed(*map(event, TEXTS), ending="unframed"), {"done_path": False}),
        (streamed(*map(event, TEXTS), event({"text": WHOLE}, "done")), {}),
        (streamed(*(event({"text": WHOLE[:end]}) for end in (3, 8, 99, 99))), {}),
        (streamed(*lines(*TEXTS, {"done": True}), content_type=NDJSON), {}),
        (streamed(*lines(*TEXTS, {"over": 1}), content_type="text/plain"), {"done_path": "over"}),
        (streamed(*map(event, TEXTS), event("", "bye")), {"done_path": "bye"}),
        (
            streamed(event({"text": "Hmm"}, "thought"), *(event(t, "token") for t in TEXTS)),
            {"answer_path": "token.text"},
        ),
        (streamed(*(event(piece, "token") for piece in PIECES), event("", "end")), {"answer_path": "token"}),
        (streamed(*(event(json.dumps(piece), "data") for piece in PIECES)), {"answer_path": "data"}),
        (
            streamed(event({"t": "log", "text": "x"}), *(event(t | {"t": "say"}) for t in TEXTS)),
            {"answer_path": "t == 'say' && text"},
        ),
        (streamed(*map(event, PIECES), event("1", "ping"), DONE), {"answer_path": None, "reply": "text"}),
    ],
)
def test_the_ways_in_which_apps_stream(server, step, written):
    answer = server.play(step).ask(**{key: value for key, value in (APP | written).items() if value is not None})
    assert (answer.text, answer.finish, answer.first_token_latency > 0) == (WHOLE, Finish.STOP, True)


@pytest.mark.parametrize(
    ("step", "written", "words"),
    [
        (streamed(*map(event, TEXTS), ending="cut"), {}, "broke"),
        (streamed(*map(event, TEXTS), ending="unframed"), {}, "done_path: false"),
        (streamed(*map(event, TEXTS)), {"done_path": "done"}, "broke off"),
        (streamed(event(TEXTS[0]), event(TEXTS[1])[:-5]), {}, "broke off"),
        (streamed(*lines({"text": "You", "done": False}), content_type=NDJSON), {}, "broke off"),
        (streamed(event(TEXTS[0]), event({"message": "index offline"}, "error")), {}, "index offline"),
        (streamed(event(TEXTS[0]), event({"type": "error", "message": "index offline"}), DONE), {}, "index offline"),
        (streamed(event({"other": 1}), DONE), {}, 'answer_path (text): a stream that begins {"other": 1}'),
    ],
)
def test_an_apps_stream_that_is_no_answer(server, step, written, words):
    assert words in server.play(step).fault(**APP | written).message


def test_an_app_that_marks_the_end_is_held_to_it(server):
    async def twice(client):
        await client.complete(HELLO)
        with pytest.raises(Exception, match="broke off"):
            await client.complete(HELLO)

    server.play(streamed(event(TEXTS[0]), DONE), streamed(event(TEXTS[0]))).use(twice, **APP)


@settings(derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=5), min_size=1),
    st.integers(20, 90),
    st.booleans(),
)
def test_where_the_bytes_are_split_does_not_matter(server, pieces, size, as_lines):
    chunks = [*(chunk(content=piece) for piece in pieces), chunk("stop")]
    data = "".join(lines(*chunks) if as_lines else map(event, chunks)).encode()
    parts = [data[start : start + size] for start in range(0, len(data), size)]
    server.play(streamed(*parts, content_type=NDJSON if as_lines else "text/event-stream"))
    assert server.ask().text == "".join(pieces)


@pytest.mark.parametrize("charset", ["ISO-8859-1", "utf-16", "utf-8"])
def test_text_is_decoded_as_declared(server, charset):
    def declared(text, media_type):
        return reply(text.encode(charset), headers={"Content-Type": f"{media_type}; charset={charset}"})

    plain = {"kind": "http", "body": {"q": "{{input}}"}, "reply": "text"}
    assert server.play(declared("Gebühr", "text/plain")).ask(**plain).text == "Gebühr"
    assert server.play(declared(event("Gebühr") + DONE, "text/event-stream")).ask(**plain).text == "Gebühr"
    assert server.play(declared('{"text": "Gebühr"}', "application/json")).ask(**APP).text == "Gebühr"


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("", "not valid utf-8"),
        ("; charset=us-ascii", "not valid us-ascii"),
        ("; charset=x-mac-thai", "charset is unknown: x-mac-thai"),
        ("; charset=zlib", "charset is unknown: zlib"),
    ],
)
@pytest.mark.parametrize(
    ("text", "media_type", "settings"),
    [
        ("Gebühr", "text/plain", {"kind": "http", "body": {"q": "{{input}}"}, "reply": "text"}),
        ('{"text": "Gebühr"}', "application/json", APP),
        ('{"text": "Gebühr"}\n', "application/x-ndjson", APP),
        (event('{"text": "Gebühr"}') + DONE, "text/event-stream", APP),
    ],
)
def test_text_that_is_not_as_declared_is_an_error(server, text, media_type, settings, parameter, cause):
    server.play(reply(text.encode("latin-1"), headers={"Content-Type": media_type + parameter}))
    fault = server.fault(**settings | {"retries": 0})
    assert fault.kind == "bad_reply"
    assert cause in fault.message


@pytest.mark.parametrize("charset", ["utf-8", "x-mac-thai"])
def test_a_garbled_error_keeps_its_meaning(server, charset):
    body = '{"error": {"code": "insufficient_quota", "message": "Gebühr"}}'.encode("latin-1")
    assert (
        server.play(reply(body, 429, {"Content-Type": f"application/json; charset={charset}"})).fault().kind == "quota"
    )


def escaped(*objects):
    return [event(json.dumps(each)) for each in objects]


def test_a_character_split_between_events_is_whole_everywhere(server):
    halves = [("a\ud83d", '{"x": "\ud83d', "get_"), ("\ude00", '\ude00"}', "face")]
    chunks = [
        chunk(
            content=text,
            reasoning_content=text,
            thinking_blocks=[{"thinking": text}],
            tool_calls=call(0, arguments, id="c", name=name),
        )
        for text, arguments, name in halves
    ]
    answer = server.play(streamed(*escaped(*chunks, chunk("length", content="\ud83d")), DONE)).ask()
    assert (answer.text, answer.tool_calls) == ("a😀\ufffd", (ToolCall("get_face", {"x": "😀"}, "c"),))
    assert (answer.native["reasoning_content"], answer.native["thinking_blocks"]) == ("a😀", [{"thinking": "a😀"}])


@pytest.mark.parametrize(
    "pieces",
    [
        ["So glad to help \ud83d", "\ude00", "!"],
        ["So glad to help \ud83d", "\ude00!", "So glad to help 😀!"],
        ["So", "So glad to help \ud83d", "So glad to help 😀", "So glad to help 😀!"],
        ["So", "So glad to help \ufffd\ufffd", "So glad to help 😀!"],
    ],
)
def test_so_is_one_from_an_app(server, pieces):
    server.play(streamed(*escaped(*({"text": piece, "model": ["m\ud83d"]} for piece in pieces)), DONE))
    answer = server.ask(**APP, model_path="model")
    assert (answer.text, answer.model) == ("So glad to help 😀!", '["m\ufffd"]')


def test_halves_alone_do_not_look_like_a_growing_answer(server):
    server.play(streamed(*escaped(*({"text": piece} for piece in ("\ud83d", "\ude00\ud83d", "\ude00"))), DONE))
    assert server.ask(**APP).text == "😀😀"


def test_responses_that_come_only_in_pieces(server):
    deltas = [{"type": "response.output_text.delta", "delta": half} for half in ("\ud83d", "\ude00")]
    server.play(streamed(*escaped(*deltas, {"type": "response.completed", "response": {"status": "completed"}})))
    assert server.ask(kind="openai-responses").text == "😀"


def test_a_stream_may_break_at_any_byte(server):
    data = "".join([event(chunk("stop", content="Grüße 😀")), DONE]).replace("\n", "\r\n").encode()
    assert server.play(streamed(*(bytes([byte]) for byte in data))).ask().text == "Grüße 😀"
