"""A daemon's resident memory over 10,000 scheduled runs, while it is scraped."""

import statistics
import time

from benchmarks.speed.bench import Bench, table
from benchmarks.speed.project import Project
from benchmarks.speed.records import record_frozen_baseline

RUNS, MONITORS, CASES = 10_000, 4, 5
STRETCHES = 5


def measure(bench: Bench) -> None:
    project = Project(bench.folder, bench.model.url(), CASES, MONITORS, schedule={"full": "every 0.1s"})
    record_frozen_baseline(project)
    stretch = bench.scaled(RUNS) // STRETCHES
    readings: list[list[float]] = [[] for _ in range(STRETCHES)]
    with project.serving() as daemon:
        while (done := round(daemon.total("driftd_runs_total"))) < stretch * STRETCHES:
            readings[done // stretch].append(daemon.resident_mib())
            time.sleep(0.1)
        threads, files = daemon.process.num_threads(), daemon.process.num_fds()
    medians = [statistics.median(each) for each in readings]
    ends = (f"{stretch * (index + 1):,}" for index in range(STRETCHES))
    table(("runs, up to", *ends), [("median MiB", *(f"{median:.1f}" for median in medians))])
    print(f"At the end: {threads} threads and {files} open files.\n")
    bench.target("the last fifth's memory over the second's", medians[-1] / medians[1], 1.05)
