"""Keeping what is derived from a baseline's answers up to date: their grades, and the summaries that runs screen by."""

import asyncio
import functools
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from driftd.answers import Finish, Sample, by_case
from driftd.checks import GRADING_VERSION, Grader
from driftd.config.ignore import Rules
from driftd.config.pins.pin import Pin
from driftd.detection.profile import PROFILE_VERSION, build_profile, grown_profile, outdated
from driftd.providers.outcomes import ending
from driftd.runs import summaries
from driftd.store import baselines
from driftd.store.baselines import Tally
from driftd.store.columns import in_batches
from driftd.store.database import Database

Summary = tuple[str, Tally, bytes]

_CASES_IN_MEMORY = 50
# One stored number holds both versions: the checks' in the thousands, and the profiles' below.
_THOUSANDS = 1000
_VERSION = GRADING_VERSION * _THOUSANDS + PROFILE_VERSION


def summarize(
    database: Database, baseline_id: int, pin: Pin, case_ids: Collection[str], ignore: Rules = ()
) -> list[Summary]:
    """The slow half, done outside any write so that it holds up nobody."""
    cases = {case.id: case for case in pin.cases}
    with database.read() as tx:
        version = baselines.get(tx, baseline_id).profile_version
    # A new baseline has no version yet, and may have taken over or resumed another release's samples.
    stale_grades = version is None or version // _THOUSANDS != GRADING_VERSION
    found = []
    for batch in in_batches(case_ids, _CASES_IN_MEMORY):
        if stale_grades:
            _regrade(database, baseline_id, pin, batch)
        with database.read() as tx:
            stored = baselines.samples(tx, baseline_id, batch)
        for case_id in batch:
            if samples := stored.get(case_id):
                found.append((case_id, summaries.tally(cases[case_id], samples), build_profile(samples, ignore)))
    return found


def grown(
    database: Database,
    baseline_id: int,
    pin: Pin,
    profiles: Mapping[str, bytes],
    joining: Sequence[Sample],
    ignore: Rules,
) -> list[Summary]:
    """The summaries once these samples have joined, made without reading the stored ones."""
    cases = {case.id: case for case in pin.cases}
    with database.read() as tx:
        tallies = baselines.tallies(tx, baseline_id)
    found = []
    for case_id, samples in by_case(joining).items():
        tally = summaries.tally(cases[case_id], samples)
        if case_id in profiles:
            profile = functools.reduce(grown_profile, samples, profiles[case_id])
            found.append((case_id, _added(tallies[case_id], tally), profile))
        else:
            found.append((case_id, tally, build_profile(samples, ignore)))
    return found


def _added(one: Tally, other: Tally) -> Tally:
    samples = one.samples + other.samples

    def mean(first: float, second: float) -> float:
        return (first * one.samples + second * other.samples) / samples

    scores = [each.mean_score for each in (one, other) if each.mean_score is not None]
    metrics = {name: mean(ratio, other.metrics.get(name, ratio)) for name, ratio in one.metrics.items()}
    return Tally(samples, one.passed + other.passed, mean(scores[0], scores[-1]) if scores else None, metrics)


def _regrade(database: Database, baseline_id: int, pin: Pin, case_ids: Collection[str]) -> None:
    """Otherwise a check whose meaning has changed would look like a change in the model."""
    cases, grader = {case.id: case for case in pin.cases}, Grader(pin)

    async def regraded(samples: Mapping[int, Sample]) -> dict[int, Sample]:
        return {row: await grader.regrade(cases[each.case_id], _with_finish(each)) for row, each in samples.items()}

    with database.read() as tx:
        stored = baselines.graded(tx, baseline_id, case_ids)
    if changed := {row: sample for row, sample in asyncio.run(regraded(stored)).items() if sample != stored[row]}:
        with database.write() as tx:
            baselines.store_grades(tx, changed)


def _with_finish(sample: Sample) -> Sample:
    """Its finish reason may have been unknown when it was stored."""
    answer = sample.answer
    if answer and answer.finish is Finish.OTHER and isinstance(finish := ending(answer.raw_finish), Finish):
        return replace(sample, answer=replace(answer, finish=finish))
    return sample


def store_summaries(tx: Connection, baseline_id: int, pin: Pin, found: Sequence[Summary]) -> None:
    baselines.store_summaries(tx, baseline_id, found)
    tallies = baselines.tallies(tx, baseline_id)
    rates = {"full": summaries.rates(pin.cases, tallies)}
    if canaries := [case for case in pin.cases if case.canary]:
        rates["canary"] = summaries.rates(canaries, tallies)
    baselines.update(tx, baseline_id, rates=rates, profile_version=_VERSION)


def current_profiles(database: Database, baseline_id: int, pin: Pin, ignore: Rules, now: float) -> dict[str, bytes]:
    """Grades and profiles are derived data: outdated ones are made again from the answers."""
    with database.read() as tx:
        same_release = baselines.get(tx, baseline_id).profile_version == _VERSION
        kept = baselines.profiles(tx, baseline_id) if same_release else {}
    stale = set(outdated(kept, ignore, now))
    case_ids = [case.id for case in pin.cases if case.id in stale or not same_release]
    if not case_ids:
        return kept
    found = summarize(database, baseline_id, pin, case_ids, ignore)
    with database.write() as tx:
        store_summaries(tx, baseline_id, pin, found)
    return kept | {case_id: profile for case_id, _, profile in found}
