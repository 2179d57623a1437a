"""One daemon with 500 hourly monitors that all fall due at once, beside 20 whose provider hangs."""

import statistics
import time
from collections.abc import Collection

from benchmarks.speed.bench import Bench, table
from benchmarks.speed.project import Daemon, Project
from benchmarks.speed.records import record_frozen_baseline
from driftd.monitoring.runtime import Runtime
from driftd.store import monitors

MONITORS, HANGING, CASES = 500, 20, 20
LATENCIES = (0.0, 0.2)
IDLE_SECONDS = 10
BETWEEN_SCRAPES = 0.5


def measure(bench: Bench) -> None:
    project = prepared(bench)
    rows, slowest = [], 0.0
    with project.serving() as daemon, project.runtime() as runtime:
        before = daemon.cpu()
        time.sleep(IDLE_SECONDS)
        print(f"\nAt rest: {(daemon.cpu() - before) / IDLE_SECONDS:.1%} of a core, {daemon.resident_mib():.0f} MiB.")
        rows.append(("at rest", "", "", "", *_scrapes([daemon.seconds_for("/metrics") for _ in range(21)][1:])))
        for latency in LATENCIES:
            _switch(project, daemon, bench.model.url(latency=latency))
            before, started = daemon.cpu(), time.time()
            scrapes = _one_slot(daemon, runtime, project.names)
            used = f"{time.time() - started:.0f}", f"{daemon.cpu() - before:.0f}", f"{daemon.resident_mib():.0f}"
            rows.append((f"all due, {latency * 1000:.0f} ms latency", *used, *_scrapes(scrapes)))
            slowest = max(slowest, *scrapes)
        missed = daemon.total("driftd_missed_slots_total")
    header = ("s until all are done", "s of CPU", "MiB after", "/metrics, ms: median", "p95", "slowest", "scrapes")
    table(("", *header), rows)
    bench.target("the count of missed slots", missed, 0)
    bench.target("the slowest scrape during runs, in ms,", slowest * 1000, 200)


def prepared(bench: Bench) -> Project:
    half_an_hour_off = {"full": f"{(time.gmtime().tm_min + 30) % 60} * * * *"}
    count = HANGING + bench.scaled(MONITORS)
    project = Project(bench.folder, bench.model.url(), CASES, count, schedule=half_an_hour_off)
    project.config["providers"]["stuck"] = {"base_url": bench.model.url("hanging")}
    for name in project.names[1 : 1 + HANGING]:
        project.config["monitors"][name]["provider"] = "stuck"
    project.save()
    record_frozen_baseline(project)
    return project


def _switch(project: Project, daemon: Daemon, url: str) -> None:
    if url != project.config["providers"]["main"]["base_url"]:
        reloaded = daemon.total("driftd_config_last_reload_success_timestamp_seconds")
        project.save(url)
        while daemon.total("driftd_config_last_reload_success_timestamp_seconds") == reloaded:
            time.sleep(1)


def _one_slot(daemon: Daemon, runtime: Runtime, names: Collection[str]) -> list[float]:
    """Brings the next slot forward to now, and scrapes until each monitor that gets answers has a new verdict."""
    due = time.time()
    with runtime.database.write() as tx:
        tx.execute(monitors.case_sets.update().values(next_due_at=due))
    scrapes, done = [], 0
    while done < len(names) - HANGING:
        time.sleep(BETWEEN_SCRAPES)
        scrapes.append(daemon.seconds_for("/metrics"))
        with runtime.database.read() as tx:
            done = sum((state.last_verdict_at or 0) > due for state in monitors.all_sets(tx))
        if time.time() > due + 1800:
            raise RuntimeError(f"after half an hour, only {done} monitors have a verdict")
    return scrapes


def _scrapes(seconds: list[float]) -> tuple[object, ...]:
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return *(f"{each * 1000:.0f}" for each in (statistics.median(seconds), p95, max(seconds))), len(seconds)
