"""Is a confirmed change still there, or are things shown to be back near the baseline?"""

from collections.abc import Mapping, Sequence

from driftd.detection.contrast import DRIFT_SIGNALS, Contrast
from driftd.detection.evidence import Evidence, Size, across_cases, one_case, under_floor
from driftd.monitoring.confirmation.memory import Claim
from driftd.monitoring.confirmation.policy import Policy
from driftd.monitoring.confirmation.subjects import Subject
from driftd.monitoring.confirmation.trials import Sequential

_NEAR = 0.35  # of the confirmed effect
_FEWEST_FOR_RECOVERY = 11  # samples in all
_AGAIN_Z = 2.5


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
        if self._still_there(last):
            return False
        if self.claim.due is not None:
            self.gone = last or self.evidence.effect + self.evidence.error < self._halfway
        elif size * len(contrasts) >= _FEWEST_FOR_RECOVERY or last:
            self.gone = self._back(last)
            if self.gone and self.claim.signal in DRIFT_SIGNALS:
                # One change may have given way to another.
                others = [measure(self.subject, signal, contrasts, self.policy) for signal in DRIFT_SIGNALS]
                if (other := max(others, key=lambda each: (each.size, each.steady_z))).size is Size.LARGE:
                    self.evidence, self.gone = other, False
                    return False
        return not self.gone

    @property
    def _halfway(self) -> float:
        return 0.0 if self.subject.floor and not self.claim.beyond else (self.claim.effect + self.claim.beyond) / 2

    def _still_there(self, last: bool) -> bool:
        evidence = self.evidence
        if evidence.effect - (0 if last else evidence.error) <= self._halfway or evidence.z < 2:
            return False
        if self.claim.due is None or self.claim.finding.large:
            return True
        return evidence.size > Size.WOBBLE or (self.subject.scope != "case" and evidence.steady_z >= _AGAIN_Z)

    def _back(self, last: bool) -> bool:
        """The whole interval must be near the baseline, or at the largest sample the estimate."""
        evidence = self.evidence
        reach = evidence.effect + (0 if last else 1.5 * evidence.error)
        if self.subject.floor:
            return reach <= 0
        unremarkable = evidence.z < 2 or evidence.effect < 0.15 * self.claim.effect
        return reach < _NEAR * self.claim.effect and (unremarkable or self.claim.signal == "answers")
