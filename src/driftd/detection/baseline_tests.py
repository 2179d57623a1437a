"""The sequential tests of fresh samples against a stored baseline: of a group, of one case and of a floor."""

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import NormalDist, fmean, median_low

from driftd.detection.case_noise import CaseNoise
from driftd.detection.contrast import DRIFT_SIGNALS, KERNEL_SIGNALS, REGRESSION_SIGNALS, Contrast, family_of
from driftd.detection.evidence import Evidence, Size, across_cases, one_case, under_floor
from driftd.detection.learned_noise import LearnedNoise
from driftd.detection.policy import Policy
from driftd.detection.samples import ByCase, FreshSamples
from driftd.detection.subjects import Subject
from driftd.detection.tuning import budget, sizes, spending
from driftd.detection.tuning.noise import REACH
from driftd.detection.tuning.screening import WASTE_BAR
from driftd.stats.exact import fisher

_PROMPTED_BY = {"blend": ("novelty", "wording"), "outliers": ("novelty",)}  # signals with no channel of their own


class FixedLooks:
    """A question about some cases that is put again at each of a list of sample sizes."""

    def __init__(self, samples: FreshSamples, cases: Sequence[str], looks: Sequence[int]) -> None:
        self.samples, self.cases, self.looks = samples, cases, list(looks)
        self.starts = dict.fromkeys(cases, 0)
        self.blocked = False
        self.looked = 0
        self._going = True

    def wanted(self) -> dict[str, int]:
        return {case: start + self.looks[self.looked] for case, start in self.starts.items()} if self._going else {}

    def update(self) -> None:
        size = self.looks[self.looked]
        self.looked += 1
        last = self.looked == len(self.looks)
        contrasts = self._contrasts(size)
        if not contrasts:
            self.blocked = self.samples.blocked = True
        self._going = bool(contrasts) and self.look(contrasts, size, last) and not last

    def look(self, contrasts: Mapping[str, Contrast], size: int, last: bool) -> bool:
        """True to go on."""
        raise NotImplementedError

    def _contrasts(self, size: int) -> dict[str, Contrast]:
        return self.samples.contrasts(self.cases, size, self.starts)

    def _skip_seen_samples(self) -> None:
        """A test is exact only on samples that played no part in the decision to make it."""
        self.starts = {case: len(self.samples.new[case]) for case in self.cases}


class ChangeTest(FixedLooks):
    """Has this subject changed? `level` bounds the chance of a false yes, over all looks and signals."""

    def __init__(
        self, samples: FreshSamples, subject: Subject, cases: Sequence[str], level: float, looks: Sequence[int]
    ) -> None:
        super().__init__(samples, cases, looks)
        self.subject = subject
        self.level = level
        self.found: dict[str, Evidence] = {}  # by family of signals

    def _keep(self, family: str, evidence: Evidence, level: float) -> bool:
        confirmed = evidence.p_value <= level and evidence.size > Size.WOBBLE
        if confirmed:
            self.found[family] = evidence
        return confirmed

    def _settled(self, family: str) -> bool:
        return family in self.found and self.found[family].size is Size.LARGE


class GroupTest(ChangeTest):
    def __init__(
        self,
        samples: FreshSamples,
        subject: Subject,
        cases: Sequence[str],
        level: float,
        policy: Policy,
        noise: LearnedNoise,
    ) -> None:
        super().__init__(samples, subject, cases, level, policy.group_looks)
        self._skip_seen_samples()
        self.policy, self.noise = policy, noise
        self.leads: set[str] = set()  # the signals that the screen pointed to, if it did
        self.gives_way: Callable[[], bool] = lambda: False  # to another test's finding, which will alert by itself
        self.leaning = False  # at its latest look, enough to be worth going on with in a later run
        self.earlier: ByCase | None = None  # the samples of earlier runs, if it was paused

    def resume(self, looked: int, earlier: ByCase) -> bool:
        """Make the largest look that is paid for already. False if there is none that has not been made."""
        self.earlier, self.starts = earlier, dict.fromkeys(self.cases, 0)
        paid = median_low(len(self.samples.before_confirming(case, earlier)) for case in self.cases)
        self.looked = max(looked, bisect_right(self.looks, paid) - 1)
        self.leaning = True
        return self.looks[self.looked] <= paid

    def wanted(self) -> dict[str, int]:
        totals = super().wanted()
        if self.earlier is None:
            return totals
        return {case: total - len(self.samples.before_confirming(case, self.earlier)) for case, total in totals.items()}

    def _contrasts(self, size: int) -> dict[str, Contrast]:
        if self.earlier is None:
            return super()._contrasts(size)
        return self.samples.with_pass(self.cases, size, self.earlier)

    def look(self, contrasts: Mapping[str, Contrast], size: int, last: bool) -> bool:
        pairs = list(contrasts.values())
        signals = REGRESSION_SIGNALS + (DRIFT_SIGNALS if self.subject.scope == "overall" else ())
        results = [across_cases(pairs, signal, self.samples.noise, self.policy.score_drop) for signal in signals]
        results = [each for each in results if each.error > 0]
        mostly_long = 2 * sum(each.is_long for each in pairs) > len(pairs)
        weights = budget.WEIGHTS_IF_LONG if mostly_long else budget.SIGNAL_WEIGHTS
        total = sum(weights.get(each.signal, 1) for each in results)
        old = fmean(len(contrast.old) for contrast in pairs)
        information = (1 / old + 1 / self.looks[-1]) / (1 / old + 1 / size)
        for evidence in sorted(results, key=lambda each: (each.signal in REGRESSION_SIGNALS, each.size, each.steady_z)):
            level = self.level * weights.get(evidence.signal, 1) / total / len(self.looks)
            if evidence.p_value > level:
                continue
            if evidence.signal == "blend":  # it proves a change soonest, and one of its parts may measure it better
                parts = (each for each in results if each.signal in ("blend", *_PROMPTED_BY["blend"]))
                evidence = max(parts, key=lambda each: (each.size, each.signal == "novelty", each.steady_z))._replace(
                    p_value=evidence.p_value
                )
            if self._falls_with_drift(evidence) or self.noise.is_new_kind(self.subject, evidence):
                evidence = evidence._replace(size=Size.LARGE, steady_z=evidence.z)
            elif evidence.size > Size.WOBBLE:
                evidence = evidence._replace(
                    size=min(evidence.size, self.noise.size_limit(self.subject, evidence, pairs))
                )
            if not self._settled(family := family_of(evidence.signal)) or evidence.size is Size.LARGE:
                self._keep(family, evidence, level)
        self.leaning = not (last or self.found) and any(
            self._worth_more(each._replace(steady_z=each.steady_z + spending.PAUSE_MARGIN), pairs, information)
            for each in results
        )
        return not self._settled("pass_rate") and any(self._worth_more(each, pairs, information) for each in results)

    def _falls_with_drift(self, evidence: Evidence) -> bool:
        """Where the answers have changed beyond doubt, a drop is no wobble either."""
        drop = evidence.signal == "pass_rate" and evidence.effect >= sizes.LEAST_DROP[1]
        return drop and self._settled("drift") and not self.noise.is_steady(self.subject)

    def _worth_more(self, evidence: Evidence, contrasts: Sequence[Contrast], information: float) -> bool:
        found = self.found.get(family := family_of(evidence.signal))
        if found and (found.size is Size.LARGE or not self._may_be_large(evidence)):
            return False
        if self.gives_way() and evidence.effect < spending.STARK_FALL:
            return False
        if self._falls_with_drift(evidence):
            return self._promising(evidence._replace(steady_z=evidence.z - spending.AFTER_DRIFT_MARGIN), information)
        if family == "pass_rate" and not found and self.noise.look_new(self.subject):
            evidence = evidence._replace(steady_z=evidence.steady_z + spending.NEW_KIND_MARGIN)
        if family != "drift" and self._settled("drift") and evidence.effect < sizes.LEAST_DROP[1]:
            return False  # a small fall would wait for another day anyway
        return self._promising(evidence, information) and self.noise.size_limit(
            self.subject, evidence, contrasts, REACH
        ) > (found.size if found else Size.WOBBLE)

    def _may_be_large(self, evidence: Evidence) -> bool:
        """A small drift is as cheap to find again tomorrow. A fall may be worth a page today."""
        if evidence.signal in REGRESSION_SIGNALS:
            return evidence.effect + evidence.error >= sizes.LEAST_DROP[1]
        return evidence.size is Size.LARGE

    def _promising(self, evidence: Evidence, information: float) -> bool:
        """Might it still be confirmed? `information` is what there is, as a share of that at the last look."""
        can_wait = evidence.signal not in REGRESSION_SIGNALS
        on_course = spending.GOAL_Z * information ** (1 if evidence.signal in KERNEL_SIGNALS else 0.5)
        bar = on_course - spending.ALLOWANCE + can_wait * (spending.DRIFT_MARGIN + WASTE_BAR * self.noise.overspent)
        if (
            self.leads
            and not self.found
            and self.leads.isdisjoint(_PROMPTED_BY.get(evidence.signal, [evidence.signal]))
        ):
            bar = max(bar + spending.UNPROMPTED_MARGIN, spending.UNPROMPTED_Z)
        # The p-value decides, and with skewed signals it lags far behind z.
        exact_z = -NormalDist().inv_cdf(min(0.5, max(1e-300, evidence.p_value))) + evidence.steady_z - evidence.z
        z = exact_z if evidence.signal == "blend" else min(evidence.steady_z, exact_z + spending.SKEW_ALLOWANCE)
        return z >= bar and not (evidence.size is Size.WOBBLE and evidence.z > spending.SURELY_WOBBLE_Z)


class CaseTest(ChangeTest):
    def __init__(
        self,
        samples: FreshSamples,
        subject: Subject,
        level: float,
        policy: Policy,
        *,
        drift: bool,
        alone: bool,
        noise: CaseNoise,
    ) -> None:
        """Only a case that is `alone`, with no confirmed group to name it, is worth the longest looks."""
        super().__init__(samples, subject, subject.cases, level / len(policy.case_looks), policy.case_looks)
        self.alone, self.noise = alone, noise
        self.undecided = False  # it changed completely, but the baseline is too small to confirm that
        self.notable = False  # it looked like a change for long, whether or not that could be confirmed
        self.policy = policy
        self.signals = [*REGRESSION_SIGNALS, *(["answers"] if drift else [])]

    def look(self, contrasts: Mapping[str, Contrast], size: int, last: bool) -> bool:
        contrast = contrasts[self.subject.name]
        promise = next((z for most, z in spending.CASE_PROMISE.items() if size <= most), spending.CASE_PROMISE[255])
        going = False
        for signal in self.signals:
            if self._settled(family := family_of(signal)):
                continue
            evidence = one_case(contrast, signal, self.policy.score_drop)
            run = self.noise.convincing_run(signal, contrast)
            on_course = evidence.total and evidence.effect >= spending.LOOKS_BROKEN and size < run
            evidence = evidence._replace(size=self.noise.size_of(evidence, contrast))
            confirmed = self._keep(family, evidence, self.level / (2 + (contrast.values("score") is not None)))
            self.notable |= size >= spending.NOTABLE_RUN and evidence.size > Size.WOBBLE
            if self._settled(family):
                if family != "drift":
                    return False
            elif size >= self.policy.group_looks[-1]:
                self.undecided |= evidence.size is Size.LARGE
                within_reach = fisher(0, len(contrast.old), self.looks[-1], self.looks[-1]) <= self.level / 2
                clear = evidence.size >= (Size.LARGE if size > self.policy.group_looks[-1] else Size.SMALL)
                going |= (on_course or (not confirmed and clear)) and within_reach and self.alone
            else:
                drops = {
                    "pass_rate": spending.CASE_LEAST_DROP[size > self.looks[1]] + self.noise.shared_fall,
                    "score": spending.CASE_LEAST_SCORE_SHARE * self.policy.score_drop,
                }
                least = drops.get(signal, spending.CASE_LEAST_DRIFT)
                if self.noise.needs_large(signal):
                    least = max(least, spending.LOOKS_BROKEN) if on_course or signal != "answers" else math.inf
                going |= evidence.z >= promise and evidence.effect >= least
        return going


class FloorTest(ChangeTest):
    def __init__(
        self,
        samples: FreshSamples,
        subject: Subject,
        cases: Sequence[str],
        level: float,
        policy: Policy,
        weak: Collection[str],
    ) -> None:
        """`weak` are the cases expected to fail, chosen before any fresh sample is seen."""
        super().__init__(samples, subject, cases, level, policy.case_looks[:-2] or policy.case_looks)
        self._skip_seen_samples()
        self.weak = weak

    def look(self, contrasts: Mapping[str, Contrast], size: int, last: bool) -> bool:
        assert self.subject.floor is not None
        evidence = under_floor(contrasts, self.subject.floor, self.weak)
        return not self._keep("floor", evidence, self.level / len(self.looks)) and evidence.z >= (
            spending.FLOOR_EARLY_PROMISE if size < spending.FLOOR_EARLY else spending.FLOOR_PROMISE
        )
