"""Kill the daemon at random points, and check that nothing is lost: python -m benchmarks.faults"""

import argparse
import math
import secrets
import statistics
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from benchmarks.faults.kills import KILLS_PER_ROUND, Outcome, kill_round
from benchmarks.faults.world import World

_migrating = threading.Lock()  # Alembic keeps its context in a module


@contextmanager
def scratch_database(server: str) -> Iterator[str]:
    name = f"driftd_faults_{secrets.token_hex(4)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def play(seed: int, server: str | None) -> Outcome | None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="driftd-faults-")))
        url = stack.enter_context(scratch_database(server)) if server else None
        with _migrating:
            world = stack.enter_context(World(folder, url))
        try:
            return kill_round(world, seed)
        except AssertionError as error:
            print(f"seed {seed}: {error}", file=sys.stderr)
            return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first round")
    parser.add_argument("--jobs", type=int, default=2, help="rounds at once")
    parser.add_argument("--postgres", metavar="URL", help="a server on which to create scratch databases")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + math.ceil(options.kills / KILLS_PER_ROUND))
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = [each for each in pool.map(lambda seed: play(seed, options.postgres), seeds) if each]
    print(f"kills: {len(seeds) * KILLS_PER_ROUND}, in {len(seeds)} rounds")
    print(f"rounds that broke an invariant: {len(seeds) - len(passed)}")
    if recoveries := [seconds for each in passed for seconds in each.recoveries]:
        for figure in ("interrupted", "answers_kept", "answers_lost", "notices_repeated"):
            print(f"{figure.replace('_', ' ')}: {sum(getattr(each, figure) for each in passed)}")
        print(f"restart to next verdict: median {statistics.median(recoveries):.1f} s, most {max(recoveries):.1f} s")
    return len(passed) < len(seeds)


if __name__ == "__main__":
    sys.exit(main())
