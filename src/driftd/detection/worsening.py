"""Has anything happened since a change became known? Today's answers are compared with those that showed it.

A lasting change is measured again and again, and some of those measurements look larger by chance.
"""

import functools
from collections.abc import Sequence

from driftd.answers import Sample, by_case
from driftd.detection.contrast import Contrast
from driftd.detection.details import unfamiliar_wording
from driftd.detection.follow_up import clearest_drift, is_plain, measure
from driftd.detection.known import KnownChange
from driftd.detection.policy import Policy
from driftd.detection.samples import FreshSamples, is_answered
from driftd.detection.subjects import Subject
from driftd.detection.tuning import following

_DIRECTED_SIGNALS = ("longer", "shorter", "more_reasoning", "less_reasoning")  # which familiar wording can hide


class SinceKnown:
    def __init__(self, samples: FreshSamples, known: Sequence[KnownChange], subject: Subject, policy: Policy) -> None:
        """`known` are in the order in which they were found."""
        self._samples, self._subject, self._policy = samples, subject, policy
        self._now = {case: each for case, each in samples.everything(subject.panel).items() if len(each.new) > 1}
        # Each case's come from one run. Answers pooled from two changes would be unlike today's for ever.
        self._then: dict[str, list[Sample]] = {}
        for run_id in dict.fromkeys(each.run_id for each in known):
            of_run = by_case(filter(is_answered, samples.source.samples_of_run(run_id, self._now)))
            self._then |= {case: each for case, each in of_run.items() if len(each) > 1 or case not in self._then}
        self._comparable = 2 * len(self._then) >= len(subject.panel)

    def may_have_moved(self, signal: str, level: float = following.STANDING_LEVEL) -> bool:
        """With no earlier answers to compare, the measured sizes must be believed."""
        if not self._comparable:
            return True
        moved = measure(self._subject, signal, self._against_then, self._samples.noise, self._policy)
        return moved.p_value <= level

    def may_have_drifted(self) -> bool:
        if not self._comparable:
            return True
        drift = clearest_drift(self._subject, self._against_then, self._samples.noise, self._policy)
        return drift.p_value <= (following.STANDING_LEVEL if self._subject.scope == "case" else following.PLAIN_LEVEL)

    def is_unlike(self) -> bool:
        """Are today's answers like neither the baseline's nor the earlier ones?"""
        if not self._comparable:
            return False
        if self._subject.scope != "case" and any(map(self._is_beyond_both, _DIRECTED_SIGNALS)):
            return True
        wording = unfamiliar_wording(list(self._contrasts(with_baseline=True).values()))
        unfamiliar = wording.after - wording.before >= following.UNLIKE and wording.interval[0] >= following.UNLIKE / 2
        # A model that varies more than the baseline's is always unfamiliar, even beside its own earlier answers.
        return unfamiliar and self.may_have_drifted()

    def _is_beyond_both(self, signal: str) -> bool:
        """A move back towards the baseline is not."""
        return all(
            is_plain(measure(self._subject, signal, contrasts, self._samples.noise, self._policy))
            for contrasts in (self._against_then, self._now)
        )

    @functools.cached_property
    def _against_then(self) -> dict[str, Contrast]:
        return self._contrasts(with_baseline=False)

    def _contrasts(self, *, with_baseline: bool) -> dict[str, Contrast]:
        samples, now = self._samples, self._now
        return {
            case: Contrast(
                [*(now[case].old if with_baseline else ()), *then], now[case].new, samples.rng, ignore=samples.ignore
            )
            for case, then in self._then.items()
        }
