"""Could a varying mix of two backends explain today's answers?

A drift that was accepted, or that ended by itself, may have been such a mix. It then showed how the two backends
differ. The mix can only move answers further that way or back again, so a move in any other way is a new change.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

import numpy as np
from msgspec import Struct

from driftd.answers import Sample, by_case
from driftd.detection.contract import CaseSet
from driftd.detection.contrast import DRIFT_SIGNALS, UNSHARED_SIGNALS, Contrast
from driftd.detection.evidence import is_replaced
from driftd.detection.known import KnownChange
from driftd.detection.samples import ByCase, FreshSamples, is_answered
from driftd.detection.tuning import mixes as tuning
from driftd.stats.collinear import Stratum, off_the_line
from driftd.stats.exact import binomial_tail
from driftd.stats.thinning import thinned


class MixState(Struct):
    """The latest drift that a mix could have caused, and where its answers are."""

    standing_at: float | None = None  # the time of the latest run, if it stood after that run
    is_open: bool = False
    just_ended: bool = False  # by itself or by being accepted, and no run has weighed that yet
    accepted_at: float | None = None  # when it last stood, if it was accepted
    drift_runs: list[str] = []  # or else the first few runs in which it was open
    recent_runs: dict[CaseSet, list[tuple[str, float]]] = {}  # since it ended, with their times
    unread: dict[CaseSet, int] = {}  # how many of those no check has seen

    def for_new_baseline(self) -> "MixState":
        if self.standing_at is not None:
            return MixState(just_ended=True, accepted_at=self.standing_at)
        return MixState(just_ended=self.just_ended, accepted_at=self.accepted_at)

    def note_known(self, known: Sequence[KnownChange], run_id: str, now: float) -> None:
        """After a run."""
        drifts = [
            each
            for each in known
            if each.change.finding.scope == "overall"
            and each.change.statistic in DRIFT_SIGNALS
            and each.change.statistic not in UNSHARED_SIGNALS
        ]
        self.just_ended |= self.is_open and not drifts
        self.standing_at, self.is_open = now if drifts else None, any(each.is_open for each in drifts)
        if self.is_open:
            first = next(each.run_id for each in drifts if each.is_open)
            runs = self.drift_runs if first in self.drift_runs else [first]
            self.drift_runs = list(dict.fromkeys([*runs, run_id]))[: tuning.DRIFT_RUNS]
            self.accepted_at, self.recent_runs = None, {}

    def note_run(self, case_set: CaseSet, run_id: str, now: float) -> None:
        self.recent_runs[case_set] = [*self.recent_runs.get(case_set, ()), (run_id, now)][-tuning.WINDOW :]
        self.unread[case_set] = self.unread.get(case_set, 0) + 1


class MixCheck:
    """One run's, for one set of cases. Until a drift has shown two backends apart, a mix could explain anything."""

    def __init__(self, state: MixState, case_set: CaseSet, cases: Sequence[str], samples: FreshSamples) -> None:
        self._state, self._case_set, self._samples = state, case_set, samples
        self._cases = thinned(cases, tuning.MOST_CASES)
        self._distances: dict[tuple[int, ...], float] = {}
        self.suspicious = False

    def could_be_mix(self) -> bool:
        """Of the drift that has just ended. A mix keeps some of each backend's answers in every case."""
        samples, accepted = self._samples, self._state.accepted_at is not None
        sides = [
            (self._other_side[case], old) if accepted else (old, self._other_side[case])
            for case, old in samples.baseline(list(self._other_side)).items()
        ]
        if not sides:
            return False
        replaced = sum(is_replaced(Contrast(*each, samples.rng, ignore=samples.ignore)) for each in sides)
        by_chance = fmean(tuning.LARGEST_SHARE ** len(during) for _, during in sides)
        return binomial_tail(replaced, len(sides), by_chance) > tuning.REPLACED_LEVEL

    def screen(self, margin: float, *, now: bool) -> None:
        """Looks at the latest answers, which are paid for already. Unless it must be `now`, once in a few runs."""
        state, samples, case_set = self._state, self._samples, self._case_set
        is_due = now or state.unread.get(case_set, 0) >= tuning.WINDOW
        if self.suspicious or state.standing_at is not None or not (is_due and self._other_side):
            return
        runs = state.recent_runs.get(case_set, [])
        answers = {case: [*samples.before_confirming(case, self._recent), *samples.new[case]] for case in self._cases}
        latest = {case: each[-tuning.WINDOW - 1 :] for case, each in answers.items()}
        self.suspicious = self._distance(latest, runs[0][1] if runs else math.inf) >= tuning.SUSPICIOUS_Z + margin
        state.unread[case_set] = 0
        if self.suspicious:  # these answers buy one test, and no second
            runs.clear()

    def rules_out_mix(self, contrasts: Sequence[Contrast], *, after_more: bool) -> bool:
        """By a test's samples; or might it, `after_more` of them?"""
        reach = after_more * tuning.REACH / math.sqrt(len(contrasts[0].new))
        answers = {each.new[0].case_id: each.new for each in contrasts}
        return bool(self._other_side) and self._distance(answers) >= tuning.NO_MIX_Z - reach

    def _distance(self, answers: ByCase, since: float = math.inf) -> float:
        """A young baseline may have taken in some of the answers `since` that time, and none must count twice."""
        key = tuple(id(each) for case in self._cases for each in answers.get(case, ()))
        if key not in self._distances:
            triples = (
                (self._other_side[case], [each for each in old if each.at < since], answers.get(case, ()))
                for case, old in self._samples.baseline(list(self._other_side)).items()
            )
            self._distances[key] = off_the_line(self._stratum(*each) for each in triples if min(map(len, each)) > 1)
        return self._distances[key]

    @cached_property
    def _other_side(self) -> ByCase:
        """The answers that the drift told from the present baseline's."""
        if (at := self._state.accepted_at) is not None:
            return self._samples.source.baseline_at(at, self._cases)
        return {case: each[: tuning.MOST_ANSWERS] for case, each in self._of_runs(self._state.drift_runs).items()}

    @cached_property
    def _recent(self) -> ByCase:
        return self._of_runs([run for run, _ in self._state.recent_runs.get(self._case_set, [])])

    def _of_runs(self, runs: Sequence[str]) -> ByCase:
        source = self._samples.source
        return by_case(each for run in runs for each in source.samples_of_run(run, self._cases) if is_answered(each))

    def _stratum(self, other: Sequence[Sample], old: Sequence[Sample], new: Sequence[Sample]) -> Stratum:
        pooled = Contrast([*other, *old], new, self._samples.rng, ignore=self._samples.ignore)
        numbers = np.array([*pooled.surprises, [each.length for each in pooled.features]]).T
        numbers = (numbers - numbers.mean(axis=0)) / (numbers.std(axis=0) + 1e-4)
        return Stratum((len(other), len(old), len(new)), numbers, pooled.wording_kernel)
