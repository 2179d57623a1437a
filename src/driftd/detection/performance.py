"""Answers that have become slow or dear, or that come only after a timeout.

Each answer is either past its case's limit or not, and an exact test compares the share that is with the baseline's.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from msgspec import Struct

from driftd.answers import Answer, Sample
from driftd.detection.contract import Source
from driftd.detection.known import ConfirmedChange, KnownChange, Outcome, Review
from driftd.detection.noise import NO_HISTORY
from driftd.detection.policy import Policy
from driftd.detection.samples import FreshSamples
from driftd.detection.sequential import run_tests
from driftd.detection.subjects import Subjects
from driftd.detection.tuning import performance as tuning
from driftd.findings import PERFORMANCE_SIGNALS, Finding, Kind
from driftd.stats.exact import fisher
from driftd.stats.thinning import thinned


class _Usual(Struct, array_like=True):
    """One case's baseline."""

    medians: dict[str, float]
    limits: dict[str, float]
    tokens: float
    cached: float


class PerformanceState(Struct):
    """Kept with the detector's state, so that a quiet run reads no baseline."""

    usual: dict[str, _Usual] = {}
    past: dict[str, int] = {}  # baseline answers past their limit
    answers: int = 0
    sums: dict[str, float] = {}  # of answers past their limit lately, beyond those expected
    paid_at: dict[str, float] = {}  # when samples were last bought


class PerformanceCheck:
    """One run's. Its samples are its own, so that they weigh in no test of the answers."""

    def __init__(self, state: PerformanceState, subjects: Subjects, source: Source, policy: Policy) -> None:
        self._state, self._source, self._rest = state, source, policy.small_wait / tuning.RESTS_PER_WAIT
        self._currency = policy.currency
        self._samples = FreshSamples(source, NO_HISTORY, ignore=(), seed=0)
        spread = (thinned(cases, tuning.PANEL) for cases in subjects.sets.values() if cases)
        self._panel = list(dict.fromkeys(case for cases in spread for case in cases))

    def add_to(self, review: Review, first_pass: Sequence[Sample], known: Sequence[KnownChange]) -> None:
        if just_read := not self._state.usual:
            self._read_baseline()
        seen = [each for each in first_pass if each.case_id in self._state.usual]
        followed: dict[KnownChange, _RiseTest] = {}
        fresh = []
        for signal in PERFORMANCE_SIGNALS if seen else ():
            own = {each.is_open: each for each in known if each.change.statistic == signal}
            beyond = own[True].change.effect * tuning.WORSE if True in own else 0.0
            for is_open, each in own.items():
                followed[each] = self._test(signal, seen, 0.0 if is_open else beyond, free=True, lasting=is_open)
            if False not in own and self._is_suspicious(signal, seen, beyond) and self._may_pay(signal, seen):
                fresh.append(self._test(signal, seen, beyond))
        if fresh and not (known or just_read):
            self._read_baseline()  # a young one may have grown, but a known rise must not have joined it
        paid = fresh + [
            test
            for each, test in followed.items()
            if test.risen is None and (each.change.finding.large or self._may_pay(test.signal, seen))
        ]
        run_tests(paid, self._samples)
        self._state.paid_at.update((test.signal, self._source.now()) for test in paid)
        review.outcomes.update({each: Outcome(test.risen) for each, test in followed.items() if test.risen is not None})
        review.found.extend(test.change(self._source.now(), self._currency) for test in fresh if test.risen)

    def _test(
        self, signal: str, seen: Sequence[Sample], beyond: float, *, free: bool = False, lasting: bool = False
    ) -> "_RiseTest":
        """A pass that raised the suspicion is no evidence for it. A later one is, for `free`."""
        cases = [each.case_id for each in seen]
        return _RiseTest(self._state, self._samples, signal, cases, seen if free else (), beyond, lasting)

    def _may_pay(self, signal: str, seen: Sequence[Sample]) -> bool:
        """Every busy hour would otherwise buy a test. A rise that looks large never waits."""
        rule = tuning.RULES[signal]
        far = _past_limit(self._state.usual, signal, seen, tuning.NEARLY_LARGE * rule.large / rule.ratio)
        rested = not 0 <= self._source.now() - self._state.paid_at.get(signal, -math.inf) < self._rest
        return rested or not rule.large or 2 * sum(far) > len(far)

    def _is_suspicious(self, signal: str, seen: Sequence[Sample], beyond: float) -> bool:
        state = self._state
        past = _past_limit(state.usual, signal, seen, beyond)
        expected = (state.past[signal] / state.answers + tuning.RULES[signal].share / 2) * len(past)
        total = max(0.0, state.sums.get(signal, 0.0) + sum(past) - expected)
        suspicious = total >= min(tuning.SUSPICIOUS, tuning.SUSPICIOUS_SHARE * len(seen))
        state.sums[signal] = 0.0 if suspicious else total
        return suspicious

    def _read_baseline(self) -> None:
        state, baseline = self._state, self._source.baseline(self._panel)
        state.usual = {case: _usual(_answers(samples)) for case, samples in baseline.items() if samples}
        samples = [sample for each in baseline.values() for sample in each]
        state.past = {signal: sum(_past_limit(state.usual, signal, samples)) for signal in PERFORMANCE_SIGNALS}
        state.answers = len(samples)


class _RiseTest:
    def __init__(
        self,
        state: PerformanceState,
        samples: FreshSamples,
        signal: str,
        cases: Sequence[str],
        free: Sequence[Sample],
        beyond: float,
        lasting: bool,
    ) -> None:
        """`beyond` multiplies the limits. A rise that is `lasting` has alerted, and ends only when halved."""
        self._state, self._samples, self.signal, self._cases, self._free = state, samples, signal, cases, free
        self._beyond, self._lasting = beyond, lasting
        self._looks = list(tuning.LOOKS)
        self.risen: bool | None = None  # None: not known, for want of answers
        if free:
            self._look(final=False)

    def wanted(self) -> Mapping[str, int]:
        if self.risen is not None or not self._looks:
            return {}
        size = self._looks[0]
        return dict.fromkeys(self._cases[:size], math.ceil(size / min(size, len(self._cases))))

    def update(self) -> None:
        if 2 * len(self._evidence()) < self._looks.pop(0):
            self._looks.clear()
        else:
            self._look(final=not self._looks)

    def change(self, now: float, currency: str) -> ConfirmedChange:
        signal, state, evidence = self.signal, self._state, self._evidence()
        past = _past_limit(state.usual, signal, evidence)
        cases = tuple(dict.fromkeys(each.case_id for each in evidence))
        before, after, effect = state.past[signal] / state.answers, sum(past) / len(past), 1.0
        if signal != "timeouts":
            risen = [each for each in evidence if any(_past_limit(state.usual, signal, [each]))]
            before = median(state.usual[each.case_id].medians[signal] for each in risen)
            after = median(_value(signal, answer) or 0.0 for answer in _answers(risen))
            effect = after / median(state.usual[each.case_id].limits[signal] for each in risen)
        finding = Finding(
            kind=Kind.DRIFT,
            signal=signal,
            scope="overall",
            compared=len(cases),
            before=before,
            after=after,
            p_value=fisher(state.past[signal], state.answers, sum(past), len(past)),
            large=after >= tuning.RULES[signal].large * before,
            since=now,
            currency=currency if signal == "cost" else "",
        )
        return ConfirmedChange(finding, signal, effect)

    def _evidence(self) -> list[Sample]:
        return [*self._free, *(sample for case in self._cases for sample in self._samples.new[case])]

    def _look(self, *, final: bool) -> None:
        state, signal = self._state, self.signal
        past = _past_limit(state.usual, signal, self._evidence(), self._beyond)
        rise = sum(past) / max(1, len(past)) - state.past[signal] / state.answers
        least = tuning.RULES[signal].share
        if self._lasting:
            risen = rise >= (least / 2 if final else least)
        else:
            risen = rise >= least and fisher(state.past[signal], state.answers, sum(past), len(past)) <= tuning.LEVEL
        if (
            risen
            or final
            or (
                rise < least / (4 if self._lasting else 2)
                and len(past) * least >= tuning.FEWEST_EXPECTED + self._lasting
            )
        ):
            self.risen = risen


def _answers(samples: Iterable[Sample]) -> list[Answer]:
    return [sample.answer for sample in samples if sample.answer]


def _value(signal: str, answer: Answer) -> float | None:
    return {"latency": answer.latency, "cost": answer.cost, "timeouts": min(1, answer.timeouts)}[signal]


def _tokens(answer: Answer) -> int:
    return (answer.usage.prompt or 0) + (answer.usage.completion or 0)


def _usual(answers: Sequence[Answer]) -> _Usual:
    medians, limits = {"timeouts": 0.0}, {"timeouts": 0.0}
    for signal in ("latency", "cost"):
        if values := sorted(value for each in answers if (value := _value(signal, each)) is not None):
            middle = medians[signal] = median(values)
            rule = tuning.RULES[signal]
            limits[signal] = max(middle * rule.ratio, middle + rule.margin, values[len(values) * 3 // 4])
    return _Usual(medians, limits, median(map(_tokens, answers)), median(each.usage.cached or 0 for each in answers))


def _past_limit(usual: Mapping[str, _Usual], signal: str, samples: Iterable[Sample], beyond: float = 0.0) -> list[bool]:
    """For each answer that can be compared."""
    past = []
    for sample in samples:
        answer, case = sample.answer, usual[sample.case_id]
        if answer is None or signal not in case.limits or (value := _value(signal, answer)) is None:
            continue
        # A baseline is recorded in one sitting, so it gets a prompt cache's discount, which scheduled runs do not.
        uncached = (answer.usage.cached or 0) < case.cached and _tokens(answer) <= case.tokens * tuning.RULES[
            "cost"
        ].ratio
        limit = math.inf if beyond and signal == "timeouts" else case.limits[signal] * max(1.0, beyond)
        past.append(value > limit and not (signal == "cost" and uncached))
    return past
