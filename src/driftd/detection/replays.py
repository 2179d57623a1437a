"""A cache that says nothing gives each case one answer, however often it is asked. That is one sample, and no more.

A broken case may repeat itself too. So the question is put to other cases, in which nothing is amiss.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from zlib import crc32

import msgspec
from msgspec import Struct

from driftd.answers import Sample
from driftd.detection.cached_baseline import redrawn_cases
from driftd.detection.contrast import DRIFT_SIGNALS
from driftd.detection.evidence import Evidence, across_cases
from driftd.detection.profile import decode_profile
from driftd.detection.samples import FreshSamples
from driftd.detection.subjects import Subject
from driftd.detection.tuning import replays as tuning
from driftd.stats.exact import fisher

Found = Mapping[tuple[Subject, str], Evidence]  # by subject and family of signals


class Replays(Struct):
    """Kept from one run whose findings rested on replays to the next."""

    answers: dict[str, int] = {}  # the controls', as digests
    whole_pass: int = 0
    since: float = 0.0  # when the answers were last seen to be new
    streaks: dict[str, int] = {}  # by case: runs with new answers that it looked changed in
    lifetime: float | None = None  # the longest that a cache can keep an answer, if it has shown that

    def is_frozen(self, now: float, day: float) -> bool:
        return now - self.since >= min(tuning.FROZEN_DAYS * day, self.lifetime or math.inf)


class ReplayCheck:
    def __init__(self, earlier: Replays | None, samples: FreshSamples, now: float, day: float) -> None:
        self._earlier, self._samples, self._now, self._day = earlier, samples, now, day
        self.replays: Replays | None = None

    def is_same_pass(self) -> bool:
        """Then it has nothing to add to the last one."""
        earlier = self._earlier
        if earlier and earlier.whole_pass == self._whole_pass() and not earlier.is_frozen(self._now, self._day):
            self.replays = earlier
        return self.replays is not None

    def doubts_baseline(self, profiles: Mapping[str, bytes]) -> bool:
        """Could the baseline itself be replays? Then nothing is confirmed until the new answers have lasted."""
        samples = self._samples
        if not (controls := redrawn_cases(samples.of_pass, profiles, self._now, self._day)[: tuning.FEWEST_REDRAWN]):
            return False
        earlier = self._earlier or Replays()
        kept = [
            _digest(samples.of_pass[case]) == each for case, each in earlier.answers.items() if case in samples.of_pass
        ]
        if kept and sum(kept) >= tuning.SAME * len(kept):
            if not earlier.is_frozen(self._now, self._day):
                self.replays = earlier
            return self.replays is not None
        samples.fill(dict.fromkeys(controls, 1))
        if self._repeats_itself(controls):
            answers = {case: _digest(samples.of_pass[case]) for case in controls}
            lifetime = self._now - decode_profile(profiles[controls[0]]).times[0]
            self.replays = Replays(answers, self._whole_pass(), self._now, lifetime=lifetime)
        return self.replays is not None

    def unproved(self, found: Found, calm: Sequence[str]) -> list[tuple[Subject, str]]:
        """The findings that rest on copies. `calm` are the cases whose answers in the pass were usual ones."""
        samples = self._samples
        doubted = [key for key in found if self._repeats_itself(key[0].panel)]
        if not doubted or len(controls := self._controls(calm)) < tuning.FEWEST_CONTROLS:
            return []
        samples.fill(dict.fromkeys(controls, 1))
        asked_again = [(samples.new[case][0], _digest(samples.of_pass[case])) for case in controls if samples.new[case]]
        if not self._are_copies(asked_again):
            return []
        replays = self.replays = self._after(
            controls, {subject.name for subject, _ in doubted if subject.scope == "case"}
        )
        sure = {family for subject, family in doubted if subject.scope != "case" and self._is_sure(subject, family)}
        if replays.is_frozen(self._now, self._day):
            return [key for key in doubted if key[1] not in sure and (key[1], key[0].scope) != ("drift", "overall")]
        lasting = {case for case, runs in replays.streaks.items() if self._is_long_enough(case, runs)}
        return [
            (subject, family)
            for subject, family in doubted
            if not (subject.name in lasting if subject.scope == "case" else family in sure)
        ]

    def _is_long_enough(self, case: str, runs: int) -> bool:
        """A case that failed now and then in its baseline does so several runs in a row by chance."""
        if runs < tuning.FRESH_RUNS:
            return False
        old = self._samples.baseline([case]).get(case, ())
        failures = sum(not each.passed for each in old)
        return failures in (0, len(old)) or fisher(failures, len(old), runs, runs) <= tuning.STREAK_BY_CHANCE

    def _repeats_itself(self, cases: Collection[str]) -> bool:
        samples = self._samples
        same = [
            _digest(each) == _digest(samples.of_pass[case])
            for case in cases
            if case in samples.of_pass
            for each in samples.new[case]
        ]
        return bool(same) and sum(same) >= tuning.SAME * len(same)

    def _controls(self, calm: Sequence[str]) -> list[str]:
        """Those in which a repeat would say most."""
        baseline = self._samples.baseline(calm[: 4 * tuning.CONTROLS])
        chances = {case: _chance_of_repeat(self._samples.of_pass[case], old) for case, old in baseline.items()}
        slow = {case for case, old in baseline.items() if _soonest(old) > tuning.SOONER_BY}
        useful = [case for case in sorted(chances, key=chances.__getitem__) if chances[case] < 0.5 or case in slow]
        return useful[: tuning.CONTROLS]

    def _are_copies(self, pairs: Sequence[tuple[Sample, int]]) -> bool:
        """Each pair is an answer and the digest of the one before it. The likelihood ratio bounds the chance."""
        odds = 0.0
        for sample, before in pairs:
            old = self._samples.baseline([sample.case_id])[sample.case_id]
            chance = _chance_of_repeat(sample, old)
            if sample.answer and sample.answer.latency < min(
                _soonest(old) / tuning.SOONER, _soonest(old) - tuning.SOONER_BY
            ):
                chance *= tuning.SO_SOON
            odds += math.log(1 - tuning.HITS + tuning.HITS / chance * (_digest(sample) == before))
        return odds >= -math.log(tuning.BY_CHANCE)

    def _after(self, controls: Sequence[str], changed: Collection[str]) -> Replays:
        of_pass, earlier = self._samples.of_pass, self._earlier or Replays()
        answers = {case: _digest(of_pass[case]) for case in controls}
        if self._are_copies([(of_pass[case], before) for case, before in earlier.answers.items() if case in of_pass]):
            return Replays(earlier.answers, self._whole_pass(), earlier.since, earlier.streaks)
        streaks = {case: runs for case, runs in earlier.streaks.items() if case not in of_pass}
        streaks |= {case: earlier.streaks.get(case, 0) + 1 for case in changed}
        return Replays(answers, self._whole_pass(), self._now, streaks)

    def _is_sure(self, group: Subject, family: str) -> bool:
        """Does the pass show the change by itself?"""
        contrasts = list(self._samples.with_pass(group.panel, 1).values())
        signals = DRIFT_SIGNALS if family == "drift" else ("pass_rate" if family == "floor" else family,)
        return any(
            across_cases(contrasts, each, self._samples.noise).p_value <= tuning.BEYOND_DOUBT for each in signals
        )

    def _whole_pass(self) -> int:
        return sum(map(_digest, self._samples.of_pass.values()))


def _digest(sample: Sample) -> int:
    answer = sample.answer
    calls = [(call.name, call.arguments) for call in answer.tool_calls] if answer else []
    return crc32(f"{sample.case_id} {answer and answer.text}".encode(errors="replace") + msgspec.json.encode(calls))


def _chance_of_repeat(sample: Sample, old: Sequence[Sample]) -> float:
    counts = Counter(map(_digest, old))
    usual = sum(count**2 for count in counts.values()) / len(old) ** 2
    return max(usual, (counts[_digest(sample)] + 1) / (len(old) + 1))


def _soonest(old: Sequence[Sample]) -> float:
    return min((each.answer.latency for each in old if each.answer), default=0.0)
