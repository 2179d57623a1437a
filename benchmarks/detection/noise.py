"""The rows in which nothing that matters changes, and those in which a change looks like noise."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from benchmarks.detection import scenarios, speed
from benchmarks.detection.report import Row, column
from benchmarks.detection.runner import Runner
from benchmarks.detection.scenarios import Counts
from benchmarks.detection.simulation import DAY, HOUR, START

_SCHEDULES = {"daily": DAY, "hourly": HOUR}
_MOST_EXTRA = 0.2
_HARDER: dict[str, dict[str, float]] = {
    "after 60 quiet days": {"after": 60},
    "on top of the published wobble": {"wobbles": True},
}


def _yearly(name: str, trials: Sequence[Counts], most: float) -> Row:
    incidents, years = (sum(column(trials, each)) for each in ("incidents", "years"))
    extra = fmean(column(trials, "extra"))
    result = (
        f"{incidents / years:.2f} a year ({incidents:.0f} in {years:.3g}); extra calls {extra:.0%}; "
        f"{fmean(column(trials, 'suspected')):.1%} of runs `suspected`"
    )
    met = incidents <= most * years and extra <= _MOST_EXTRA
    return Row(name, f"{most} false incidents a year; 20% extra calls", result, met)


def without_noise(runner: Runner) -> Iterator[Row]:
    for name, years, period, cases in (
        ("daily", 100, DAY, 0),
        ("hourly", 10, HOUR, 0),
        ("hourly, 1 case", 10, HOUR, 1),
        ("hourly, 200 cases", 10, HOUR, 200),
    ):
        trials = runner.trials(scenarios.unchanged, years, period=period, days=365, cases=cases)
        yield _yearly(f"no change, {name}", trials, 0.1)
    for trouble, name in (
        ("blip", "a 5-minute blip of `smaller-model`"),
        ("fingerprints", "fingerprints alternate among 5"),
        ("latency", "latency doubles"),
        ("errors", "30% of calls fail"),
    ):
        if trouble != "blip" or speed.SWAP.variant in runner.variants:
            counts = column(runner.trials(scenarios.harmless, 50, trouble=trouble), "incidents")
            yield Row(name, "no incident", f"{sum(counts):.0f} in {len(counts)} trials", not any(counts))


def with_noise(runner: Runner) -> Iterator[Row]:
    for schedule, period in _SCHEDULES.items():
        years = 100 if period == DAY else 30
        for name, scenario, form, count in (
            ("steady cases, the published shared wobble", scenarios.steady, "published", years),
            ("steady cases, bad spells (held out)", scenarios.steady, "spells", years // 3),
            ("steady cases, a heavy-tailed walk", scenarios.steady, "wandering", years // 3),
            ("daily and weekly waves of 5 points", scenarios.rhythm, "waves", years // 3),
            ("10 points worse in office hours (held out)", scenarios.rhythm, "office_hours", years // 3),
        ):
            yield _yearly(
                f"{name}, {schedule}", runner.trials(scenario, count, period=period, days=365, form=form), 0.3
            )
        trials = runner.trials(scenarios.wobble, years // 2, period=period, days=365)
        yield _yearly(f"each answer wobbles by itself, {schedule}", trials, 0.3)
        for when, since in (("after ten days", speed.CHANGE_AT), ("from the baseline on", START)):
            trials = runner.trials(scenarios.silent_cache, 20, period=period, days=40, lifetime=4 * HOUR, since=since)
            incidents, suspected = sum(column(trials, "incidents")), fmean(column(trials, "suspected"))
            result = f"{incidents:.0f} in {len(trials)} trials; {suspected:.0%} of runs `suspected`"
            yield Row(f"a silent cache of 4 hours {when}, {schedule}", "no incident", result, not incidents)
    trials = runner.trials(scenarios.steady, 400, period=DAY, days=14, form="published")
    yield _yearly("steady cases, the published shared wobble, in a daily monitor's first fortnight", trials, 0.3)


def mixes(runner: Runner) -> Iterator[Row]:
    for name, form, variant, late in (
        ("drawn anew each day", "any_mix", "smaller-model", False),
        ("drawn anew each day, from the tenth day on", "any_mix", "smaller-model", True),
        ("of 20 or 80%, drawn anew each day", "either_mix", "smaller-model", False),
        ("that lasts for days", "sticky_mix", "smaller-model", False),
        ("that wanders", "wandering_mix", "smaller-model", False),
        ("drawn anew each day", "any_mix", "4-bit", False),
        ("that follows the week (held out)", "weekly_mix", "hotter", True),
    ):
        if variant in runner.variants:
            settings = {"form": form, "variant": variant, "late": late}
            trials = runner.trials(scenarios.two_backends, 40, "", period=DAY, days=180, **settings)
            counts, extra = column(trials, "incidents"), fmean(column(trials, "extra"))
            again = sum(count > 1 for count in counts)
            result = f"{again} of {len(counts)} trials of 180 days had a second; extra calls {extra:.0%}"
            target = "one incident, which is accepted at once; 20% extra calls"
            yield Row(f"`base` and `{variant}` in a mix {name}", target, result, not again and extra <= _MOST_EXTRA)


def dips(runner: Runner) -> Iterator[Row]:
    """A day's 20 calls can hide a dip of 13 points, so four trials in five count as met."""
    for schedule, period in _SCHEDULES.items():
        count = 100 if period == DAY else 25
        trials = runner.trials(scenarios.dip, count, period=period, to=0.84, lasts=1)
        paged, suspected = sum(days < 14 for days in column(trials, "days")), sum(column(trials, "suspected"))
        result = f"{paged} of {len(trials)} opened an incident; {suspected:.0f} were `suspected`"
        yield Row(
            f"97% to 84% for a day, {schedule}",
            "`suspected`, and no incident",
            result,
            not paged and suspected >= 0.8 * len(trials),
        )
        for name, target, within, settings in (
            ("97% to 84% for good", "within a week", 7, {"to": 0.84}),
            ("97% to 84% with failures of a new kind", "on the day", 1, {"to": 0.84, "new_kind": True}),
            ("97% to 67%", "on the day", 1, {"to": 0.67}),
            *[
                (f"97% to {to:.0%} {when}", target, within, {"to": to, **harder})
                for when, harder in _HARDER.items()
                for to, target, within in ((0.84, "within a week", 7), (0.67, "on the day", 1))
                if period == DAY
            ],
        ):
            days = column(runner.trials(scenarios.dip, count, "", period=period, lasts=99, **settings), "days")
            soon = sum(each < within for each in days)
            result = f"{soon} of {len(days)}; a median of {median(days) * 24:.1f} h after the first such run"
            yield Row(f"{name}, {schedule}", target, result, soon >= 0.8 * len(days))
    days = column(runner.trials(scenarios.steady_ramp, 50), "runs")
    result = f"median day {median(days):.0f}, the last on day {max(days):.0f}"
    yield Row("a ramp from 97% to 80% over 90 days", "never absorbed", result, max(days) <= 180)
