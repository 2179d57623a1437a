"""Is a confirmed change still there, or are things shown to be back near the baseline?"""

from collections.abc import Mapping, Sequence

from driftd.detection.contrast import DRIFT_SIGNALS, Contrast
from driftd.detection.evidence import Evidence, Size, across_cases, one_case, under_floor
from driftd.findings import Kind
from driftd.monitoring.confirmation.memory import Claim
from driftd.monitoring.confirmation.policy import Policy
from driftd.monitoring.confirmation.subjects import Subject
from driftd.monitoring.confirmation.trials import Sequential

_NEAR = 0.35  # of the confirmed effect
_FEWEST = 11  # samples in all, behind a recovery or a small change in one case


def measure(subject: Subject, signal: str, contrasts: Mapping[str, Contrast], policy: Policy) -> Evidence:
    if subject.floor:
        return under_floor(contrasts, subject.floor)
    if subject.scope == "case":
        return one_case(contrasts[subject.name], signal, policy.score_drop)
    return across_cases(list(contrasts.values()), signal, policy.score_drop)


class FollowUp(Sequential):
    def __init__(self, claim: Claim, subject: Subject, cases: Sequence[str], policy: Policy) -> None:
        looks = policy.case_looks if subject.scope == "case" else policy.group_looks
        super().__init__(cases, [look for look in looks if look <= policy.group_looks[-1]])
        self.claim, self.subject, self.policy = claim, subject, policy
        self.evidence = Evidence(claim.signal)
        self.gone = False

    def look(self, contrasts: Mapping[str, Contrast], size: int, last: bool) -> bool:
        self.evidence = measure(self.subject, self.claim.signal, contrasts, self.policy)
        if self.claim.due is None:
            if self._above(self._halfway, last) or (self._is_drift and self.evidence.size is Size.LARGE):
                return False
            self.gone = (last or size * len(contrasts) >= _FEWEST) and self._back(last)
        elif self._found_again(size, last):
            return False
        else:
            faint = self.evidence.z < 2 or self.claim.beyond > 0
            self.gone = last or (faint and self.evidence.effect + self.evidence.error < self._halfway)
        if self.gone and self.claim.signal in DRIFT_SIGNALS and not self.claim.beyond:
            # One change may have given way to another.
            others = [measure(self.subject, signal, contrasts, self.policy) for signal in DRIFT_SIGNALS]
            if (other := max(others, key=lambda each: (each.size, each.steady_z))).size is Size.LARGE:
                self.evidence, self.gone = other, False
                return False
        return not self.gone

    @property
    def _is_drift(self) -> bool:
        return self.claim.finding.kind is Kind.DRIFT

    @property
    def _halfway(self) -> float:
        return 0.0 if self.subject.floor else (self.claim.effect + self.claim.beyond) / 2

    def _above(self, line: float, last: bool) -> bool:
        return self.evidence.effect - (0 if last else self.evidence.error) > line and self.evidence.z >= 2

    def _found_again(self, size: int, last: bool) -> bool:
        """After minutes, a large change need only show that it was no blip. After a day, wobble must be ruled out."""
        claim, found = self.claim, self.evidence.size
        if self.subject.floor or claim.beyond:
            return self._above(self._halfway, last)
        if self.subject.scope != "case":
            return found > Size.WOBBLE or (claim.finding.large and self._above(self._halfway, last))
        if claim.finding.large:
            return found > Size.WOBBLE and self._above(self._halfway, last)
        return found > Size.WOBBLE and (last or size >= _FEWEST) and self._above(0.75 * claim.effect, last)

    def _back(self, last: bool) -> bool:
        """The whole interval must be near the baseline, or at the largest sample the estimate."""
        evidence = self.evidence
        reach = evidence.effect + (0 if last else 1.5 * evidence.error)
        if self.subject.floor:
            return reach <= 0
        if self.claim.signal == "answers":
            # The clearest of many differences is never quite nothing, least of all against a few baseline samples.
            return reach < (2 * _NEAR if last and evidence.p_value > 0.05 else _NEAR) * self.claim.effect
        unremarkable = evidence.z < 2 or evidence.effect < 0.15 * self.claim.effect
        return reach < _NEAR * self.claim.effect and unremarkable
