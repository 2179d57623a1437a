import asyncio
import threading
from contextlib import aclosing
from itertools import pairwise

import pytest

from driftd.answers import FaultError, FaultKind, Usage
from driftd.config.models import Price
from driftd.errors import UserError
from driftd.providers.client import Client, cost_of
from driftd.providers.limits import LocalLimiter
from tests.providers.loopback import HELLO, Server, chat, reply
from tests.providers.vendor_replies import CHAT


def many(count):
    return lambda client: asyncio.gather(*(client.complete(HELLO) for _ in range(count)))


def test_concurrency_is_reached_and_never_passed(server):
    together, inside, counts = threading.Barrier(4, timeout=20), set(), []

    def in_fours(handler):
        inside.add(handler)
        counts.append(len(inside))
        together.wait()
        inside.remove(handler)
        reply(chat())(handler)

    assert len(server.play(in_fours).use(many(20), concurrency=4)) == 20
    assert max(counts) == 4


def test_requests_are_spaced_by_the_rate():
    async def starts():
        limiter = LocalLimiter(8, requests_per_minute=3000)

        async def start():
            async with limiter:
                return asyncio.get_running_loop().time()

        return [asyncio.get_running_loop().time(), *await asyncio.gather(*(start() for _ in range(5)))]

    began, *times = asyncio.run(starts())
    assert all(at - began > 0.0199 * place for place, at in enumerate(times))
    assert all(earlier < later for earlier, later in pairwise(times))


def test_retry_after_holds_back_that_provider_alone(server):
    async def run(client):
        with Server() as other:
            limited = asyncio.create_task(client.complete(HELLO))
            while not client._paused_until:
                await asyncio.sleep(0.005)
            behind = asyncio.create_task(client.complete(HELLO))
            async with aclosing(Client("other", other.config())) as free:
                await free.complete(HELLO)
        assert len(server.seen) == 1
        limited.cancel()
        behind.cancel()

    server.play(reply({}, 429, {"Retry-After": "100"})).use(run)


def test_a_retry_waits_as_told_and_its_latency_is_its_own(server):
    async def timed(client):
        started = asyncio.get_running_loop().time()
        return await client.complete(HELLO), asyncio.get_running_loop().time() - started

    answer, elapsed = server.play(reply({}, 429, {"Retry-After": "0.2"}), chat()).use(timed)
    assert server.seen[1].at - server.seen[0].at >= 0.2
    assert 0 < answer.latency <= elapsed - 0.2


def test_cancelled_calls_free_their_slots(server):
    async def run(client):
        stuck = many(6)(client)
        while len(server.seen) < 2:
            await asyncio.sleep(0.005)
        stuck.cancel()
        await asyncio.gather(stuck, return_exceptions=True)
        server.play(chat())
        return await many(6)(client)

    assert len(server.play(lambda handler: handler.server.closing.wait()).use(run, concurrency=2)) == 6


def test_another_limiter_is_taken_for_each_attempt(server):
    events = []

    class Recording:
        async def __aenter__(self):
            events.append("in")

        async def __aexit__(self, *_):
            events.append("out")

    async def run():
        async with aclosing(Client("main", server.config(), Recording())) as client:
            await client.complete(HELLO)

    server.play(reply({}, 500), chat())
    asyncio.run(run())
    assert events == ["in", "out", "in", "out"]


def test_cost(server):
    price = Price(input=2, output=10, cached_input=0.5)
    server.play(CHAT["text"])
    assert server.ask(prices={"m": price}).cost == pytest.approx((40 * 2 + 60 * 0.5 + 30 * 10) / 1e6)
    assert server.ask(prices={"m-1": Price(input=2)}).cost == pytest.approx(200 / 1e6)
    assert server.ask().cost is None
    assert cost_of(price, Usage()) is None


def test_the_key_file_is_read_at_each_refresh(server, tmp_path):
    file = tmp_path / "key"

    async def run(client):
        for content in (b"first-key\n", b"\xef\xbb\xbf second-key \r\n"):
            file.write_bytes(content)
            client.refresh()
            await client.complete(HELLO)
        file.unlink()
        with pytest.raises(UserError, match=r"providers\.main\.api_key_file"):
            client.refresh()

    server.use(run, api_key_env=None, api_key_file=file)
    assert [each.headers["authorization"] for each in server.seen] == ["Bearer first-key", "Bearer second-key"]


def test_a_missing_key_is_a_fault_and_no_call(server):
    assert (server.fault(api_key_env="NOT_SET").kind, server.seen) == (FaultKind.AUTH, [])


def test_written_headers_replace_the_usual_ones_and_cookies_are_not_kept(server):
    async def twice(client):
        return [await client.complete(HELLO) for _ in range(2)]

    server.play(reply(chat(), headers={"Set-Cookie": "a=b"})).use(twice, headers={"user-agent": "shop"})
    assert (server.seen[1].headers["user-agent"], server.seen[1].headers.get("cookie")) == ("shop", None)


def test_embeddings_go_in_batches(server):
    def embedding(handler):
        data = [{"embedding": [float(text), 1]} for text in handler.seen.body["input"]]
        reply({"data": data, "usage": {"prompt_tokens": len(data)}})(handler)

    vectors, usage = server.play(embedding).use(lambda client: client.embed("e", [str(n) for n in range(70)]))
    assert (vectors, usage, len(server.seen)) == ([[n, 1] for n in range(70)], Usage(prompt=70), 3)


@pytest.mark.parametrize("vectors", [[[1]], [[1], [1, 2]], [[1], ["x"]], [[1], [float("nan")]], [[], []]])
def test_unusable_embeddings(server, vectors):
    with pytest.raises(FaultError) as raised:
        server.play({"data": [{"embedding": each} for each in vectors]}).use(lambda c: c.embed("e", ["a", "b"]))
    assert raised.value.fault.kind is FaultKind.BAD_REPLY
