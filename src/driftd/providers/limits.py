"""How many requests a provider gets at once, and how often."""

import asyncio
import time
from typing import Any, Protocol


class Limiter(Protocol):
    """Entered once per attempt, by many tasks at a time: waits for a free slot and for the rate to allow a request."""

    async def __aenter__(self) -> object: ...

    async def __aexit__(self, exc_type: Any, exc: Any, traceback: Any, /) -> object: ...


class LocalLimiter:
    """Holds within one process. Requests are evenly spaced, since providers also count over parts of a minute."""

    def __init__(self, concurrency: int, requests_per_minute: float | None = None) -> None:
        self._slots = asyncio.Semaphore(concurrency)
        self._spacing = 60 / requests_per_minute if requests_per_minute else 0.0
        self._turn = asyncio.Lock()
        self._next_start = 0.0

    async def __aenter__(self) -> None:
        await self._slots.acquire()
        if not self._spacing:
            return
        try:
            async with self._turn:
                await asyncio.sleep(self._next_start - time.monotonic())
                self._next_start = time.monotonic() + self._spacing
        except BaseException:
            self._slots.release()
            raise

    async def __aexit__(self, *exception: object) -> None:
        self._slots.release()
