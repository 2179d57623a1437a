"""Are today's failures like the baseline's? Noise changes how often a suite fails, and never how."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from driftd.answers import Sample
from driftd.detection.features import features_of
from driftd.detection.profile import Profile, counts_in
from driftd.detection.tuning import noise as tuning
from driftd.stats.exact import Array, fisher

_BITS = 1 << 14


class FailureKinds(Struct, frozen=True):
    """A digest of the baseline's failing answers, in all cases together."""

    wording: bytes  # a bit for each gram that one of them has
    usual: float  # how much of a failure's wording can be unlike theirs before it is foreign
    failures: int
    foreign: int  # those of them that are foreign to the others

    @classmethod
    def of(cls, baseline: Iterable[Sample]) -> Self:
        failing = [grams for _, grams in _distinct(sample for sample in baseline if not sample.passed)]
        random.Random(0).shuffle(failing)
        counts = np.zeros(_BITS, int)
        read: list[Array] = []
        for grams in failing:
            if np.count_nonzero(counts) < _BITS / 4 and len(read) < tuning.MOST_FAILURES_READ:
                read.append(grams)
                counts[grams] += 1
        unlike = np.array([(counts[grams] == 1).mean() for grams in read] or [0.0])
        usual = max(tuning.FOREIGN, float(np.quantile(unlike, 1 - tuning.USUALLY_FOREIGN)))
        return cls(np.packbits(counts > 0).tobytes(), usual, len(read), int((unlike > usual).sum()))

    def is_strange(self, failure: Sample, profile: Profile) -> bool:
        """Is it like no failure of the baseline, and no answer to its own case? One such is worth another pass."""
        assert failure.answer is not None
        grams = features_of(failure.answer).grams
        unseen = ~self._known()[grams % _BITS] & (counts_in(profile, grams) == 0)
        return bool(unseen.mean() >= tuning.STRANGE and (unseen.sum() >= tuning.STRANGE_GRAMS or not self.foreign))

    def _known(self) -> Array:
        return np.unpackbits(np.frombuffer(self.wording, np.uint8)).astype(bool)

    def look_new(self, failures: Sequence[Sample], level: float) -> bool:
        known, distinct = self._known(), _distinct(failures)
        grams = [each for _, each in distinct]
        foreign = sum(bool(1 - known[each].mean() > self.usual) for each in grams)
        # Where the baseline's failures are all unlike each other, a new kind still shows by turning up in many cases.
        by_case: defaultdict[str, set[int]] = defaultdict(set)
        for case, each in distinct:
            by_case[case].update(each[~known[each]].tolist())
        cases = np.bincount([gram for each in by_case.values() for gram in each], minlength=_BITS)
        widespread = sum(bool((cases[each] > 1).mean() >= tuning.WIDESPREAD) for each in grams)
        widespread *= self.failures >= tuning.FEWEST_KNOWN
        return any(
            after >= 2
            and after / len(distinct) - before / max(1, self.failures) >= tuning.MORE_FOREIGN
            and fisher(before, self.failures, after, len(distinct)) <= level
            for before, after in ((self.foreign, foreign), (0, widespread))
        )


def _distinct(failures: Iterable[Sample]) -> list[tuple[str, Array]]:
    """Cases and grams. Copies of one answer are all foreign or all familiar, so they count once."""
    read = ((sample.case_id, _grams(sample)) for sample in failures)
    return list({(case, grams.tobytes()): (case, grams) for case, grams in read}.values())


def _grams(sample: Sample) -> Array:
    assert sample.answer is not None
    return np.unique(features_of(sample.answer).grams % _BITS)
