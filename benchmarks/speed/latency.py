"""Wall time against a slow provider, beside the least that its latency and the concurrency allow."""

import math
import statistics

from benchmarks.speed.bench import Bench, spread, table
from benchmarks.speed.project import IN_FLIGHT, MONITOR
from benchmarks.speed.records import with_baseline

LATENCY = 0.2


def measure(bench: Bench) -> None:
    rows, worst = [], 0.0
    for cases, in_flight in ((200, 8), (bench.scaled(5000), IN_FLIGHT)):
        project, _ = with_baseline(bench, cases)
        project.config["providers"]["main"]["concurrency"] = in_flight
        project.save(bench.model.url(latency=LATENCY))
        runs, commands = [], []
        for _ in range(bench.rounds):
            used = project.driftd("run", MONITOR, "--json")
            least = math.ceil(used.result["calls"] / in_flight) * LATENCY
            runs.append((used.result["finished_at"] - used.result["started_at"]) / least)
            commands.append(used.wall / least)
        rows.append((f"{project.cases:,}", in_flight, f"{least:.1f}", spread(runs), spread(commands)))
        worst = max(worst, statistics.median(runs))
    table(("cases", "in flight", "least seconds", "the run, times the least", "the whole process"), rows)
    bench.target("a run's wall time over the least", worst, 1.15)
