"""Endpoints that never change, and are noisy in ways that real ones are.

The forms marked as held out played no part in setting any constant of the detector.
"""

import functools
import math
import random
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from benchmarks.detection.corpus import Corpus, Pools
from benchmarks.detection.simulation import DAY, HOUR, START, Endpoint
from driftd.answers import Sample

Series = Callable[[float], float]  # of time
Form = Callable[[random.Random], Series]


def _chain(step: float, first: float, following: Callable[[float], float], offset: float = 0.0) -> Series:
    values = [first]

    def at(time: float) -> float:
        index = int((time - START + offset) // step)
        while len(values) <= index:
            values.append(following(values[-1]))
        return values[index]

    return at


def published(rng: random.Random) -> Series:
    """A shift in log-odds per day, with the deviation and the correlation that B3IT's quiet days show."""
    return _chain(DAY, rng.gauss(0, 0.75), lambda last: 0.4 * last + rng.gauss(0, 0.75 * math.sqrt(1 - 0.4**2)))


def spells(rng: random.Random) -> Series:
    """Held out. Calm for weeks, then about three times the odds for days; each change comes at any hour."""
    state = _chain(HOUR, rng.random() < 0.2, lambda bad: rng.random() < (1 - 1 / 60 if bad else 1 / 240))
    jitter = _chain(DAY, 0.0, lambda _: rng.uniform(-0.5, 0.5), rng.uniform(0, DAY))
    return lambda time: 1.2 * state(time) - 0.35 + jitter(time)


def wandering(rng: random.Random) -> Series:
    """It moves every hour, in heavy-tailed steps, and days correlate at 0.6."""
    kept = 0.6 ** (1 / 24)
    step = 0.6 * math.sqrt((1 - kept**2) / 2)
    return _chain(HOUR, rng.gauss(0, 0.6), lambda last: kept * last + step * (rng.expovariate(1) - rng.expovariate(1)))


def waves(rng: random.Random) -> Series:
    """In points of the pass rate: a daily and a weekly sine wave, of 5 each."""
    phases = {period: rng.uniform(0, period) for period in (DAY, 7 * DAY)}
    return lambda time: sum(0.05 * math.sin(2 * math.pi * (time + at) / period) for period, at in phases.items())


def office_hours(rng: random.Random) -> Series:
    """Held out. 10 points worse in nine hours of five days a week."""
    offset = rng.uniform(0, 7 * DAY)
    return lambda time: -0.1 * ((time + offset) % DAY < 9 * HOUR and (time + offset) // DAY % 7 < 5) + 0.03


def any_mix(rng: random.Random) -> Series:
    """The share of calls that go to the second backend: from 20 to 80%, anew each day."""
    return _chain(DAY, rng.uniform(0.2, 0.8), lambda _: rng.uniform(0.2, 0.8))


def either_mix(rng: random.Random) -> Series:
    """20 or 80%, anew each day."""
    return _chain(DAY, rng.choice((0.2, 0.8)), lambda _: rng.choice((0.2, 0.8)))


def sticky_mix(rng: random.Random) -> Series:
    """20, 50 or 80%, and drawn anew on one day in two."""
    draw = functools.partial(rng.choice, (0.2, 0.5, 0.8))
    return _chain(DAY, draw(), lambda last: draw() if rng.random() < 0.5 else last, rng.uniform(0, DAY))


def wandering_mix(rng: random.Random) -> Series:
    """It moves by up to 30 points from one day to the next, within 20 to 80%."""
    return _chain(DAY, rng.uniform(0.2, 0.8), lambda last: min(0.8, max(0.2, last + rng.uniform(-0.3, 0.3))))


def weekly_mix(rng: random.Random) -> Series:
    """Held out. From 60 to 80% on five days of the week, and from 20 to 40% on the other two."""
    jitter, first = _chain(DAY, 0.0, lambda _: rng.uniform(-0.1, 0.1)), rng.randrange(7)
    return lambda time: (0.7 if (time // DAY + first) % 7 < 5 else 0.3) + jitter(time)


def sides(pools: Pools, case: str) -> tuple[list[Sample], list[Sample]]:
    """Its failing and its passing answers."""
    pool = pools[case]
    failing = [sample for sample in pool if not sample.passed] or [replace(pool[0], passed=False)]
    return failing, [sample for sample in pool if sample.passed] or [replace(pool[0], passed=True)]


class Steady:
    """Each case has one usual answer, and up to three unusual ones that fail."""

    def __init__(self, corpus: Corpus, rng: random.Random, shift: Series, rate: float | None = None) -> None:
        """`shift` is in log-odds. With no `rate`, each case has one of 2 to 8%."""
        self._rng, self._shift, self._cases = rng, shift, {}
        for case in corpus.cases:
            usual = rng.choice(sides(corpus.variants["base"], case.id)[1])
            others = [each for each in corpus.variants["base"][case.id] if each.answer != usual.answer]
            unusual = [replace(each, passed=False) for each in rng.sample(others, rng.randint(1, 3))]
            self._cases[case.id] = usual, unusual, log_odds(rate or rng.uniform(0.02, 0.08))

    def __call__(self, case: str, at: float) -> Sample:
        usual, unusual, odds = self._cases[case]
        return self._rng.choice(unusual) if self._rng.random() * (1 + math.exp(-odds - self._shift(at))) < 1 else usual


def log_odds(rate: float) -> float:
    return math.log(rate / (1 - rate))


def with_pass_rate_moved(pools: Pools, rng: random.Random, points: Series) -> Endpoint:
    """One shift in log-odds for all cases, of the size that moves the overall pass rate by so many points."""
    split = {case: sides(pools, case) for case in pools}
    odds = {case: (len(passing) / len(failing)) for case, (failing, passing) in split.items()}
    factors = np.exp(np.linspace(-3, 3, 121))
    rates = np.mean([each * factors / (1 + each * factors) for each in odds.values()], axis=0)

    @functools.lru_cache(maxsize=1)
    def factor(at: float) -> float:
        return float(np.interp(rates[len(rates) // 2] + points(at), rates, factors))

    return lambda case, at: rng.choice(split[case][rng.random() * (1 + odds[case] * factor(at)) >= 1])


def cached(endpoint: Endpoint, lifetime: float, since: float) -> Endpoint:
    """A gateway that replays each case's answer for a while, and says nothing of it."""
    kept: dict[str, tuple[float, Sample]] = {}

    def answer(case: str, at: float) -> Sample:
        if at < since or case not in kept or at >= kept[case][0]:
            kept[case] = at + lifetime * (at >= since), endpoint(case, at)
        return kept[case][1]

    return answer
