"""When a set of cases is due: standard cron, or a fixed interval."""

import functools
import math
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from driftd.config.quantities import parse_duration

DAY = 86400.0
YEAR = 365 * DAY
SHORTEST_INTERVAL = 0.1
_NICKNAMES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


@dataclass(frozen=True)
class Schedule:
    """Slots depend only on the settings, so restarts and replicas agree on them."""

    cron: str | None
    interval: float
    zone: ZoneInfo
    offset: float

    @classmethod
    @functools.lru_cache(maxsize=16_384)  # the daemon asks for every monitor's, every second
    def of(cls, text: str, timezone: str = "UTC", jitter: float = 0.0, monitor: str = "") -> "Schedule":
        """Raise ValueError with the cause. Jitter delays all of a monitor's slots by the same share of it."""
        try:
            zone = ZoneInfo(timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"unknown time zone {timezone!r}; write a name such as Europe/Berlin") from None
        offset = round(jitter * zlib.crc32(monitor.encode()) / 2**32, 3)
        words = " ".join(text.lower().split())
        if words.startswith("every"):
            interval = parse_duration(words.removeprefix("every"))
            if interval < SHORTEST_INTERVAL:
                raise ValueError(f"{text!r} is too often; the shortest interval is {SHORTEST_INTERVAL}s")
            return cls(None, interval, zone, offset)
        cron = _NICKNAMES.get(words, words)
        advice = "write five cron fields, such as '0 * * * *', or an interval, such as 'every 30m'"
        if len(cron.split()) != 5:
            raise ValueError(f"{text!r} is not a schedule; {advice}")
        try:
            next(CronSim(cron, datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"{text!r} is not a schedule ({str(error).lower() or 'never due'}); {advice}") from None
        return cls(cron, 0.0, zone, offset)

    def after(self, moment: float) -> float:
        """The first slot later than `moment`."""
        start = moment - self.offset + 1e-4  # a slot must not round to before itself
        if self.cron is None:
            return (math.floor(start / self.interval) + 1) * self.interval + self.offset
        slots = (slot.timestamp() for slot in CronSim(self.cron, datetime.fromtimestamp(start, self.zone)))
        # In the repeated hour of a clock change, a slot that is later on the wall can be earlier in fact.
        return next(slot for slot in slots if slot > start) + self.offset

    @property
    def runs_per_year(self) -> float:
        return YEAR / self.interval if self.cron is None else _cron_counts(self.cron)[1]

    @property
    def runs_on_busiest_day(self) -> int:
        return math.ceil(DAY / self.interval) if self.cron is None else _cron_counts(self.cron)[0]


@functools.cache
def _cron_counts(cron: str) -> tuple[int, float]:
    """Runs on a day that has any, and in a year."""
    start = datetime(2023, 12, 31, 12, tzinfo=UTC)
    fields = CronSim(cron, start)
    in_a_day = len(fields.minutes) * len(fields.hours)
    days = CronSim("0 0 " + cron.split(maxsplit=2)[2], start)
    return in_a_day, in_a_day * max(1, sum(day.year == 2024 for day in islice(days, 365)))
