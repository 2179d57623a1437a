"""One trial of each scenario other than the race against peers. Each returns counts, to be added up or listed."""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from benchmarks.detection import noisy, peers
from benchmarks.detection.corpus import Corpus, Deck, mixture, server_error, with_replacement, wobbling
from benchmarks.detection.simulation import DAILY, DAY, HOUR, HOURLY, START, Endpoint, Monitor, policy_of
from benchmarks.detection.speed import CHANGE_AT, LONGEST, QUIET_RUNS, SWAP, changing, settled
from driftd.answers import Answer, Sample
from driftd.findings import Kind, Status

Counts = dict[str, float]


def _watch_for(corpus: Corpus, endpoint: Endpoint, period: float, days: float) -> Counts:
    monitor = Monitor(corpus.cases, policy_of(schedule=DAILY if period == DAY else HOURLY), endpoint)
    runs = round(days * DAY / period)
    suspected = sum(monitor.next_run(period)[0].status is Status.SUSPECTED for _ in range(runs))
    extra = monitor.calls / runs / len(corpus.cases) - 1
    return {"incidents": monitor.opened, "extra": extra, "suspected": suspected / runs, "years": days / 365}


def unchanged(corpus: Corpus, rng: random.Random, period: float, days: float, cases: int = 0) -> Counts:
    corpus = corpus.resized(cases, rng.randrange(len(corpus.cases))) if cases else corpus
    return _watch_for(corpus, with_replacement(corpus.variants["base"], rng), period, days)


def wobble(corpus: Corpus, rng: random.Random, period: float, days: float) -> Counts:
    return _watch_for(corpus, wobbling(corpus.variants["base"], rng), period, days)


def steady(corpus: Corpus, rng: random.Random, period: float, days: float, form: str) -> Counts:
    return _watch_for(corpus, noisy.Steady(corpus, rng, getattr(noisy, form)(rng)), period, days)


def rhythm(corpus: Corpus, rng: random.Random, period: float, days: float, form: str) -> Counts:
    endpoint = noisy.with_pass_rate_moved(corpus.variants["base"], rng, getattr(noisy, form)(rng))
    return _watch_for(corpus, endpoint, period, days)


def silent_cache(
    corpus: Corpus, rng: random.Random, period: float, days: float, lifetime: float, since: float
) -> Counts:
    endpoint = noisy.cached(with_replacement(corpus.variants["base"], rng), lifetime, since)
    return _watch_for(corpus, endpoint, period, days)


def two_backends(
    corpus: Corpus, rng: random.Random, period: float, days: float, form: str, variant: str, late: bool = False
) -> Counts:
    """The first incident is accepted at once, which leaves the least time to learn. A `late` mix follows quiet runs."""
    first, second = (with_replacement(corpus.variants[name], rng) for name in ("base", variant))
    share = getattr(noisy, form)(rng)
    endpoint = mixture(first, second, lambda at: share(at) * (at >= CHANGE_AT or not late), rng)
    monitor = Monitor(corpus.cases, policy_of(schedule=DAILY if period == DAY else HOURLY), endpoint)
    runs, accepted = round(days * DAY / period), False
    for _ in range(runs):
        monitor.next_run(period)
        if monitor.opened and not accepted:
            monitor.accept()
            accepted = True
    return {"incidents": monitor.opened, "extra": monitor.calls / runs / len(corpus.cases) - 1}


def dip(
    corpus: Corpus,
    rng: random.Random,
    period: float,
    to: float,
    lasts: float,
    new_kind: bool = False,
    after: int = QUIET_RUNS,
    wobbles: bool = False,
) -> Counts:
    """Steady cases pass 97% of the time, and `after` some days only `to`, for as long as it `lasts`."""
    begins = START + (after + 1) * DAY

    def during(at: float) -> bool:
        return begins <= at < begins + lasts * DAY

    shift = noisy.log_odds(1 - to) - noisy.log_odds(0.03)
    noise = noisy.published(rng) if wobbles else lambda _: 0.0
    endpoint: Endpoint = noisy.Steady(corpus, rng, lambda at: noise(at) + shift * during(at) * (not new_kind), 0.03)
    if new_kind:
        refusals = {
            case.id: Sample(case.id, 0, Answer("Service busy; kindly retry later!"), False) for case in corpus.cases
        }
        endpoint = mixture(endpoint, lambda case, _: refusals[case], lambda at: (1 - to / 0.97) * during(at), rng)
    monitor = Monitor(corpus.cases, policy_of(schedule=DAILY if period == DAY else HOURLY), endpoint)
    suspected = False
    while monitor.clock < begins + min(14, lasts + 3) * DAY and not monitor.opened:
        suspected |= monitor.next_run(period)[0].status is not Status.OK and during(monitor.clock)
    found = monitor.opened and not (wobbles and monitor.clock < begins)  # a false incident earns no credit
    return {"suspected": suspected, "days": (monitor.clock - begins) / DAY if found else math.inf}


def steady_ramp(corpus: Corpus, rng: random.Random) -> Counts:
    """From 97% to 80% in 90 days, with familiar failures alone. It begins with the baseline, and then stays."""

    def shift(at: float) -> float:
        return noisy.log_odds(0.03 + 0.17 * min(1, (at - START) / (90 * DAY))) - noisy.log_odds(0.03)

    monitor = Monitor(corpus.cases, policy_of(schedule=DAILY), noisy.Steady(corpus, rng, shift, 0.03))
    return {"runs": runs_until(monitor, lambda: monitor.opened > 0, 180)}


def peers_unchanged(corpus: Corpus, rng: random.Random, runs: int) -> Counts:
    """The share of runs in which each method alarms."""
    endpoint = with_replacement(corpus.variants["base"], rng)
    baseline = {case.id: [endpoint(case.id, START) for _ in range(20)] for case in corpus.cases}
    history = {case: [endpoint(case, START) for _ in range(10)] for case in baseline}
    alarms = Counter(dict.fromkeys([peers.NEW_FAILURE, peers.RERUNS, peers.PASS_RATES, *peers.MMD_FORMS], 0))
    noise = np.random.default_rng(rng.getrandbits(64))
    for _ in range(runs):
        for case, samples in history.items():
            samples.append(endpoint(case, START))
        alarms.update(peers.gate_alarms(baseline, [each[-1] for each in history.values()], endpoint, START))
        alarms.update(peers.mmd_alarms(baseline, history, peers.MMD_FORMS, noise))
        alarms[peers.PASS_RATES] += peers.pass_rates_fell(baseline, history)
    return {method: count / runs for method, count in alarms.items()}


def harmless(corpus: Corpus, rng: random.Random, trouble: str) -> Counts:
    """Two weeks of daily runs after the trouble begins."""
    base = with_replacement(corpus.variants["base"], rng)
    first_run = CHANGE_AT + DAY / 2

    def altered(case: str, at: float) -> Sample:
        sample = base(case, at)
        assert sample.answer is not None
        fields = {"fingerprint": f"fp_{rng.randrange(5)}"} if trouble == "fingerprints" else {"latency": 2.0}
        return replace(sample, answer=replace(sample.answer, **fields))

    if trouble == "blip":
        other = Deck(corpus.variants[SWAP.variant], rng)
        endpoint = mixture(base, other, lambda at: first_run <= at < first_run + 300, rng)
    elif trouble == "errors":
        endpoint = mixture(base, server_error, lambda at: 0.3 * (at >= CHANGE_AT), rng)
    else:
        endpoint = mixture(base, altered, lambda at: at >= CHANGE_AT, rng)
    monitor = settled(corpus, endpoint)
    for _ in range(14):
        monitor.next_run(DAY)
    return {"incidents": monitor.opened}


def runs_until(monitor: Monitor, done: Callable[[], bool], longest: int = LONGEST) -> int:
    for run in range(1, longest + 1):
        monitor.next_run(DAY)
        if done():
            return run
    return longest + 1


def _regressions(monitor: Monitor) -> list[tuple[str, str]]:
    return [(each.scope, each.subject) for each in monitor.open_findings if each.kind is Kind.REGRESSION]


def swap_with_errors(corpus: Corpus, rng: random.Random) -> Counts:
    endpoint, _ = changing(corpus, SWAP, rng)
    monitor = settled(corpus, mixture(endpoint, server_error, lambda at: 0.3 * (at >= CHANGE_AT), rng))
    lost = any(result.status is Status.INCONCLUSIVE for result in monitor.next_run(DAY)) and not monitor.opened
    return {"runs": 1 if monitor.opened else 1 + runs_until(monitor, lambda: monitor.opened > 0), "inconclusive": lost}


def lasting(corpus: Corpus, rng: random.Random, variant: str) -> Counts:
    """Hourly runs of five canaries and a daily full run. The change stays for 30 days and is then undone."""
    canaries = set(rng.sample([case.id for case in corpus.cases], 5))
    cases = [replace(case, canary=case.id in canaries) for case in corpus.cases]
    base, other = (with_replacement(corpus.variants[name], rng) for name in ("base", variant))
    endpoint = mixture(base, other, lambda at: CHANGE_AT <= at < CHANGE_AT + 30 * DAY, rng)
    monitor = Monitor(cases, policy_of(schedule={"canary": HOURLY["full"], **DAILY}), endpoint)

    def run_until(end: float, done: Callable[[], bool] = lambda: False) -> None:
        while monitor.clock + HOUR < end and not done():
            monitor.next_run(HOUR, "canary" if (monitor.clock + HOUR) % DAY else "full")

    run_until(CHANGE_AT + 30 * DAY)
    actions = Counter(change.action for change in monitor.changes)
    run_until(CHANGE_AT + 40 * DAY, lambda: not monitor.open_findings)
    return {
        "single": actions["opened"] == 1 and not actions["recovered"],
        "notices": actions["escalated"] + actions["worsened"],
        "refused": monitor.refused,
        "hours to recover": (monitor.clock - CHANGE_AT) / HOUR - 30 * 24,
    }


def _passing(corpus: Corpus, rng: random.Random, case_ids: Sequence[str], before: float, after: float) -> Endpoint:
    """These cases pass at the given rates, with recorded passing and failing answers."""
    base = with_replacement(corpus.variants["base"], rng)
    sides = {case: noisy.sides(corpus.variants["base"], case) for case in case_ids}

    def answer(case: str, at: float) -> Sample:
        if case not in sides:
            return base(case, at)
        return rng.choice(sides[case][rng.random() < (after if at >= CHANGE_AT else before)])

    return answer


def broken_case(corpus: Corpus, rng: random.Random, cases: int) -> Counts:
    """The hardest such case: it passed exactly 95% of the time."""
    corpus = corpus.resized(cases)
    case = rng.choice(corpus.cases).id
    monitor = settled(corpus, _passing(corpus, rng, [case], 0.95, 0.0))
    spent: Counter[str] = Counter()
    endpoint = monitor.endpoint

    def counted(case_id: str, at: float) -> Sample:
        spent[case_id] += 1
        return endpoint(case_id, at)

    monitor.endpoint = counted
    monitor.clock += DAY
    monitor.run()
    extra = monitor.calls - cases
    if monitor.recheck:
        monitor.clock = monitor.recheck[0]
        monitor.run("recheck")
    return {
        "named": _regressions(monitor) == [("case", case)],
        "its calls": spent[case] - 1,
        "extra": extra,
    }


def falling_tag(corpus: Corpus, rng: random.Random) -> Counts:
    chosen = rng.sample([case.id for case in corpus.cases], 5)
    cases = [replace(case, tags=(*case.tags, "falling")) if case.id in chosen else case for case in corpus.cases]
    monitor = settled(Corpus(corpus.name, cases, corpus.variants), _passing(corpus, rng, chosen, 0.95, 0.7))
    return {"runs": runs_until(monitor, lambda: ("tag", "falling") in _regressions(monitor))}


def ramp(corpus: Corpus, rng: random.Random) -> Counts:
    """It begins with the baseline, so that a young baseline has its chance to absorb it."""
    base, other = (Deck(corpus.variants[name], rng) for name in ("base", "4-bit"))
    monitor = Monitor(
        corpus.cases, policy_of(schedule=DAILY), mixture(base, other, lambda at: (at - START) / (90 * DAY), rng)
    )
    runs = runs_until(monitor, lambda: monitor.opened > 0, 90)
    last = max(sample.at for samples in monitor.recorded.values() for sample in samples)
    return {"runs": runs, "last baseline day": (last - START) / DAY}


def temperature_zero(corpus: Corpus, rng: random.Random) -> Counts:
    """One case's answer changes to another with the same grade."""
    usual = {case: rng.choice(pool) for case, pool in corpus.variants["base"].items()}
    others = [
        sample
        for case, pool in corpus.variants["base"].items()
        for sample in pool
        if sample.passed == usual[case].passed and _said(sample) != _said(usual[case])
    ]
    new = rng.choice(others)
    monitor = settled(corpus, lambda case, at: new if case == new.case_id and at >= CHANGE_AT else usual[case])
    results = monitor.next_run(DAY)
    numbers = [n for r in results for f in r.findings for n in (f.before, f.after, f.p_value, *(f.interval or ()))]
    finite = bool(np.isfinite(np.array([*numbers, *(r.drift_score for r in results)], float)).all())
    return {"runs": 1 if monitor.opened else 1 + runs_until(monitor, lambda: monitor.opened > 0), "finite": finite}


def _said(sample: Sample) -> object:
    return sample.answer and (sample.answer.text, sample.answer.tool_calls)
