"""Could a varying mix of two backends explain today's answers?

A drift that was accepted, or that ended by itself, may have been such a mix. It then showed how the two backends
differ. The mix can only move answers further that way or back again, so a move in any other way is a new change.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from driftd.answers import Sample, by_case
from driftd.detection.contract import CaseSet
from driftd.detection.contrast import Contrast
from driftd.detection.known import KnownChange
from driftd.detection.samples import ByCase, FreshSamples, is_answered
from driftd.detection.tuning import noise as tuning
from driftd.stats.collinear import Stratum, off_the_line


class MixState(Struct):
    """Where to find answers from before or during the latest subtle drift."""

    drifting_at: float | None = None  # the time of the latest run, if such a drift stood after it
    accepted_at: float | None = None  # the same, of the last run before such a drift was accepted
    drift_runs: list[str] = []  # the first few in which one was open
    recent_runs: dict[CaseSet, list[tuple[str, float]]] = {}  # with their times
    unread: dict[CaseSet, int] = {}  # how many of those no check has seen

    def for_new_baseline(self) -> "MixState":
        return MixState(accepted_at=self.accepted_at if self.drifting_at is None else self.drifting_at)

    def note_drifts(self, drifts: Sequence[KnownChange], run_id: str, now: float) -> None:
        self.drifting_at = now if drifts else None
        if first := next((each.run_id for each in drifts if each.is_open), None):
            runs = self.drift_runs if first in self.drift_runs else [first]
            self.drift_runs = list(dict.fromkeys([*runs, run_id]))[: tuning.DRIFT_RUNS]
            self.accepted_at, self.recent_runs = None, {}

    def note_run(self, case_set: CaseSet, run_id: str, now: float) -> None:
        self.recent_runs[case_set] = [*self.recent_runs.get(case_set, ()), (run_id, now)][-tuning.MIX_WINDOW :]
        self.unread[case_set] = self.unread.get(case_set, 0) + 1


class MixCheck:
    """One run's, for one set of cases. Its measures are in standard errors, and 0 if no drift has shown the way."""

    def __init__(self, state: MixState, case_set: CaseSet, cases: Sequence[str], samples: FreshSamples) -> None:
        self._state, self._case_set, self._samples = state, case_set, samples
        self._cases = cases[:: 1 + len(cases) // tuning.MIX_CASES]
        self._measured: dict[tuple[int, ...], float] = {}

    @property
    def is_due(self) -> bool:
        return self._state.unread.get(self._case_set, 0) >= tuning.MIX_WINDOW

    def lately(self) -> float:
        """Of the latest answers that are paid for already."""
        self._state.unread[self._case_set] = 0
        if not self._other_mix:
            return 0.0
        samples, runs = self._samples, self._state.recent_runs.get(self._case_set, ())
        earlier = self._of_runs([run for run, _ in runs])
        answers = {case: [*samples.before_confirming(case, earlier), *samples.new[case]] for case in self._cases}
        latest = {case: each[-tuning.MIX_WINDOW - 1 :] for case, each in answers.items()}
        return self.unexplained(latest, since=runs[0][1] if runs else math.inf)

    def forget_recent(self) -> None:
        """They have bought a test."""
        self._state.recent_runs.pop(self._case_set, None)

    def unexplained(self, answers: ByCase, since: float = math.inf) -> float:
        """A young baseline may have taken in some of the answers `since` that time, and none must count twice."""
        if not self._other_mix:
            return 0.0
        key = tuple(id(each) for case in self._cases for each in answers.get(case, ()))
        if key not in self._measured:
            triples = (
                (self._other_mix.get(case, ()), [each for each in old if each.at < since], answers.get(case, ()))
                for case, old in self._samples.baseline(self._cases).items()
            )
            self._measured[key] = off_the_line(self._stratum(*each) for each in triples if min(map(len, each)) > 1)
        return self._measured[key]

    @cached_property
    def _other_mix(self) -> ByCase:
        if (at := self._state.accepted_at) is not None:
            return self._samples.source.baseline_at(at, self._cases)
        drawn = self._of_runs(self._state.drift_runs)
        return {case: each[: tuning.MOST_OF_DRIFT] for case, each in drawn.items()}

    def _of_runs(self, runs: Sequence[str]) -> Mapping[str, Sequence[Sample]]:
        source = self._samples.source
        return by_case(each for run in runs for each in source.samples_of_run(run, self._cases) if is_answered(each))

    def _stratum(self, other: Sequence[Sample], old: Sequence[Sample], new: Sequence[Sample]) -> Stratum:
        pooled = Contrast([*other, *old], new, self._samples.rng, ignore=self._samples.ignore)
        numbers = np.array([*pooled.surprises, [each.length for each in pooled.features]]).T
        numbers = (numbers - numbers.mean(axis=0)) / (numbers.std(axis=0) + 1e-4)
        return Stratum((len(other), len(old), len(new)), numbers, pooled.wording_kernel)
