"""How far noise can move a single case."""

from statistics import fmean
from typing import NamedTuple

from driftd.detection.contrast import Contrast
from driftd.detection.evidence import Evidence, Size
from driftd.detection.tuning import noise as tuning
from driftd.detection.tuning.mixes import MOST_IN_ONE_CASE
from driftd.detection.tuning.spending import CONVINCING_RUN, CONVINCING_RUN_IF_FAMILIAR
from driftd.stats.exact import binomial_tail


class CaseNoise(NamedTuple):
    restless: bool  # it is less steady than its baseline looks, and can fall far on one bad day
    wobbles: bool  # so much that only a large change stands out
    mixed: bool  # likewise, by a varying mix of backends
    wavered: bool  # a change of its own has ended by itself
    shared_fall: float  # in the pass rates of all cases today

    def needs_large(self, signal: str) -> bool:
        moves = self.wobbles or self.mixed
        return {"pass_rate": moves, "answers": moves or self.wavered}.get(signal, False)

    def size_of(self, evidence: Evidence, contrast: Contrast) -> Size:
        size, needs_large = evidence.size, self.needs_large(evidence.signal)
        if (needs_large and size is Size.SMALL) or (evidence.signal == "pass_rate" and self._is_shared(contrast)):
            return Size.WOBBLE
        run = self.convincing_run(evidence.signal, contrast)
        if not run or (evidence.total and len(contrast.new) >= run):
            return size
        by_mix = self.mixed and fmean(not each.passed for each in contrast.new) <= MOST_IN_ONE_CASE
        return Size.WOBBLE if needs_large and (by_mix or evidence.signal == "answers") else min(size, Size.SMALL)

    def convincing_run(self, signal: str, contrast: Contrast) -> int:
        """The samples that must all show a change for it to be large, if a bad day could bring most of them."""
        if (self.wobbles or self.wavered) and contrast.familiar_share >= tuning.MOSTLY_FAMILIAR:
            return CONVINCING_RUN_IF_FAMILIAR
        return CONVINCING_RUN * (self.restless or (self.needs_large(signal) and (self.mixed or signal == "answers")))

    def _is_shared(self, contrast: Contrast) -> bool:
        """Could the day's shared fall, and bad luck, have brought this many failures?"""
        if self.shared_fall < tuning.DIP:
            return False
        today = fmean(not each.passed for each in contrast.old) + tuning.CASE_BY_SHARED * self.shared_fall
        failures = sum(not each.passed for each in contrast.new)
        return binomial_tail(failures, len(contrast.new), min(today, 0.5)) > tuning.BEYOND_SHARED
