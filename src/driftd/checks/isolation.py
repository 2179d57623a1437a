"""One monitor's share of the worker processes, so that a check that hangs costs little and delays no other monitor."""

import asyncio
import time
from collections.abc import Callable, Hashable, Sequence

from driftd.answers import FaultError, FaultKind
from driftd.checks.local_model import embed_locally
from driftd.checks.processes import OverrunError, Pool
from driftd.checks.rules import Outcome

AT_ONCE = 4
# After this many overruns in a row, in one case or in all, a check's slow work is skipped for a while.
OVERRUNS_PER_CASE = 3
OVERRUNS_PER_CHECK = 12
REST_SECONDS = 60
LOCAL_MODEL_SECONDS = 600  # the first job may download the model

_checkers = Pool(kept=AT_ONCE)
_embedders = Pool(kept=1)


class Isolation:
    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._embedding = asyncio.Lock()
        self._overruns: dict[Hashable, tuple[int, float]] = {}  # how many in a row, and when the last was

    async def check(
        self,
        check: bytes,
        case_id: str,
        function: Callable[..., Outcome],
        *args: object,
        seconds: float,
        cpu_seconds: float = 0,
    ) -> Outcome:
        allowances: dict[Hashable, int] = {(check, case_id): OVERRUNS_PER_CASE, check: OVERRUNS_PER_CHECK}
        await asyncio.sleep(0)  # a skipped job still follows a quick attempt, and many in a row would hold the loop
        async with self._slots:
            for key, allowed in allowances.items():
                if self._recent_overruns(key) >= allowed:
                    raise FaultError(FaultKind.CHECK, f"skipped, as it reached its time limit {allowed} times in a row")
            try:
                outcome = await _checkers.run(function, *args, seconds=seconds, cpu_seconds=cpu_seconds)
            except OverrunError:
                for key in allowances:
                    self._overruns[key] = (self._recent_overruns(key, seconds) + 1, time.monotonic())
                raise
        for key in allowances:
            self._overruns.pop(key, None)
        return outcome

    def _recent_overruns(self, key: Hashable, earlier: float = 0) -> int:
        count, last = self._overruns.get(key, (0, 0.0))
        return count if time.monotonic() - earlier - last < REST_SECONDS else 0

    async def embed(self, model: str, texts: Sequence[str]) -> list[list[float]]:
        async with self._embedding:
            return await _embedders.run(embed_locally, model, texts, seconds=LOCAL_MODEL_SECONDS)
