"""CPU per provider call beside bare HTTP clients, and wall time against what the concurrency allows."""

import asyncio
import multiprocessing
import socket
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing

import aiohttp
import msgspec
from aiohttp import web
from httpx_aiohttp import HttpxAiohttpClient

from driftd.cases.models import Case
from driftd.config.models import ProviderConfig
from driftd.pins.pin import ModelRef, Pin
from driftd.providers.client import Client
from driftd.providers.conversation import converse

IN_FLIGHT, CALLS, ROUNDS = 64, 3200, 5
LATENCY, SLOW_CALLS = 0.2, 1280
CASE = Case("returns", ("Can I return this?",))
PIN = Pin(ModelRef("main", "m"), (CASE,), prompt="Answer as a shop would. " * 20)
REPLY = {
    "model": "m-1",
    "choices": [{"message": {"content": "You can return it within 30 days. " * 6}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 100, "completion_tokens": 50},
}


def serve(listener: socket.socket) -> None:
    async def answer(request: web.Request) -> web.Response:
        await request.read()
        await asyncio.sleep(float(request.match_info["latency"]))
        return web.json_response(REPLY)

    app = web.Application()
    app.router.add_post("/{latency}/chat/completions", answer)
    web.run_app(app, sock=listener, print=None)


async def timed(call: Callable[[], Awaitable[object]], count: int, clock: Callable[[], float]) -> float:
    remaining = iter(range(count))

    async def work() -> None:
        for _ in remaining:
            await call()

    started = clock()
    await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))
    return clock() - started


async def measure(origin: str) -> None:
    url = f"{origin}/0/chat/completions"
    messages = [{"role": "system", "content": PIN.prompt}, {"role": "user", "content": CASE.turns[0]}]
    body = {"model": "m", "messages": messages}
    async with (
        aiohttp.ClientSession() as session,
        HttpxAiohttpClient() as httpx_client,
        aclosing(Client("main", ProviderConfig(base_url=f"{origin}/0", concurrency=IN_FLIGHT))) as quick,
        aclosing(Client("main", ProviderConfig(base_url=f"{origin}/{LATENCY}", concurrency=IN_FLIGHT))) as slow,
    ):

        async def with_aiohttp() -> object:
            async with session.post(url, data=msgspec.json.encode(body)) as response:
                return msgspec.json.decode(await response.read())

        async def with_httpx() -> object:
            return (await httpx_client.post(url, json=body)).json()

        async def with_driftd() -> object:
            return await converse(quick.complete, PIN, CASE)

        for call in (with_aiohttp, with_httpx, with_driftd):
            seconds = statistics.median([await timed(call, CALLS, time.process_time) for _ in range(ROUNDS)])
            print(f"{call.__name__.removeprefix('with_')}: {seconds / CALLS * 1000:.2f} ms of CPU per call")
        wall = await timed(lambda: converse(slow.complete, PIN, CASE), SLOW_CALLS, time.perf_counter)
        print(
            f"driftd at {LATENCY} s latency: {wall / (SLOW_CALLS / IN_FLIGHT * LATENCY):.2f} times the least wall time"
        )


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as listener:
        multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
        asyncio.run(measure(f"http://127.0.0.1:{listener.getsockname()[1]}"))
