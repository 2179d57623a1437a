"""The sequential tests of a probe monitor: has the model changed, and is a known change still there?"""

import math
from collections.abc import Mapping

from driftd.answers import Sample
from driftd.config.pins.probes import Method
from driftd.detection.contract import Priority, Source
from driftd.detection.probes.reference import Reading, Readings, Reference, Weight, read
from driftd.detection.samples import Arm, Samples

_FOUND_AGAIN, _GONE, _STANDS_AT_LAST = 5.0, -2.0, 2.0  # log-odds
_LOOKS_FOR_FAINT = 3
_BEYOND_LEVEL = 2.7  # log-odds, since suspicions fall on the worst days of the year


class RunSamples(Samples):
    """All that one run drew, its pass included."""

    def __init__(self, source: Source, method: Method, seed: int) -> None:
        super().__init__(self._draw_new, ["new"], seed)
        self.priority: Priority = "pass"
        self._source, self._method = source, method

    def readings(self) -> dict[str, list[Reading]]:
        answered = self.answered["new"].items()
        return {case: [read(s.answer, self._method) for s in each if s.answer] for case, each in answered if each}

    def _draw_new(self, wanted: Mapping[tuple[Arm, str], int]) -> list[tuple[Arm, Sample]]:
        counts = {case: count for (_, case), count in wanted.items()}
        return [("new", sample) for sample in self._source.draw(counts, self.priority)]


class _Looks:
    def __init__(self, samples: RunSamples, reference: Reference, suspicion: Weight) -> None:
        self._samples, self._reference = samples, reference
        readings = samples.readings()
        self._starts = {case: len(each) for case, each in readings.items()}
        self._cases = [case for case in reference.tested(suspicion) if case in readings]
        self._looked = 0
        self._going = bool(self._cases)
        self.blocked = False
        self.weight = reference.weigh(readings)

    def wanted(self) -> dict[str, int]:
        """From the third look, each one asks the other probes too, which tell what kind of day it is."""
        if not self._going:
            return {}
        sizes = dict.fromkeys(self._starts, max(0, self._looked - 1))
        sizes |= dict.fromkeys(self._cases, self._reference.looks[self._looked])
        return {case: self._starts[case] + size for case, size in sizes.items()}

    def update(self) -> None:
        size, readings = self._reference.looks[self._looked], self._samples.readings()
        self._looked += 1
        fresh = {case: readings[case][self._starts[case] :][:size] for case in self._cases}
        fresh = {case: each for case, each in fresh.items() if len(each) == size}
        self.blocked = 2 * len(fresh) < len(self._cases)
        self.weight = self._reference.weigh(readings)
        last = self._looked == len(self._reference.looks)
        self._going = not self.blocked and self._look(fresh, last) and not last

    def _look(self, fresh: Readings, last: bool) -> bool:
        """True to go on."""
        raise NotImplementedError


class ChangeTest(_Looks):
    """A change is confirmed by an exact test of fresh answers at `level`, if no bad day explains it either."""

    def __init__(self, samples: RunSamples, reference: Reference, suspicion: Weight, level: float) -> None:
        super().__init__(samples, reference, suspicion)
        self.level, self.p_value, self.confirmed = level, 1.0, False

    def _look(self, fresh: Readings, last: bool) -> bool:
        looks, log_odds = self._reference.looks, self.weight.log_odds
        level = self.level / len(looks)
        needed = _BEYOND_LEVEL - math.log(self.level)
        if log_odds >= needed and self.weight.moved:
            self.p_value = self._reference.p_value(fresh, self._samples.rng)
            self.confirmed |= self.p_value <= level
        if self.confirmed:  # one more look may show it to be large, which saves a day's wait
            return not self.weight.large and self._looked < _LOOKS_FOR_FAINT
        return log_odds >= 1 + (needed - 1) * looks[self._looked - 1] / looks[-1]


class FollowUp(_Looks):
    """`present` is None if errors or the budget left it undecided."""

    def __init__(self, samples: RunSamples, reference: Reference, suspicion: Weight) -> None:
        super().__init__(samples, reference, suspicion)
        self.present: bool | None = None
        self._faint = suspicion.scattered  # a few answers without it then prove nothing
        if self.weight.log_odds >= _FOUND_AGAIN:  # the pass is fresh too, and often enough
            self.present, self._going = True, False

    def _look(self, fresh: Readings, last: bool) -> bool:
        if self.weight.log_odds >= (_STANDS_AT_LAST if last else _FOUND_AGAIN):
            self.present = True
        elif last or (self.weight.log_odds <= min(_GONE, self._reference.gone_at) and self._has_seen_enough):
            self.present = False
        return self.present is None

    @property
    def _has_seen_enough(self) -> bool:
        return not self._faint or self._looked >= _LOOKS_FOR_FAINT
