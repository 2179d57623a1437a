"""One run's passes over a set of cases, and which of their channels the shared shift judges."""

import math

import numpy as np
from msgspec.structs import replace

from driftd.detection.history import History
from driftd.detection.policy import Policy
from driftd.detection.profile import FAILED, ODD, SCALARS, UNUSUAL, decode_profile
from driftd.detection.screen import WORDING, WORSE, Deviations
from driftd.detection.screening import Screening
from driftd.detection.shared_shift import SharedShift
from driftd.detection.subjects import Subject
from driftd.detection.tally import VARIED, Tally
from driftd.stats.exact import Array

_WHOLE_PASS = 0.8  # of a set's panel


class SetPasses:
    def __init__(
        self, overall: Subject, history: History, first_pass: Deviations, screening: Screening, policy: Policy
    ) -> None:
        self.overall, self._screening = overall, screening
        subjects = screening.subjects
        self._members, self._read = subjects.mask(overall), len(screening.passes)
        self._baseline_size = decode_profile(screening.profiles[subjects.all[first_pass.rows[0]].name]).size
        first = Tally.of(first_pass, self._members, self._baseline_size)
        self.shift = SharedShift(history, screening.now / policy.day, first, self._baseline_size)
        error = math.sqrt(first_pass.baseline_variances[:, WORDING].sum())
        self.wording = float(first_pass.from_baseline[:, WORDING].sum()) / error  # how far it is from the baseline's
        self.count, self.cases = 1, len(first_pass.rows)
        self.steady = bool(2 * first.size[UNUSUAL] >= self.cases)

    @property
    def answers(self) -> int:
        """To each case, so far today."""
        return self.count + round(float(self.shift.history.today.size[FAILED]) / self.cases)

    @property
    def noisy(self) -> Array:
        """The channels that the shared shift judges, rather than the screen's sums."""
        noisy = np.where(VARIED, self.shift.history.is_mixed, ~self.shift.is_rare)
        noisy[UNUSUAL] &= self.steady
        return noisy

    def without_noisy(self, seen: Deviations) -> Deviations:
        noisy = self.noisy
        hidden = np.zeros(seen.from_expected.shape, bool)
        hidden[:, ~WORSE] = (self.shift.history.is_mixed | (seen.steady & noisy[UNUSUAL]))[:, None]
        hidden[:, :SCALARS] |= noisy
        if self.shift.history.is_mixed and self.steady:
            hidden[:, ODD] = ~seen.steady  # answers that neither backend has given
        return replace(seen, from_expected=seen.from_expected * ~hidden)

    def catch_up(self) -> None:
        passes = self._screening.passes
        for seen in passes[self._read :]:
            if self._members[seen.rows].sum() >= _WHOLE_PASS * min(self.cases, len(self.overall.panel)):
                self.shift.add(Tally.of(seen, self._members, self._baseline_size))
                self.count += 1
        self._read = len(passes)
