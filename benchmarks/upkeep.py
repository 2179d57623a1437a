"""Time and peak memory of the data commands on a long history.

python -m benchmarks.upkeep [--days 365] [--postgres URL_OF_AN_EMPTY_DATABASE]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from driftd.answers import Answer, Grade, Sample
from driftd.config.loading import load_config
from driftd.findings import Status
from driftd.results import CaseResult, RunResult
from driftd.runs.runtime import Runtime
from driftd.store import monitors, runs

CASES = [f"case-{number}" for number in range(20)]
CONFIG = """
providers: {main: {base_url: "http://127.0.0.1:8080/v1"}}
monitors: {support: {provider: main, model: some-model, cases: cases.yaml}}
"""


def write_history(config: Path, days: int) -> None:
    """Hourly runs, with answers of 400 characters."""
    answer = Answer("An answer of some length, as it goes on. " * 10, model="some-model", latency=0.5)
    cases = [CaseResult(case, 1, 0, 0, False) for case in CASES]
    with Runtime(load_config(config)) as runtime, runtime.database.write() as tx:
        monitors.lock(tx, "support", 0.0)
        for hours_ago in range(days * 24, 0, -1):
            at = time.time() - hours_ago * 3600
            result = RunResult(
                id=runs.new_id(at), monitor="support", status=Status.OK, started_at=at, finished_at=at,
                calls=len(CASES), passed=len(CASES), failed=0, errors=0, cases=cases,
            )  # fmt: skip
            runs.start(tx, result.id, "support", at, kind="run", case_set="full", trigger="schedule")
            samples = [Sample(case, at, answer, True, grades=(Grade("contains", True),)) for case in CASES]
            runs.add_samples(tx, result.id, "first", samples)
            runs.finish(tx, result)


def measure(folder: Path, *command: str) -> None:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "driftd", *command], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"driftd {command[0]} failed")
    name = command[0] if command[0] == "move-database" else " ".join(command)
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"{name:30} {wall:6.1f} s {cpu:6.1f} s of CPU {usage.ru_maxrss / 1024:5.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--postgres")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "driftd.yaml").write_text(CONFIG)
        write_history(folder / "driftd.yaml", options.days)
        size = (folder / "driftd.db").stat().st_size / 2**20
        print(f"{options.days * 24 * len(CASES):,} answers, {size:.0f} MiB")
        measure(folder, "backup", "backup.db")
        measure(folder, "restore", "backup.db")
        measure(folder, "export", "-o", "answers.jsonl")
        measure(folder, "export", "-o", "answers.csv")
        if options.postgres:
            measure(folder, "move-database", options.postgres)
        measure(folder, "prune")
        measure(folder, "prune")


if __name__ == "__main__":
    main()
