"""One change after another: does a drift that has ended hide the next, or come back?"""

import math
import random
from collections.abc import Iterator
from statistics import fmean, median

from benchmarks.detection.corpus import Corpus, Deck, mixture, with_replacement
from benchmarks.detection.report import Row, column
from benchmarks.detection.runner import Runner
from benchmarks.detection.scenarios import Counts, runs_until
from benchmarks.detection.simulation import DAY
from benchmarks.detection.speed import CHANGE_AT, LONGEST, QUIET_RUNS, SWAP, Change, settled

_BACK = Change("base")
_PAIRS = (
    (Change("hotter"), Change("4-bit")),
    (Change("4-bit"), Change("hotter")),
    (Change("smaller-model", 0.25), Change("4-bit")),
    (Change("smaller-model", 0.25), Change("hotter")),
    (Change("hotter"), Change("smaller-model", 0.25)),
    (Change("4-bit"), SWAP),
    (Change("4-bit"), _BACK),
    (SWAP, _BACK),
)


def second_change(corpus: Corpus, rng: random.Random, first: Change, second: Change, accepted: bool) -> Counts:
    """The first is accepted at once, or else is undone two days later. Ten quiet runs follow, and then the second."""
    undone_at = second_at = math.inf
    base, other = (with_replacement(corpus.variants[name], rng) for name in ("base", first.variant))
    before = mixture(base, other, lambda at: first.share * (CHANGE_AT <= at < undone_at), rng)
    after = Deck(corpus.variants[second.variant], rng)
    monitor = settled(corpus, mixture(before, after, lambda at: second.share * (at > second_at), rng))
    runs_until(monitor, lambda: monitor.opened > 0)
    if accepted:
        monitor.accept()
    else:
        undone_at = monitor.clock + 2.5 * DAY
        runs_until(monitor, lambda: not monitor.open_findings)
    for _ in range(QUIET_RUNS):
        monitor.next_run(DAY)
    second_at = monitor.clock + DAY / 2
    monitor.changes.clear()
    return {"runs": runs_until(monitor, lambda: monitor.opened > 0)}


def rows(runner: Runner) -> Iterator[Row]:
    for first, second in _PAIRS:
        if not {first.variant, second.variant} <= runner.variants:
            continue
        for accepted in (True,) if second == _BACK else (True, False):
            runs = column(runner.trials(second_change, 25, first=first, second=second, accepted=accepted), "runs")
            result = f"a median of {median(runs):.0f} runs; {fmean(each > LONGEST for each in runs):.0%} missed"
            name = f"{first} is {'accepted' if accepted else 'undone'}, and then comes {second}"
            yield Row(name, "a median of a week at most", result, median(runs) <= 7)
