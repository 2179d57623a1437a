"""Reads the body of a reply within limits: whole, as server-sent events, or as lines of JSON."""

import asyncio
import codecs
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import httpx
from httpx_sse import EventSource

from driftd.answers import FaultKind
from driftd.providers.documents import NotJson, parse
from driftd.providers.failure import Failure
from driftd.providers.streams import Event, StreamReader, broke_off

MAX_REPLY_BYTES = 8 * 1024 * 1024
MAX_STREAM_BYTES = 32 * 1024 * 1024  # each token comes in an envelope of some 250 bytes
MAX_EVENTS = 200_000
# Servers made for browsers leave the connection open after the last event.
SECONDS_AFTER_END = 2.0

_SSE = "text/event-stream"
_JSON_LINES = re.compile(r"nd-?json|json-?l|stream\+json|json-stream")
_STARTS_LIKE_SSE = re.compile(rb"(\xef\xbb\xbf)?\s*(data|event|id|retry|):")
_TWO_OBJECTS = re.compile(rb"\}[ \r]*\n[ \r\n]*\{")  # which no single JSON document holds

_Parser = Callable[[AsyncIterator[str]], AsyncIterator[tuple[str, str]]]


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]  # names in lower case
    body: bytes  # of a stream, only the first event: a secret that is split between events could not be removed
    seconds: float
    charset: str = "utf-8"
    stream: StreamReader | None = None  # has taken every event
    closed_properly: bool = True

    def text(self) -> str:
        """Raises a Failure unless the body is what its charset says: garbled text must not be graded."""
        with _decoding(self.charset):
            return self.body.decode(self.charset).removeprefix("\ufeff")

    def message(self) -> str:
        """For an error, whose status and words are worth having even if some of it is garbled."""
        try:
            return self.body.decode(self.charset, "replace").removeprefix("\ufeff")
        except (LookupError, ValueError):
            return self.body.decode("ascii", "replace")


class BodyReader:
    def __init__(self, response: httpx.Response, started: float) -> None:
        self._response = response
        self._started = started
        self._headers = dict(response.headers.items())
        self._charset = (response.charset_encoding or "utf-8").partition(",")[0]  # the header may come twice
        self._chunks: list[tuple[float, bytes]] = []
        self._seconds = 0.0  # when the chunk in hand arrived

    async def read(self, stream: StreamReader | None, expects_json: bool) -> Reply:
        # Each further layer of compression would multiply what one small chunk can grow to.
        if (compression := self._headers.get("content-encoding", "").lower()) not in (
            "",
            "identity",
            "gzip",
            "deflate",
        ):
            raise Failure(FaultKind.BAD_REPLY, f"the reply's encoding cannot be read: {compression}")
        if stream is None or not self._response.is_success:
            return await self._whole()
        declared = self._headers.get("content-type", "").lower()
        if _SSE in declared:
            return await self._streamed(_server_sent_events, self._arriving(MAX_STREAM_BYTES), stream)
        if expects_json and _JSON_LINES.search(declared):
            return await self._streamed(_json_lines, self._arriving(MAX_STREAM_BYTES), stream)
        reply = await self._whole()
        # Many apps stream under their framework's default content type.
        if expects_json and _STARTS_LIKE_SSE.match(reply.body):
            return await self._streamed(_server_sent_events, self._again(), stream)
        if expects_json and reply.body.startswith(b"{") and _TWO_OBJECTS.search(reply.body):
            return await self._streamed(_json_lines, self._again(), stream)
        return reply

    async def _whole(self) -> Reply:
        async for _ in self._arriving(MAX_REPLY_BYTES):
            pass
        return self._reply(b"".join(chunk for _, chunk in self._chunks), time.perf_counter() - self._started)

    async def _streamed(self, parser: _Parser, chunks: AsyncIterator[bytes], stream: StreamReader) -> Reply:
        count, first, seconds = 0, "", 0.0
        try:
            async with asyncio.timeout(None) as patience:
                async for name, text in parser(_decoded(chunks, self._charset)):
                    if (count := count + 1) > MAX_EVENTS:
                        raise Failure(FaultKind.BAD_REPLY, f"the stream is over the limit of {MAX_EVENTS:,} events")
                    first, seconds = first or text, self._seconds
                    try:
                        data = parse(text, partial=True)
                    except NotJson:
                        if parser is _json_lines and text.strip() != "[DONE]":
                            raise broke_off(": a line is not JSON") from None
                        data = text
                    stream.add(Event(name, text, data, seconds))
                    if stream.ended:
                        patience.reschedule(asyncio.get_running_loop().time() + SECONDS_AFTER_END)
        except (TimeoutError, httpx.TransportError):
            if not stream.ended:
                raise
        if not count:  # such as an error in plain JSON, under the content type of the stream that it replaced
            return self._reply(b"".join(chunk for _, chunk in self._chunks), self._seconds)
        framed = "content-length" in self._headers or "chunked" in self._headers.get("transfer-encoding", "").lower()
        whole_event = parser is _json_lines or self._chunks[-1][1].endswith((b"\n", b"\r"))
        reply = self._reply(first.encode(), seconds)
        return reply._replace(charset="utf-8", stream=stream, closed_properly=framed and whole_event)

    async def _arriving(self, limit: int) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._response.aiter_bytes():
            if (size := size + len(chunk)) > limit:
                raise Failure(FaultKind.BAD_REPLY, f"the reply is over the limit of {limit >> 20} MiB")
            self._seconds = time.perf_counter() - self._started
            self._chunks.append((self._seconds, chunk))
            yield chunk

    async def _again(self) -> AsyncIterator[bytes]:
        for self._seconds, chunk in self._chunks:  # noqa: B020
            yield chunk

    def _reply(self, body: bytes, seconds: float) -> Reply:
        return Reply(self._response.status_code, self._headers, body, seconds, self._charset)


@contextmanager
def _decoding(charset: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        cause = f"the reply is not valid {charset}; its Content-Type must name the charset that it is in"
        raise Failure(FaultKind.BAD_REPLY, cause, temporary=True) from None
    except (LookupError, ValueError):
        raise Failure(
            FaultKind.BAD_REPLY, f"the reply's charset is unknown: {charset}; have it sent as UTF-8"
        ) from None


async def _decoded(chunks: AsyncIterator[bytes], charset: str) -> AsyncIterator[str]:
    with _decoding(charset):
        "".encode(charset)  # refuses codecs that are not for text, such as zlib
        decoder = codecs.getincrementaldecoder("utf-8-sig" if codecs.lookup(charset).name == "utf-8" else charset)()
    async for chunk in chunks:
        with _decoding(charset):
            text = decoder.decode(chunk)
        yield text
    with _decoding(charset):
        decoder.decode(b"", final=True)


async def _server_sent_events(texts: AsyncIterator[str]) -> AsyncIterator[tuple[str, str]]:
    async def terminated() -> AsyncIterator[bytes]:
        async for text in texts:
            yield text.encode(errors="replace")
        yield b"\n\n"  # servers often leave out the blank line after the last event

    # httpx-sse reads a response. This one carries the chunks that have passed the limit on size.
    limited = httpx.Response(200, headers={"content-type": _SSE}, content=terminated())
    async for event in EventSource(limited).aiter_sse():
        name = "" if event.event == "message" else event.event
        if name or event.data:
            yield name, event.data


async def _json_lines(texts: AsyncIterator[str]) -> AsyncIterator[tuple[str, str]]:
    # httpx's own lines also end at U+2028 and the like, which JSON strings may hold.
    pending: list[str] = []
    async for text in texts:
        pending.append(text)
        if "\n" in text:
            *lines, rest = "".join(pending).split("\n")
            pending = [rest]
            for line in lines:
                if line.strip():
                    yield "", line
    if (rest := "".join(pending)).strip():
        yield "", rest
