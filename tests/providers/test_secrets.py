import base64
import logging
import re
from itertools import product
from urllib.parse import quote

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftd.providers.redaction import Redactor
from tests.providers.loopback import KEY, chat, reply

ECHOES = [
    KEY,
    f"Bearer {KEY}",
    f"bearer {KEY.lower()}",
    quote(KEY, safe=""),
    quote(KEY).replace("%2B", "%2b"),
    base64.b64encode(KEY.encode()).decode(),
    f"{KEY[:8]}{'*' * 20}{KEY[-4:]}",
    f"sk-...{KEY[-4:]}",
    f"****{KEY[-4:]}",
    f"{KEY[:12]}...",
    KEY[:24],
    base64.b32encode(KEY.encode()).decode(),
    " ".join([KEY[:9], KEY[9:18], KEY[18:]]),
]


def assert_clean(text):
    assert "[redacted]" in text
    for part in ("Zq81", "zq81", "Xw7R", KEY[-4:], base64.b64encode(KEY.encode()).decode()[12:24]):
        assert part not in text


@pytest.mark.parametrize("echo", ECHOES)
def test_an_echoed_key_is_removed_everywhere(server, echo, caplog):
    caplog.set_level(logging.DEBUG)
    call = {"id": echo, "function": {"name": echo, "arguments": {echo: [echo]}}}
    server.play(chat(f"Your key is {echo}.", echo, {"tool_calls": [call]}, model=echo, system_fingerprint=echo))
    assert_clean(msgspec.json.encode(msgspec.structs.replace(server.ask(), native=None)).decode())
    for step in (
        reply({"error": {"message": f"Incorrect key: {echo}."}}, 401),
        reply(f"<title>{echo}</title>".encode()),
        {"unexpected": echo},
        reply(b"", 302, {"Location": f"/login/{echo}"}),
    ):
        assert_clean(server.play(step).fault(retries=0).message + caplog.text)


def test_a_key_at_the_end_of_a_long_message_leaves_no_stub(server):
    for length in range(200, 260, 6):
        assert "sk-test" not in server.play(reply({"error": "x" * length + " " + KEY}, 401)).fault().message


def test_secret_headers_are_removed(server, monkeypatch):
    monkeypatch.setenv("GATEWAY", "Token gw-0123456789")
    fault = server.play(reply(b"bad gw-0123456789", 403)).fault(headers_env={"X-Gateway": "GATEWAY"})
    assert server.seen[0].headers["x-gateway"] == "Token gw-0123456789"
    assert fault.message.endswith("bad [redacted]")


@pytest.mark.parametrize("key", ["test", "anything", "x", "my-secret-test", "sk-1234"])
def test_a_placeholder_key_does_not_change_answers(server, monkeypatch, key):
    monkeypatch.setenv("TEST_KEY", key)
    text = "Is there anything else to **test**, or ***test***... like x or 1234?"
    assert server.play(chat(text)).ask().text == text
    assert server.play(reply({"error": f"bad key {key}"}, 401)).fault().message.endswith("bad key [redacted]")


def b64(data):
    return base64.b64encode(data).decode()


ENCODINGS = {
    "base64": b64,
    "url-safe": lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
    "wrapped": lambda data: base64.encodebytes(b"x" * 40 + data).decode().strip(),
    "twice": lambda data: b64(base64.b64encode(data)),
    "base64 in a URL": lambda data: quote(b64(data), safe=""),
    "utf-16": lambda data: b64(data.decode().encode("utf-16")),
    "hex": lambda data: data.hex().upper(),
    "spaced hex": lambda data: data.hex(" "),
    "decimal bytes": lambda data: ", ".join(map(str, data)),
    "percent": lambda data: "".join(f"%{byte:02x}" for byte in data),
    "html": lambda data: "".join(f"&#{byte};" for byte in data),
    "json": lambda data: "".join(f"\\u{byte:04x}" for byte in data),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_key_is_found_inside_encoded_text_at_any_offset(encoding):
    redactor, encode = Redactor([KEY]), ENCODINGS[encoding]
    for before in ("Bearer ", "Bearer  ", '{"authorization": "Bearer ', "a"):
        for after in ("", '"}'):
            cleaned = redactor.answer(f"got {encode((before + KEY + after).encode())}, sorry")
            assert (cleaned.count("[redacted]"), cleaned[:4], cleaned[-7:]) == (1, "got ", ", sorry")
            assert len(cleaned) < 32
    harmless = encode(b"Bearer sk-test-of-another-account-0123")
    assert redactor.answer(harmless) == harmless


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(["&#", "&#x", "1" * 5000, ";", "%", "%f", "\\u00", "\\x", "=", "aB3+", "\n", "ü"])))
def test_text_that_only_looks_encoded_is_left_alone(parts):
    assert Redactor([KEY]).answer("".join(parts[:8])) == "".join(parts[:8])


BROKEN_UP = {
    "plain": bytes.decode,
    "base64": b64,
    "base32": lambda data: base64.b32encode(data).decode(),
    "small base32": lambda data: base64.b32encode(data).decode().lower().rstrip("="),
    "hex": bytes.hex,
}


@pytest.mark.parametrize("encoding", BROKEN_UP)
def test_a_key_is_found_however_it_is_broken_up(encoding):
    redactor = Redactor([KEY])
    for before, width, joint in product(
        range(5), (1, 4, 7, 16, 24, 200), ("\n", "\r\n> ", " ", "<br>", "\\n", "\n7. ")
    ):
        written = BROKEN_UP[encoding](b"x" * before + KEY.encode())
        lines = [written[start : start + width] for start in range(0, len(written), width)]
        cleaned = redactor.answer(f"Got:\n{joint.join(lines)}, sorry")
        assert cleaned.startswith("Got:\n") and cleaned.endswith(", sorry")
        # At most the groups at its two ends, which also hold other bytes.
        assert "[redacted]" in cleaned and written[14:-14].lower() not in cleaned.lower()
        left = re.sub(r"\[redacted]|<br>|\\n|7\. |\W", "", cleaned[4:-7])
        assert len(left) <= 2 * before + 14 * (encoding != "plain")


def test_a_key_in_a_dump_of_bytes_is_found():
    rows = [KEY.encode()[start : start + 16] for start in (0, 16)]
    dump = "\n".join(f"000000{n}0  {row.hex(' ')}  |{row.decode()}|" for n, row in enumerate(rows))
    assert Redactor([KEY]).answer(dump) == "00000000  [redacted]|\n00000010  [redacted]|"


@pytest.mark.parametrize("key", ["not-a-real-key", "secretkey", "api-key-1", "sk-ant-api03-Zq81vLmXw7Rt42KpYd9Nc3"])
def test_words_that_a_key_is_made_of_stay(key):
    text = "That is not a real key. API key 1 is a secret key, and starts with sk ant api03 or SK ANT API03."
    assert Redactor([key]).answer(text) == text
