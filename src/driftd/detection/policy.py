"""A monitor's settings, as far as verdicts depend on them."""

from typing import TYPE_CHECKING

from msgspec import Struct

from driftd.config.ignore import Rules
from driftd.config.schedule import DAY
from driftd.detection.tuning import spending

if TYPE_CHECKING:
    from driftd.config.models import MonitorConfig


class Policy(Struct, frozen=True, kw_only=True):
    false_alarms_per_year: float
    runs_per_year: dict[str, float]  # by case set
    runs_on_busiest_day: dict[str, int]
    samples: int
    after: float
    small_after: float
    score_drop: float
    floor: float | None
    tag_floors: dict[str, float]
    baseline_samples: int
    unreliable_below: float
    ignore: Rules = ()
    currency: str = ""  # of the costs in a finding

    @classmethod
    def of(cls, name: str, monitor: "MonitorConfig", currency: str = "") -> "Policy":
        schedules = monitor.schedule.by_set(name)
        return cls(
            false_alarms_per_year=monitor.false_alarms_per_year,
            runs_per_year={case_set: schedule.runs_per_year for case_set, schedule in schedules.items()},
            runs_on_busiest_day={case_set: schedule.runs_on_busiest_day for case_set, schedule in schedules.items()},
            samples=monitor.confirm.samples,
            after=monitor.confirm.after,
            small_after=monitor.confirm.small_after,
            score_drop=monitor.score_drop,
            floor=monitor.min_pass_rate,
            tag_floors={tag: each.min_pass_rate for tag, each in monitor.tags.items() if each.min_pass_rate},
            baseline_samples=monitor.baseline.samples,
            unreliable_below=monitor.baseline.unreliable_below,
            ignore=monitor.ignore,
            currency=currency,
        )

    @property
    def runs_per_day(self) -> float:
        return sum(self.runs_per_year.values()) / 365

    @property
    def period(self) -> float:
        """The usual time from one scheduled run to the next; 0 with no schedule."""
        return DAY / self.runs_per_day if self.runs_per_day else 0.0

    @property
    def day(self) -> float:
        """The default `small_after` is 20 hours of a day's 24. A shorter one makes for shorter days."""
        return min(DAY, self.small_after * 24 / 20)

    @property
    def small_wait(self) -> float:
        """Most of a day means the next day. A frequent schedule could look twice within one bad day, so it waits."""
        return DAY if DAY / 2 < self.small_after < DAY and self.runs_per_day > 1.5 else self.small_after

    @property
    def group_looks(self) -> list[int]:
        return sorted({max(look, self.samples) for look in spending.GROUP_LOOKS})

    @property
    def case_looks(self) -> list[int]:
        """The long ones serve a case that has changed completely, but has too few baseline samples to show it soon."""
        return sorted({max(look, self.samples) for look in spending.CASE_LOOKS})
