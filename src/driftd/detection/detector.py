"""One run of a monitor against its baseline: screen a pass, and confirm on fresh calls whatever looks changed."""

import functools
import math
from collections.abc import Collection, Sequence

import msgspec
import numpy as np

from driftd.answers import Sample
from driftd.config.cases.models import Case
from driftd.config.schedule import DAY
from driftd.detection import errors, growth
from driftd.detection.changes import cases_of
from driftd.detection.confirmer import Confirmer
from driftd.detection.contract import CaseSet, RunContext, Source
from driftd.detection.expectations import Expectations
from driftd.detection.history import History
from driftd.detection.known import KnownChange, Review
from driftd.detection.learned_noise import LearnedNoise, wobble_of
from driftd.detection.noise import NO_HISTORY
from driftd.detection.performance import PerformanceCheck
from driftd.detection.policy import Policy
from driftd.detection.profile import decode_profile, read
from driftd.detection.replays import ReplayCheck
from driftd.detection.reviewer import Reviewer
from driftd.detection.samples import FreshSamples, is_answered
from driftd.detection.screen import Deviations, Screen
from driftd.detection.screening import Reader, Screening
from driftd.detection.state import decode_state
from driftd.detection.subjects import Subjects
from driftd.detection.tuning.budget import RUN_SHARES
from driftd.detection.tuning.screening import AFFORDABLE, WASTE_RUNS
from driftd.findings import PERFORMANCE_SIGNALS, Finding, Kind

_MOST_MODELS = 64


class Detector:
    """What lasts from run to run."""

    def __init__(self, cases: Sequence[Case], policy: Policy, state: bytes = b"", *, reader: Reader = read) -> None:
        """A simulation, whose answers recur, may pass a `reader` that remembers."""
        self.policy, self.reader = policy, reader
        self.subjects = Subjects(cases, RUN_SHARES, policy)
        self.state = decode_state(state, self.subjects.signature)
        self.state.frozen = self.state.frozen or bytearray(len(cases))
        self.screen = Screen(len(cases), len(self.subjects.groups), self.state.screen)
        sets = {group.case_set for group in self.subjects.groups}
        self.histories = {name: History(self.state.histories.get(name, b"")) for name in sorted(sets)}

    def stored(self) -> bytes:
        self.state.screen = self.screen.stored()
        self.state.histories = {name: history.stored() for name, history in self.histories.items()}
        return msgspec.msgpack.encode(self.state)


class Inspection:
    """One run. Call `screen_and_confirm`, then `review`, then `finish`."""

    def __init__(self, detector: Detector, context: RunContext, source: Source, known: Sequence[KnownChange]) -> None:
        self._context, self._source, self._policy = context, source, detector.policy
        self._subjects, self._state, self._now = detector.subjects, detector.state, source.now()
        self._state.rewind(self._now)
        self._state.alpha.advance(self._now)
        known_errors = [each for each in known if each.change.finding.kind is Kind.ERRORS]
        self._known = [each for each in known if each.change.finding.is_of_answers]
        self._known_rises = [each for each in known if each.change.statistic in PERFORMANCE_SIGNALS]
        noise = NO_HISTORY.times(wobble_of(detector.histories, self._state.wavered, self._subjects))
        self._samples = FreshSamples(source, noise, self._policy.ignore, seed=int(abs(self._now) * 1000))
        self._screening = Screening(
            detector.screen, self._state, self._subjects, self._policy, detector.reader, self._now
        )
        changes = [each.change for each in self._known]
        has_moved = any(each.finding.scope != "case" and each.finding.large for each in changes)
        self._noise = LearnedNoise(self._screening, self._samples, self._policy, detector.histories, has_moved)
        self._confirmer = Confirmer(self._screening, self._samples, self._noise, self._policy, context, changes)
        self.expectations = Expectations(self._screening, self._samples)
        self._errors = errors.ErrorCheck(known_errors, self._subjects.rows, context, source)
        self._replays = ReplayCheck(self._state.replays, self._samples, self._now, self._policy.day or DAY)
        self._answered: list[Sample] = []
        self._seen: Deviations | None = None
        self.first_pass: list[Sample] = []

    @property
    def has_verdict(self) -> bool:
        """Were enough cases answered to say anything of the model?"""
        return self._seen is not None

    @property
    def blocked(self) -> bool:
        return self._samples.blocked

    @property
    def undecided(self) -> bool:
        return self._confirmer.undecided

    @functools.cached_property
    def unconfirmed(self) -> Finding | None:
        """What looks amiss and cannot be a finding yet: answers are replayed, or a fall is like a bad day's."""
        if replays := self._replays.replays:
            return Finding(kind=Kind.ERRORS, signal="replayed", scope="overall", compared=len(replays.answers))
        return self._noise.dip()

    @property
    def dismissed(self) -> int:
        """Suspicions that fresh samples showed to be flukes."""
        return (
            0
            if self.undecided or self.unconfirmed or any(each.is_open for each in self._known)
            else self._confirmer.dismissed
        )

    @property
    def drift_score(self) -> float:
        """How far the pass is from the baseline, in standard deviations of one answer, beyond what chance explains."""
        if (seen := self._seen) is None:
            return 0.0
        scores = (seen.from_baseline / np.sqrt(seen.baseline_variances)).clip(-3, 3).mean(axis=0)
        return max(0.0, float(scores.max()) - 1.5 / math.sqrt(len(seen.rows)))

    def screen_and_confirm(self, *, brief: bool) -> None:
        subjects, screening, confirmer = self._subjects, self._screening, self._confirmer
        self.first_pass, self._answered = self._pass(subjects.sets[self._context.case_set])
        if not self._answered or not self._errors.mostly_answered:
            return
        seen = self._seen = screening.read(self._answered)
        self._samples.passed_once(self._answered)
        self.expectations.notice(seen, self._known, on_request=self._context.on_request)
        case_set: CaseSet = self._context.case_set if subjects.narrow else "full"
        new_model = self._has_new_model()
        replays = self._replays
        if not (self._known or new_model) and (replays.is_same_pass() or replays.doubts_baseline(screening.profiles)):
            return
        confirmer.investigate(case_set, [seen], seen, brief=brief)
        if case_set == "canary" and (new_model or confirmer.serious) and not confirmer.stopped_early:
            canaries = set(subjects.sets["canary"])
            if rest := self._pass([case for case in subjects.rows if case not in canaries], widening=True)[1]:
                wider = screening.read(rest)
                self._samples.passed_once(rest)
                confirmer.investigate("full", [seen, wider], wider, brief=brief)
        amiss = confirmer.suspects.union(*(cases_of(each.change, subjects) for each in self._known if each.is_open))
        calm = [case for case in self._samples.of_pass if case not in amiss] if confirmer.found else []
        for key in replays.unproved(confirmer.found, calm):
            del confirmer.found[key]

    def is_young(self, known: KnownChange) -> bool:
        """Is most of its baseline still from a single sitting?"""
        profiles = self._source.profiles(cases_of(known.change, self._subjects)).values()
        return 2 * sum(growth.is_young(decode_profile(each), self._policy, self._now) for each in profiles) > len(
            profiles
        )

    def review(self, due: Sequence[KnownChange]) -> Review:
        """Measure again the known changes that are `due`, and say what is new.

        Errors and performance are measured in every run.
        """
        review = Review([], {})
        if (seen := self._seen) is not None:
            wanted = [each for each in self._known if each in due or self.expectations.looks_replaced(each, seen)]
            reviewer = Reviewer(self._confirmer, self.expectations, self._known)
            review = reviewer.review(wanted)
            performance = PerformanceCheck(self._state.performance, self._subjects, self._source, self._policy)
            performance.add_to(review, self._answered, self._known_rises)
        self._errors.add_to(review, self._samples.drawn["new"])
        return review

    def finish(self, known: Sequence[KnownChange]) -> list[Sample]:
        """Learn from the run, given what is known after it. Return the samples that join a young baseline."""
        if self._seen is None:
            return []
        known = [each for each in known if each.change.finding.is_of_answers]
        self.expectations.learn(self._known, known)
        self._confirmer.marks.learn([each.change for each in known])
        fresh = self._samples.new
        self._state.alpha.count((self._subjects.rows[case] for case, drawn in fresh.items() if drawn), self._context)
        self._state.replays = self._replays.replays
        quiet = not (known or self._known or self.undecided or self._replays.replays)
        self._noise.learn(self._known, known, self._context.run_id, quiet=quiet, explained=bool(self._confirmer.found))
        self._state.wasted += (sum(map(len, fresh.values())) / len(self.first_pass) - self._state.wasted) / WASTE_RUNS
        if any(each.is_open for each in (*known, *self._known)):  # those calls found something
            self._state.wasted = min(self._state.wasted, AFFORDABLE)
        if not quiet:
            return []
        self._screening.screen.count_flukes(self._seen)
        growing = not all(self._state.frozen)
        return self._joining() if growing and not (self.blocked or self.unconfirmed or self._confirmer.leaning) else []

    def _pass(self, cases: Collection[str], *, widening: bool = False) -> tuple[list[Sample], list[Sample]]:
        """One sample of each case; and an answer of each watched case that gave one, at once or when asked again."""
        drawn = self._source.draw(dict.fromkeys(cases, 1), self._samples.priority if widening else "pass")
        profiles = self._screening.profiles
        profiles.update(self._source.profiles(cases))
        self._screening.asked.update(cases)
        retried = self._errors.check(drawn, profiles, first=not widening)
        for case in self._errors.erring:
            profiles.pop(case, None)  # so that they hold up no test of the others
        answers = {each.case_id: each for each in (*drawn, *retried) if each.case_id in profiles and is_answered(each)}
        return drawn, list(answers.values())

    def _has_new_model(self) -> bool:
        served = {sample.answer.model: sample.case_id for sample in self._answered if sample.answer}
        unknown = [model for model in served if model not in self._state.models]
        self._state.models = (self._state.models + unknown)[-_MOST_MODELS:]
        return any(model not in decode_profile(self._screening.profiles[served[model]]).models for model in unknown)

    def _joining(self) -> list[Sample]:
        """Profiles are opened only while some case may still grow."""
        frozen = self._state.frozen
        joining = []
        for sample in self._answered:
            row = self._subjects.rows[sample.case_id]
            if not frozen[row]:
                profile = decode_profile(self._screening.profiles[sample.case_id])
                frozen[row] = growth.is_frozen(profile, self._policy, self._now)
                if not frozen[row] and growth.is_rested(profile, self._policy, self._now):
                    joining.append(sample)
        return joining
