"""python -m benchmarks.detection [--corpus DIR] [--long DIR] [--quick]. Exits 1 if a full run misses a target."""

import argparse
import os
import sys
from pathlib import Path

# Thousands of tiny matrix products are slower on several threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

SHOP = Path(__file__).parents[2] / "src" / "driftd" / "demo" / "shop"
PARTS = ("race", "quiet", "noise", "mixes", "dips", "changes", "sequences", "content", "synthetic")


def main() -> int:
    from benchmarks.detection import content, noise, report, sequences
    from benchmarks.detection.runner import Runner

    parser = argparse.ArgumentParser(prog="python -m benchmarks.detection", description=__doc__)
    parser.add_argument("--corpus", type=Path, default=SHOP, help="a folder with cases.jsonl and answers/base.jsonl")
    parser.add_argument("--quick", action="store_true", help="a few trials of each scenario: too few to judge by")
    parser.add_argument("--long", type=Path, help="a folder with the recordings long-chat and long-code")
    parser.add_argument(
        "--fraction", type=float, default=1.0, help="of each scenario's trials; all take two hours of CPU"
    )
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--seed", type=int, default=6)
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--plot", type=Path, default=Path("build/detection.svg"))
    options = parser.parse_args()
    if not (options.corpus / "answers" / "base.jsonl").is_file():
        parser.error(f"{options.corpus} has no answers/base.jsonl")

    if options.quick:
        print("A quick run has a 25th of the trials, of at most 20 days each, and shows only that the benchmark works.")
    missed = 0
    with Runner(options.corpus, options.seed, options.quick, options.jobs, options.fraction) as runner:
        if "race" in options.only:
            missed += report.race(runner, options.plot)
        if "quiet" in options.only:
            missed += report.targets(noise.without_noise(runner))
        if "noise" in options.only:
            missed += report.targets(noise.with_noise(runner))
        if "mixes" in options.only:
            missed += report.targets(noise.mixes(runner))
        if "dips" in options.only:
            missed += report.targets(noise.dips(runner))
        if "changes" in options.only:
            missed += report.changes(runner)
        if "sequences" in options.only:
            missed += report.targets(sequences.rows(runner))
        if "content" in options.only:
            missed += report.targets(content.rows(runner, options.long))
        if "synthetic" in options.only:
            report.on_synthetic(runner)
    return int(missed > 0 and not options.quick)


if __name__ == "__main__":
    sys.exit(main())
