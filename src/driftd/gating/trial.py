"""The gate's loop: a few pairs of every case, then more of whatever looks worse, until that is proved or fades.

Each test is exact, and is made only on the first n pairs for a fixed list of n. The error rate is split in advance
over all the tests that could be made. Which samples are bought therefore decides the cost and the power, never the
validity.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Literal

from driftd.cases.models import Case
from driftd.config.models import MonitorConfig
from driftd.detection.contrast import Contrast
from driftd.detection.describe import level_phrase, named, place
from driftd.detection.evidence import Evidence, across_cases, case_regression
from driftd.findings import Finding, Kind, Status
from driftd.gating.pairs import Pairs

Scope = Literal["case", "tag", "overall"]

_STEPS = (1, 2, 4, 6, 9, 14, 22, 36)  # pairs per case
_BROKEN_BY = 9  # pairs that prove a case which went from always passing to always failing
_FIRST_TEST: dict[Scope, int] = {"case": _BROKEN_BY, "tag": 4, "overall": 4}
_SCOPE_SHARES: dict[Scope, float] = {"case": 0.5, "tag": 0.25, "overall": 0.25}
_SIGNAL_SHARES = {"pass_rate": 0.8, "score": 0.2}
_LAST_FOR_ONE_CASE = 6  # a tag is rerun this far on account of one case; the whole suite, never
_LAST_ONCE_FAILED = 14  # when the verdict is in, further findings are worth fewer calls


@dataclass(eq=False)
class Subject:
    """A case, a tag or the whole suite."""

    scope: Scope
    name: str
    cases: list[str]
    level: float  # of each of its tests
    evidence: dict[int, list[Evidence]] = field(default_factory=dict)  # by step


@dataclass(frozen=True)
class Verdict:
    status: Status
    findings: tuple[Finding, ...]  # confirmed; for `suspected`, those that the last step did not settle
    regressed: frozenset[str]
    unsettled: tuple[str, ...]  # suspect cases that errors kept from being rerun
    dismissed: int


class Trial:
    def __init__(self, cases: Sequence[Case], settings: MonitorConfig, pairs: Pairs) -> None:
        self._pairs = pairs
        self._score_drop = settings.score_drop
        self._screen = settings.gate.samples
        self._least = settings.confirm.samples + 1
        self._steps = sorted({*_STEPS, self._screen, max(self._least, _STEPS[-1])})
        self._rate = settings.gate.false_alarm_rate
        self._case_ids = [case.id for case in cases]
        self._subjects = self._subjects_of([case for case in cases if case.checks])
        self._confirmed: dict[Subject, tuple[Evidence, int]] = {}
        self._regressed: set[str] = set()
        self._rerun: set[Subject] = set()

    def run(self) -> Verdict:
        self._pairs.fill(dict.fromkeys(self._case_ids, 1))
        if 2 * sum(map(self._pairs.count, self._case_ids)) < len(self._case_ids):
            return Verdict(Status.INCONCLUSIVE, (), frozenset(), (), 0)
        self._pairs.fill(dict.fromkeys(self._case_ids, self._screen))
        while True:
            self._test()
            suspects = [subject for subject in self._subjects if self._is_suspect(subject)]
            wanted = self._next_totals(suspects)
            if not wanted:
                return self._verdict(suspects)
            self._pairs.fill(wanted)

    def _subjects_of(self, cases: Sequence[Case]) -> list[Subject]:
        tagged: defaultdict[str, list[str]] = defaultdict(list)
        for case in cases:
            for tag in case.tags:
                tagged[tag].append(case.id)
        members: dict[Scope, dict[str, list[str]]] = {
            "case": {case.id: [case.id] for case in cases},
            "tag": {tag: ids for tag, ids in tagged.items() if len(ids) > 1},
            "overall": {"": [case.id for case in cases]} if len(cases) > 1 else {},
        }
        shared = sum(_SCOPE_SHARES[scope] for scope in members if members[scope])
        return [
            Subject(scope, name, ids, self._rate * _SCOPE_SHARES[scope] / shared / len(group) / self._tests(scope))
            for scope, group in members.items()
            for name, ids in group.items()
        ]

    def _is_tested(self, scope: Scope, step: int) -> bool:
        return step >= max(_FIRST_TEST[scope], self._least)

    def _tests(self, scope: Scope) -> int:
        return sum(self._is_tested(scope, step) for step in self._steps)

    def _step(self, subject: Subject) -> int:
        """The last step that all of its cases have reached, those given up aside; 0 if it has no pair."""
        counts = {case: count for case in subject.cases if (count := self._pairs.count(case))}
        live = [count for case, count in counts.items() if not self._pairs.given_up(case)]
        return self._steps[bisect_right(self._steps, min(live or counts.values())) - 1] if counts else 0

    def _contrasts(self, subject: Subject, step: int) -> dict[str, Contrast]:
        # With few cases, the relabellings of each limit how small a p-value for scores can be.
        draws = 2048 if 1 < len(subject.cases) < 6 else 128
        cases = (case for case in subject.cases if self._pairs.count(case) >= step)
        return {case: self._pairs.contrast(case, step, draws) for case in cases}

    def _weigh(self, scope: Scope, contrasts: Sequence[Contrast]) -> list[Evidence]:
        """The signals that fell; a score, only if by as much as counts."""
        found = []
        for signal in _SIGNAL_SHARES:
            if having := [contrast for contrast in contrasts if contrast.values(signal) is not None]:
                evidence = case_regression(having[0], signal) if scope == "case" else across_cases(having, signal)
                if evidence.effect > (self._score_drop - 1e-9 if signal == "score" else 0):
                    found.append(evidence)
        return found

    def _evidence(self, subject: Subject, step: int) -> list[Evidence]:
        if step not in subject.evidence:
            subject.evidence[step] = self._weigh(subject.scope, list(self._contrasts(subject, step).values()))
        return subject.evidence[step]

    def _test(self) -> None:
        """Cases are ranked as Benjamini and Hochberg do: many that broke together are each named sooner."""
        ranked = []
        for subject in self._subjects:
            if subject not in self._confirmed and self._is_tested(subject.scope, step := self._step(subject)):
                shortfalls = {
                    each.p_value / (subject.level * _SIGNAL_SHARES[each.signal]): each
                    for each in self._evidence(subject, step)
                }
                if shortfalls and subject.scope == "case":
                    ranked.append((min(shortfalls), subject, shortfalls[min(shortfalls)], step))
                elif shortfalls and min(shortfalls) <= 1:
                    self._confirmed[subject] = shortfalls[min(shortfalls)], step
        ranked.sort(key=lambda entry: entry[0])
        ranks = (rank for rank, entry in enumerate(ranked, 1) if entry[0] <= rank + len(self._regressed))
        for _, subject, evidence, step in ranked[: max(ranks, default=0)]:
            self._confirmed[subject] = evidence, step
            self._regressed.add(subject.name)

    def _last_step(self) -> int:
        return max(_LAST_ONCE_FAILED, self._least) if self._confirmed else self._steps[-1]

    def _lead(self, subject: Subject) -> Evidence | None:
        """A fall that would be proved by the last step, if it went on as it began."""
        if subject in self._confirmed or not (step := self._step(subject)):
            return None
        if subject.scope == "case":
            found = self._evidence(subject, step)
        else:  # all samples count here, so that a case already cleared or convicted does not rerun its whole tag
            cases = (case for case in subject.cases if case not in self._regressed and self._pairs.count(case))
            contrasts = [self._pairs.contrast(case) for case in cases]
            found = self._weigh(subject.scope, contrasts)
            if subject.scope == "overall" or step >= _LAST_FOR_ONE_CASE:
                found = [each for each in found if sum(_drop(one, each.signal) > 0 for one in contrasts) > 1]
        needed = -NormalDist().inv_cdf(subject.level) * math.sqrt(min(0.6, step / self._last_step()))
        return max((each for each in found if each.z >= needed), key=lambda each: each.z, default=None)

    def _is_suspect(self, subject: Subject) -> bool:
        # Bad luck in the pin's first answers must not hide a case that the candidate never passes.
        return self._lead(subject) is not None or (self._never_passes(subject) and 0 < self._step(subject) <= 2)

    def _never_passes(self, subject: Subject) -> bool:
        samples = self._pairs.answered[subject.name]["candidate"] if subject.scope == "case" else None
        return samples is not None and not any(sample.passed for sample in samples)

    def _next_totals(self, suspects: Collection[Subject]) -> dict[str, int]:
        """Cheap answers first: whether single cases broke outright, then groups, then cases that only got worse."""
        queues: list[dict[str, int]] = [{}, {}, {}]
        for subject in suspects:
            step = self._step(subject)
            if step < self._last_step():
                total = self._steps[bisect_right(self._steps, step)]
                outright = total <= _BROKEN_BY or self._never_passes(subject)
                queue = queues[1 if subject.scope != "case" else 0 if outright else 2]
                for case in subject.cases:
                    if self._pairs.count(case) < total and not self._pairs.given_up(case):
                        queue[case] = max(total, queue.get(case, 0))
                        self._rerun.add(subject)
        return next(filter(None, queues), {})

    def _verdict(self, suspects: Sequence[Subject]) -> Verdict:
        cut_short = [subject for subject in suspects if self._step(subject) < self._last_step()]
        unsettled = tuple(subject.name for subject in cut_short if subject.scope == "case")
        standing = self._confirmed
        if standing:
            status = Status.REGRESSION
        elif cut_short:
            status = Status.INCONCLUSIVE
        else:
            standing = {subject: (lead, self._step(subject)) for subject in suspects if (lead := self._lead(subject))}
            status = Status.SUSPECTED if standing else Status.OK
        findings = tuple(
            self._finding(subject, *standing[subject]) for subject in self._subjects if subject in standing
        )
        dismissed = len(self._rerun - {*suspects, *self._confirmed})
        return Verdict(status, findings, frozenset(self._regressed), unsettled, dismissed)

    def _finding(self, subject: Subject, evidence: Evidence, step: int) -> Finding:
        contrasts = self._contrasts(subject, step)
        change = self._pairs.change(contrasts, step, evidence.signal)
        drops = {case: _drop(contrast, evidence.signal) for case, contrast in contrasts.items()}
        fell = sorted((case for case in drops if drops[case] > 0), key=lambda case: -drops[case])
        summary = f"{level_phrase(evidence.signal, change)} {place(subject.scope, subject.name, len(contrasts))}"
        summary += "" if subject.scope == "case" else f", most in {named(fell)}"
        return Finding(
            kind=Kind.REGRESSION,
            signal=evidence.signal,
            scope=subject.scope,
            subject=subject.name,
            summary=f"{summary[0].upper()}{summary[1:]}.",
            cases=tuple(fell),
            tags=(subject.name,) if subject.scope == "tag" else (),
            before=change.before,
            after=change.after,
            interval=change.interval,
            p_value=evidence.p_value,
        )


def _drop(contrast: Contrast, signal: str) -> float:
    shift = contrast.shift(signal)
    return round(shift.effect, 6) if shift else 0.0
