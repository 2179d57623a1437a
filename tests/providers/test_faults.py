"""Each way that a call can fail gives the right fault, and is tried again only if that can help."""

import gzip
import socket
import struct
import time
from email.utils import formatdate

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftd.answers import Answer, FaultKind, Usage
from driftd.config.models import ProviderConfig
from driftd.providers.bodies import MAX_REPLY_BYTES
from driftd.providers.redaction import Redactor
from driftd.providers.registry import kind_of
from driftd.providers.rejections import Rejection
from driftd.providers.replies import answer_in
from driftd.providers.transport import Failure, Reply
from tests.providers.loopback import HELLO, Server, chat, reply
from tests.providers.vendor_replies import BY_KIND, RESPONSES


def error(status, headers=None, /, **fields):
    return reply({"error": fields}, status, headers)


def aws_error(status, name, message="x"):
    return reply({"message": message}, status, {"x-amzn-ErrorType": f"{name}:http://internal"})


def gemini_quota(quota):
    return error(429, code=429, status="RESOURCE_EXHAUSTED", details=[{"violations": [{"quotaId": quota}]}])


@pytest.mark.parametrize(
    ("kind", "step", "expected", "attempts"),
    [
        ("openai", error(429, code="rate_limit_exceeded"), "rate_limit", 3),
        ("openai", error(429, type="insufficient_quota"), "quota", 1),
        ("openai", error(429, code="project_spend_limit_exceeded"), "quota", 1),
        ("openai", error(401, code="invalid_api_key"), "auth", 1),
        ("openai", error(404, code="model_not_found"), "model_not_found", 1),
        ("openai", error(400, code="unsupported_parameter"), "bad_request", 1),
        ("openai", error(500), "server", 3),
        ("openai", error(500, {"x-should-retry": "false"}), "server", 1),
        ("openai", error(429, {"Retry-After": "3600"}), "rate_limit", 1),
        ("openai", reply(b"<html><title>Bad Gateway</title>", 502), "server", 3),
        ("openai", reply(b"<html>Sign in</html>"), "bad_reply", 3),
        ("openai", reply(b""), "bad_reply", 3),
        ("openai", {"choices": []}, "bad_reply", 3),
        ("openai", [], "bad_reply", 3),
        ("openai", chat(5), "bad_reply", 3),
        ("openai", {"error": "overloaded"}, "server", 3),
        ("openai", error(200, code="insufficient_quota"), "quota", 1),
        ("openrouter", error(200, code=429, message="upstream"), "rate_limit", 3),
        ("openrouter", error(402, code=402), "quota", 1),
        ("openrouter", chat("half an ans", "error"), "server", 3),
        ("litellm", error(422, type="budget_exceeded"), "quota", 1),
        ("azure", error(404, code="DeploymentNotFound"), "model_not_found", 1),
        ("ollama", reply({"error": "model 'm' not found"}, 404), "model_not_found", 1),
        ("openai-responses", RESPONSES["text"] | {"error": {"code": "rate_limit_exceeded"}}, "rate_limit", 3),
        ("openai-responses", RESPONSES["text"] | {"status": "cancelled"}, "server", 3),
        ("anthropic", error(529, type="overloaded_error"), "server", 3),
        ("anthropic", error(429, details={"error_code": "enforced_spend_limit_reached"}), "quota", 1),
        ("anthropic", error(400, message="Your credit balance is too low to access the API."), "quota", 1),
        ("gemini", gemini_quota("GenerateRequestsPerDayPerProject"), "quota", 1),
        ("gemini", gemini_quota("GenerateRequestsPerMinutePerProject"), "rate_limit", 3),
        ("gemini", error(400, status="INVALID_ARGUMENT", details=[{"reason": "API_KEY_INVALID"}]), "auth", 1),
        ("gemini", {"usageMetadata": {}}, "bad_reply", 3),
        ("bedrock", aws_error(429, "ThrottlingException"), "rate_limit", 3),
        ("bedrock", aws_error(408, "ModelTimeoutException"), "timeout", 3),
        ("bedrock", aws_error(400, "ValidationException", "The model identifier is invalid."), "model_not_found", 1),
    ],
)
def test_errors(server, kind, step, expected, attempts):
    fault = server.play(step).fault(kind=kind)
    assert (fault.kind, len(server.seen)) == (expected, attempts)
    assert fault.message.startswith("main: ")


def test_the_message_says_what_to_do_and_what_the_provider_said(server):
    fault = server.play(error(429, type="insufficient_quota", message="Top up.\n\x1b[2J" + "x" * 9000)).fault()
    assert "billing and limits (HTTP 429): Top up. \\x1b" in fault.message
    assert len(fault.message) <= 320


def test_no_retries_means_one_attempt(server):
    server.play(error(500)).fault(retries=0)
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "1.5"}, {}, 1.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, {}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, {}, 0),
        ({"retry-after": "nan"}, {}, None),
        ({"retry-after": "-1"}, {}, None),
        ({}, {"details": [{"retryDelay": "12.5s"}]}, 12.5),
        ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1m3s"}, {}, 63),
        ({"x-ratelimit-remaining-tokens": "7", "x-ratelimit-reset-tokens": "1m3s"}, {}, None),
    ],
)
def test_how_long_to_wait(headers, body, seconds):
    assert Rejection(429, headers, body).wait() == seconds


def test_a_date_to_wait_for():
    assert Rejection(429, {"retry-after": formatdate(time.time() + 3600, usegmt=True)}, {}).wait() == pytest.approx(
        3600, abs=60
    )


def hang(handler):
    handler.server.closing.wait()


def stream(chunk, pause):
    def send(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
        while not handler.server.closing.wait(pause):
            handler.wfile.write(chunk)

    return send


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.connection.close()
    handler.close_connection = True


def raw(data):
    def send(handler):
        handler.wfile.write(data)
        handler.close_connection = True

    return send


GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize("step", [hang, stream(b" ", 0.01)])
def test_the_deadline_covers_the_whole_request(server, step):
    assert server.play(step).fault(timeout="0.1s", retries=0).kind is FaultKind.TIMEOUT


@pytest.mark.parametrize(
    ("step", "expected", "words"),
    [
        (reset, "connection", "broke"),
        (raw(b""), "connection", "broke"),
        (raw(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"), "connection", "broke"),
        (raw(b"SSH-2.0-OpenSSH\r\n\r\n"), "bad_reply", "not valid HTTP"),
        (raw(b"HTTP/1.1 500 Ung\xfcltig\r\nContent-Length: 0\r\n\r\n"), "bad_reply", "not valid HTTP"),
        (reply(chat(), headers={"X-Long": "x" * 100_000}), "bad_reply", "not valid HTTP"),
        (stream(b"x" * 65536, 0), "bad_reply", "limit of 8 MiB"),
        (reply(gzip.compress(b" " * (MAX_REPLY_BYTES + 1), 1), headers=GZIP), "bad_reply", "limit of 8 MiB"),
        (reply(b"{}", headers=GZIP), "bad_reply", "encoding"),
        (reply(b"[" * 100_000), "bad_reply", "nested"),
        (reply(b"[" * 65 + b"]" * 65), "bad_reply", "nested"),
        (reply(b"[" + b"[]," * 500_000 + b"1]"), "bad_reply", "objects and lists"),
    ],
)
def test_broken_servers(server, step, expected, words):
    fault = server.play(step).fault(retries=0)
    assert fault.kind == expected
    assert words in fault.message


def test_a_refused_connection(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        fault = server.fault(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert fault.kind is FaultKind.CONNECTION
    assert fault.message.endswith("refused")


def test_it_recovers_within_its_retries(server):
    packed = reply(gzip.compress(msgspec.json.encode(chat())), headers=GZIP)
    assert server.play(reset, error(503), packed).ask().text == "Hi"


def test_redirects_are_not_followed(server):
    with Server() as elsewhere:
        fault = server.play(reply(b"", 307, {"Location": f"{elsewhere.url}/v2?sig=abc"})).fault()
    assert elsewhere.seen == []
    assert f"{elsewhere.url}/v2 (HTTP 307)" in fault.message


@pytest.mark.parametrize(
    "header",
    [{"cf-aig-cache-status": "HIT"}, {"x-portkey-cache-status": "SEMANTIC HIT"}, {"x-litellm-cache-key": "4f1c"}],
)
def test_a_replay_is_not_a_sample(server, header):
    assert server.play(reply(chat(), headers=header)).fault().kind is FaultKind.CACHED
    assert server.seen[0].headers["cf-aig-skip-cache"] == "true"


def test_only_openrouter_shows_a_replay_by_billing_nothing(server):
    server.play(reply(chat(usage={"prompt_tokens": 0, "completion_tokens": 0}), headers={"Helicone-Cache": "MISS"}))
    assert [server.ask().text for _ in range(2)] == ["Hi", "Hi"]
    assert server.fault(kind="openrouter").kind is FaultKind.CACHED


def test_odd_text_and_numbers_can_be_stored(server):
    call = {"function": {"name": "f\0", "arguments": '{"a\\u0000": "\\ud83d"}'}}
    usage = {"prompt_tokens": 10**30, "completion_tokens": "many"}
    body = chat("a\ud83d\0😀", message={"tool_calls": [call]}, model="m\n" * 5000, system_fingerprint=7, usage=usage)
    answer = server.play(body).ask()
    assert (answer.text, answer.tool_calls[0].arguments) == ("a\ufffd\ufffd😀", {"a\ufffd": "\ufffd"})
    assert (len(answer.model), answer.fingerprint, answer.usage) == (200, "", Usage())
    assert server.play(reply(b'\xef\xbb\xbf{"choices":[{"message":{"content":"\xc3\xbc"}}]}')).ask().text == "ü"


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["text", "type", "id"]), inner),
    max_leaves=3,
)


def mutated(data, value):
    if not value or not isinstance(value, dict | list) or data.draw(st.integers(0, 5)) == 3:
        return data.draw(JSON)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = mutated(data, value[key])
    return copy


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.data(), st.sampled_from(list(BY_KIND)), st.sampled_from(["text", "tool"]))
def test_any_reply_gives_a_storable_answer_or_a_failure(data, name, fixture):
    body = msgspec.json.encode(mutated(data, BY_KIND[name][fixture]))
    kind = kind_of(ProviderConfig(kind=name, base_url="http://127.0.0.1", api_key_env="UNREAD"))
    try:
        answer = answer_in(Reply(200, {}, body, 0.1), kind, HELLO, Redactor())
    except Failure as failure:
        assert failure.kind is FaultKind.BAD_REPLY or b"error" in body
    else:
        assert msgspec.json.decode(msgspec.json.encode(answer), type=Answer) == answer


def test_attempts_that_timed_out_are_counted(server):
    assert server.play(error(408), error(500), error(408), chat()).ask(retries=3).timeouts == 2
