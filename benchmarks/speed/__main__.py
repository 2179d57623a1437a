"""Measure driftd's time and memory, and print Markdown tables. It exits with 1 if a target is missed."""

import argparse
import compileall
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import driftd
from benchmarks.speed import calls, commands, comparison, fleet, latency, memory, model, peer, work, years
from benchmarks.speed.bench import Bench

PARTS = {
    "deepeval": comparison.measure,
    "work": work.measure,
    "calls": calls.measure,
    "latency": latency.measure,
    "fleet": fleet.measure,
    "history": years.measure,
    "memory": memory.measure,
    "commands": commands.measure,
}
_ONLY_LOOPBACK = ("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default, all")
    parser.add_argument("--rounds", type=int, default=3, help="how often to repeat each measurement")
    parser.add_argument("--scale", type=float, default=1.0, help="below 1, smaller inputs for a quick look")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/driftd-bench", help="for deepeval")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")
    parts = options.parts or list(PARTS)

    if "deepeval" in parts and not _has_only_loopback():
        peer.install(options.cache)
        if not _can_isolate():
            parser.error("deepeval runs only in a network namespace, which takes unshare and ip; name other parts")
        command = [*_ONLY_LOOPBACK, sys.executable, "-m", "benchmarks.speed", *sys.argv[1:]]
        return subprocess.call(command, env=os.environ | {"DRIFTD_BENCH_ISOLATED": "1"})

    compileall.compile_dir(Path(driftd.__file__).parent, quiet=1)
    missed = []
    with model.serving() as served, tempfile.TemporaryDirectory(prefix="driftd-bench-") as folder:
        for part in dict.fromkeys(parts):
            bench = Bench(served, Path(folder, part), options.cache, options.rounds, options.scale)
            print(f"\n## {part}", flush=True)
            PARTS[part](bench)
            missed += bench.missed
    return int(bool(missed))


def _has_only_loopback() -> bool:
    """Asked of the kernel, in a namespace that this benchmark made."""
    if "DRIFTD_BENCH_ISOLATED" not in os.environ:
        return False
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("the network namespace has more than loopback")
    return True


def _can_isolate() -> bool:
    try:
        return subprocess.call([*_ONLY_LOOPBACK, "true"]) == 0
    except FileNotFoundError:
        return False


if __name__ == "__main__":
    sys.exit(main())
