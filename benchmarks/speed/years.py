"""The same work on a week of hourly history, and on a year."""

import statistics
import time
from collections import defaultdict
from contextlib import ExitStack

from benchmarks.speed.bench import Bench, table
from benchmarks.speed.project import MONITOR, Daemon, Project
from benchmarks.speed.records import add_hourly_runs, record_frozen_baseline

MONITORS, CASES = 3, 20
WEEK, YEAR = 7, 365
PAGES = ("/metrics", "/", f"/monitors/{MONITOR}", "/runs/{run}", "/review", f"/api/v1/monitors/{MONITOR}/runs")
COMMANDS = (("status",), ("history",), ("run", MONITOR))
REQUESTS = 5  # of each page, in each round


def measure(bench: Bench) -> None:
    projects = [_prepared(bench, days) for days in (WEEK, bench.scaled(YEAR))]
    seconds: defaultdict[str, tuple[list[float], ...]] = defaultdict(lambda: ([], []))
    with ExitStack() as stack:
        daemons = [stack.enter_context(project.serving()) for project in projects]
        for _ in range(bench.rounds):
            for side, (project, daemon) in enumerate(zip(projects, daemons, strict=True)):
                for name, taken in _round(project, daemon):
                    seconds[name][side].append(taken)
    medians = {name: [statistics.median(side) * 1000 for side in sides] for name, sides in seconds.items()}
    rows = [(name, f"{week:,.1f}", f"{year:,.1f}", f"{year / week:.2f}") for name, (week, year) in medians.items()]
    table(("", "ms with a week", "ms with a year", "ratio"), rows)
    bench.target("the largest ratio", max(year / week for week, year in medians.values()), 2)


def _prepared(bench: Bench, days: int) -> Project:
    project = Project(bench.folder / str(days), bench.model.url(), CASES, MONITORS)
    record_frozen_baseline(project)
    add_hourly_runs(project, days)
    return project


def _round(project: Project, daemon: Daemon) -> list[tuple[str, float]]:
    taken = [(f"`driftd {command[0]}`", project.driftd(*command).wall) for command in COMMANDS]
    for _ in range(REQUESTS):
        started = time.perf_counter()
        run = daemon.http.post(f"/api/v1/monitors/{MONITOR}/runs?wait=true", json={}).raise_for_status().json()
        taken.append(("a run in the daemon", time.perf_counter() - started))
        taken += [(f"`{page}`", daemon.seconds_for(page.format(run=run["id"]))) for page in PAGES]
    return taken
