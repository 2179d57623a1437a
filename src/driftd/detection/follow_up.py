"""Is a known change still there, or are things shown to be back near the baseline?"""

from collections.abc import Mapping, Sequence
from statistics import NormalDist

from driftd.detection.baseline_tests import FixedLooks
from driftd.detection.contrast import DRIFT_SIGNALS, REGRESSION_SIGNALS, Contrast
from driftd.detection.evidence import Evidence, Size, across_cases, one_case, under_floor
from driftd.detection.known import KnownChange
from driftd.detection.noise import NoiseModel
from driftd.detection.policy import Policy
from driftd.detection.samples import FreshSamples
from driftd.detection.subjects import Subject
from driftd.detection.tuning import following
from driftd.findings import Kind

_READ_FROM_ONE = (*REGRESSION_SIGNALS, "novelty", "longer", "shorter")  # answer per case; kernels need two


def measure(
    subject: Subject, signal: str, contrasts: Mapping[str, Contrast], noise: NoiseModel, policy: Policy
) -> Evidence:
    if subject.floor:
        return under_floor(contrasts, subject.floor)
    if subject.scope == "case":
        return one_case(contrasts[subject.name], signal, policy.score_drop)
    return across_cases(list(contrasts.values()), signal, noise, policy.score_drop)


def clearest_drift(subject: Subject, contrasts: Mapping[str, Contrast], noise: NoiseModel, policy: Policy) -> Evidence:
    signals = ("answers",) if subject.scope == "case" else DRIFT_SIGNALS
    found = (measure(subject, signal, contrasts, noise, policy) for signal in signals)
    return max(found, key=lambda each: (each.size, each.steady_z))


def is_plain(evidence: Evidence) -> bool:
    return evidence.size is Size.LARGE and evidence.p_value <= following.PLAIN_LEVEL


class FollowUp(FixedLooks):
    def __init__(
        self,
        samples: FreshSamples,
        known: KnownChange,
        subject: Subject,
        cases: Sequence[str],
        policy: Policy,
        over: KnownChange | None,
    ) -> None:
        """`over` is what is already open, if this change is a worsening of it."""
        looks = policy.case_looks if subject.scope == "case" else policy.group_looks
        # A waiting group was going to be measured whatever the pass showed, so the pass is evidence too.
        self._free = not (known.is_open or over or subject.scope == "case" or subject.floor)
        if self._free:
            fewest = 1 if known.change.finding.large and known.change.statistic in _READ_FROM_ONE else 2
            looks = sorted({*(size for size in (fewest, 2) if size * len(cases) >= following.FEWEST), *looks})
        super().__init__(samples, cases, [look for look in looks if look <= policy.group_looks[-1]])
        self.known, self.change, self.subject, self.policy = known, known.change, subject, policy
        self.beyond = over.change.effect if over and over.change.statistic == self.change.statistic else 0.0
        self.evidence = Evidence(self.change.statistic)
        self.gone = False

    def wanted(self) -> dict[str, int]:
        return {case: total - (self._free and case in self.samples.of_pass) for case, total in super().wanted().items()}

    def _contrasts(self, size: int) -> dict[str, Contrast]:
        return self.samples.with_pass(self.cases, size) if self._free else super()._contrasts(size)

    def look(self, contrasts: Mapping[str, Contrast], size: int, last: bool) -> bool:
        if self.known.is_open and self.change.in_old_units:
            return self._measure_anew(contrasts, size, last)
        self.evidence = measure(self.subject, self.change.statistic, contrasts, self.samples.noise, self.policy)
        enough = last or size * len(contrasts) >= following.FEWEST
        if self.known.is_open:
            if self._still_stands(enough, last):
                return False
            self.gone = enough and self._back(last)
        elif self._found_again(enough, last):
            return False
        else:
            faint = self.evidence.z < following.PRESENT_Z or self.beyond > 0
            # A change in a few percent of calls is absent from a small sample by chance.
            seen = size > 1 and (not self._barely_proved or size * len(contrasts) >= following.FEWEST_IF_BARELY_PROVED)
            self.gone = last or (seen and faint and self.evidence.effect + self._doubt < self._halfway)
        # One change may have given way to another.
        if self.gone and self.change.statistic in DRIFT_SIGNALS and not self.beyond:
            other = clearest_drift(self.subject, contrasts, self.samples.noise, self.policy)
            if is_plain(other):
                self.evidence, self.gone = other, False
                return False
        return not self.gone

    def _measure_anew(self, contrasts: Mapping[str, Contrast], size: int, last: bool) -> bool:
        """With no effect to compare with, it stands if anything clearly differs, and has ended if nothing does."""
        noise = self.samples.noise
        own = measure(self.subject, self.change.statistic, contrasts, noise, self.policy)
        self.evidence = own if is_plain(own) else clearest_drift(self.subject, contrasts, noise, self.policy)
        if is_plain(self.evidence):
            return False
        if last or size >= following.FEWEST:
            self.evidence = own
            if own.p_value <= following.STANDING_LEVEL and (last or own.size > Size.WOBBLE):
                return False
            self.gone = last or own.z < following.PRESENT_Z
        return not self.gone

    @property
    def _halfway(self) -> float:
        return 0.0 if self.subject.floor else (self._likely + self.beyond) / 2

    @property
    def _barely_proved(self) -> bool:
        return self._free and not self.beyond and (self.change.finding.p_value or 0.0) > following.BARELY_PROVED

    @property
    def _likely(self) -> float:
        """A test stops when its estimate is high, so a group's change that was only just proved is overstated."""
        return self.change.effect * (following.OVERSTATED if self._barely_proved else 1)

    @property
    def _doubt(self) -> float:
        """To dismiss a group's change by mistake costs all the calls that proved it."""
        error = self.evidence.error
        if not self._free:
            return error
        # Failures would vary more if the fall were still there than these few do.
        least = self._likely / self.looks[self.looked - 1] / len(self.cases) * (self.change.statistic == "pass_rate")
        return max(error, following.GONE_ODDS * max(error**2, least) / self._likely)

    @property
    def _exact_test_agrees(self) -> bool:
        """In a small sample, one or two rare answers inflate z and the effect, but not the exact p-value."""
        p_value = self.evidence.p_value
        if self.change.finding.kind is not Kind.DRIFT:
            return p_value <= following.STANDING_LEVEL
        return p_value <= max(following.PLAIN_LEVEL, NormalDist().cdf(-following.EXACT_SHARE_OF_Z * self.evidence.z))

    def _above(self, line: float, last: bool) -> bool:
        return (
            self.evidence.effect - (0 if last else self.evidence.error) > line
            and self.evidence.z >= following.PRESENT_Z
        )

    def _still_stands(self, enough: bool, last: bool) -> bool:
        if self.change.finding.kind is not Kind.DRIFT:
            return self._above(self._halfway, last)
        if self.subject.scope != "case" and self._above(self._halfway, last=True):
            return True  # proving it again could take hundreds of calls a day, and tomorrow brings another look
        clear = self.evidence.size > Size.WOBBLE or (enough and self.change.statistic != "answers")
        return is_plain(self.evidence) or (
            clear and self.evidence.p_value <= following.STANDING_LEVEL and self._above(self._halfway, last)
        )

    def _found_again(self, enough: bool, last: bool) -> bool:
        """After minutes, a large change need only show that it was no blip. After a day, wobble must be ruled out."""
        change, found = self.change, self.evidence.size
        if self.subject.floor or self.beyond:
            return self._above(self._halfway, last)
        if self.subject.scope != "case":
            return (last or self._exact_test_agrees) and self._group_found_again(last)
        if change.finding.large:
            return found > Size.WOBBLE and self._above(self._halfway, last)
        return found > Size.WOBBLE and enough and self._above(following.CASE_FOUND_AGAIN * change.effect, last)

    def _group_found_again(self, last: bool) -> bool:
        evidence, finding = self.evidence, self.change.finding
        clear, is_drift = evidence.size > Size.WOBBLE, finding.kind is Kind.DRIFT
        if evidence.effect <= self._halfway:
            # What is far smaller than the confirmed change is another change, and needs its own proof.
            level = following.STANDING_LEVEL if last else following.PLAIN_LEVEL
            return clear and (finding.large or is_drift) and evidence.p_value <= level
        if finding.large:
            return clear or evidence.z >= (following.NO_BLIP_Z_OF_DRIFT if is_drift else following.NO_BLIP_Z)
        return clear or (is_drift and evidence.steady_z >= following.NO_BLIP_Z)

    def _back(self, last: bool) -> bool:
        """The whole interval must be near the baseline, or at the largest sample the estimate."""
        evidence = self.evidence
        reach = evidence.effect + (0 if last else following.NEAR_Z * evidence.error)
        if self.subject.floor:
            return reach <= 0
        if last and evidence.size is Size.WOBBLE and self.change.effect >= following.CLEAR_Z * evidence.error:
            near = following.CASE_NEAR_AT_LAST if self.change.statistic == "answers" else following.NEAR_AT_LAST
            return reach < near * self.change.effect
        unremarkable = (
            evidence.z < following.PRESENT_Z
            or evidence.effect < following.TRIFLE * self.change.effect
            or self.change.statistic == "answers"
        )
        return reach < following.NEAR * self.change.effect and unremarkable
