"""A quiet run beside deepeval. The tools take turns within each round, so that a noisy minute falls on all alike."""

import statistics
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks.speed import peer
from benchmarks.speed.bench import Bench, spread, table
from benchmarks.speed.project import MONITOR, Project, Usage
from benchmarks.speed.records import FROZEN_AFTER, HOUR, age_baseline, baseline_size, with_baseline

FEW, MANY = 20, 5000
COLD_STARTS = 3  # in each round, since they are short and noisy
MOST_TRIES = 20
LEANEST = "deepeval, on bare aiohttp"
STATES = {
    "new": "driftd, baseline recorded a moment ago",
    "growing": "driftd, a run whose answers join the baseline",
    "frozen": "driftd, frozen baseline",
}


class Figures(NamedTuple):
    per_case: float
    cold: float
    peak: float


def measure(bench: Bench) -> None:
    few, many = (_prepared(bench, cases) for cases in (FEW, bench.scaled(MANY)))
    tools: dict[str, Callable[[Project], Usage]] = {
        "deepeval, on the OpenAI SDK": partial(peer.run, bench.cache, url=bench.model.url(), client="openai"),
        LEANEST: partial(peer.run, bench.cache, url=bench.model.url(), client="aiohttp"),
        **{title: partial(_quiet_run, state=state) for state, title in STATES.items()},
    }
    rounds = [{name: _figures(run, few, many) for name, run in tools.items()} for _ in range(bench.rounds)]
    header = ("ms of CPU per extra case", f"s of CPU for {FEW} cases, cold", f"peak MiB, {many.cases:,} cases")
    table(("", *header), ((name, *map(spread, _columns(rounds, name), (2, 2, 0))) for name in tools))

    ratios = [{name: _share(each[name], each[LEANEST]) for name in STATES.values()} for each in rounds]
    table((f"as a share of {LEANEST}", *header), ((name, *map(spread, _columns(ratios, name))) for name in ratios[0]))
    for state in STATES:
        per_case, cold, peak = map(statistics.median, _columns(ratios, STATES[state]))
        bench.target(f"with a {state} baseline, the share of CPU per extra case", per_case, 0.5)
        bench.target(f"with a {state} baseline, the share of CPU for a cold start", cold, 0.5)
        bench.target(f"with a {state} baseline, the share of peak memory", peak, 1)


def _prepared(bench: Bench, cases: int) -> Project:
    project, _ = with_baseline(bench, cases)
    project.keep("new")
    for state, seconds in (("growing", 4 * HOUR), ("frozen", FROZEN_AFTER)):
        age_baseline(project, seconds)
        project.keep(state)
    return project


def _quiet_run(project: Project, state: str) -> Usage:
    """A run that had a strong suspicion to dismiss adds nothing to the baseline, so growth may take a few tries."""
    for _ in range(MOST_TRIES):
        project.go_back(state)
        before = baseline_size(project)
        used = project.driftd("run", MONITOR)
        if (baseline_size(project) > before) == (state == "growing"):
            return used
    raise RuntimeError(f"no run treated the baseline as {state}")


def _figures(run: Callable[[Project], Usage], few: Project, many: Project) -> Figures:
    cold = statistics.median(run(few).cpu for _ in range(COLD_STARTS))
    large = run(many)
    return Figures((large.cpu - cold) / (many.cases - few.cases) * 1000, cold, large.peak_mib)


def _share(own: Figures, other: Figures) -> Figures:
    return Figures(*(part / whole for part, whole in zip(own, other, strict=True)))


def _columns(rounds: list[dict[str, Figures]], name: str) -> list[tuple[float, ...]]:
    return list(zip(*(each[name] for each in rounds), strict=True))
