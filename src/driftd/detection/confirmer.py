"""From a first pass to confirmed changes: buy evidence where the screen points, and keep what is distinct."""

import math
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from driftd.answers import Sample
from driftd.detection.baseline_tests import CaseTest, ChangeTest, FloorTest, GroupTest
from driftd.detection.changes import cases_of, change_of
from driftd.detection.contract import CaseSet, RunContext
from driftd.detection.contrast import REGRESSION_SIGNALS
from driftd.detection.distinct import distinct
from driftd.detection.evidence import Evidence, Size, case_regression
from driftd.detection.known import ConfirmedChange
from driftd.detection.learned_noise import LearnedNoise
from driftd.detection.mark_test import MarkTest, MarkWatch, Suspicion
from driftd.detection.paused import PausedTest
from driftd.detection.policy import Policy
from driftd.detection.samples import FreshSamples
from driftd.detection.screen import Deviations
from driftd.detection.screening import Screening
from driftd.detection.sequential import run_tests
from driftd.detection.subjects import Subject
from driftd.detection.tuning import budget, following, spending
from driftd.detection.tuning.screening import CONFIRM_AT, GLANCE_AT


class Confirmer:
    def __init__(
        self,
        screening: Screening,
        samples: FreshSamples,
        noise: LearnedNoise,
        policy: Policy,
        context: RunContext,
        known: Sequence[ConfirmedChange],
    ) -> None:
        self.screening, self.samples, self.policy, self.context, self.known = screening, samples, policy, context, known
        self.noise, self.subjects, self.state = noise, screening.subjects, screening.state
        self.marks = MarkWatch(screening, samples, known)
        self.found: dict[tuple[Subject, str], Evidence] = {}
        self.suspects: set[str] = set()
        self._carried: dict[str, list[Sample]] = {}
        self.dismissed = 0
        self.undecided = False  # a case looks quite changed, and no number of samples could confirm it
        self.serious = False  # some suspicion survived its first fresh samples
        self.stopped_early = False

    def investigate(self, case_set: CaseSet, first: Sequence[Deviations], new: Deviations, *, brief: bool) -> None:
        """`first` is the first pass of the whole set, and `new` the part of it that no earlier call has seen.

        To be `brief` is to stop at a large change in a group, and leave the details until it is found again.
        """
        screening, on_request = self.screening, self.context.on_request
        groups = [group for group in self.subjects.groups if group.case_set == case_set]
        whole = first[0] if len(first) == 1 else Deviations.joined(first)
        self.noise.watch(groups[0], whole)
        if self.context.trigger == "recheck" and not any(each.brief for each in self.known):
            return  # it has one question, and the next scheduled run looks for anything else
        suspects = screening.suspicious_cases(self.noise.in_cases(new), on_request, self.noise.often_odd)
        self.suspects.update(suspects)
        heights = self.noise.heights(groups, whole)
        floors = screening.suspicious_floors(self._open_floors(case_set), whole, on_request)
        raised = {group: height for group, height in heights.items() if height >= GLANCE_AT}
        marked = self.marks.suspicion(groups[0], mixed=self.noise.is_mixed)
        resumed = self._resume(heights)
        raised = {group: height for group, height in raised.items() if group.index not in self.state.paused}
        if not (suspects or raised or floors or marked or resumed):
            return
        if on_request or screening.looks_large(suspects, new):
            self.samples.priority = "urgent"
        read = len(screening.passes)
        # A new drift alerts by itself, so lesser things beside it can wait for the next run. Once it is known, none do.
        may_defer = not on_request and all(
            each.family != "drift" or each.finding.scope == "case" for each in self.known
        )
        tests: list[ChangeTest] = []
        of_marks = [self._mark_test(groups[0], marked, tests)] if marked else []
        tests += [*resumed, *self._after_glances(raised), *of_marks]
        for floor, weak in floors.items():
            tests.append(
                FloorTest(self.samples, floor, screening.watched(floor), self._level(floor), self.policy, weak)
            )
        for test in tests:
            if isinstance(test, GroupTest) and test.subject.scope == "tag" and may_defer:
                test.gives_way = lambda: any(
                    "drift" in each.found and each.found["drift"].size is Size.LARGE for each in tests
                )
        self._run(tests)
        screening.read_fresh(self.samples.new)
        self.stopped_early = brief and any(each.size is Size.LARGE for each in self.found.values())
        if self.stopped_early:
            return
        noticed = screening.standing_out([*map(self.noise.in_cases, screening.passes[read:])]) if tests else []
        doubted = [*self._after_one_more(suspects, read), *noticed]
        if may_defer and any(family == "drift" and subject.scope == "overall" for subject, family in self.found):
            doubted = [case for case in doubted if self._looks_broken(case)]
            suspects = {}  # they keep their sums
        tried = self.test_cases(doubted, suspects)
        # Several cases together may show what none can alone. In a tiny suite, asking costs next to nothing.
        tiny = len(whole.rows) <= spending.TINY_SUITE
        unproved = {t.subject.name for t in tried if not t.found and (t.notable or (tiny and t.looked > 1))}
        asked = {test.subject for test in tests if test.found or test not in of_marks}
        wider = [
            g
            for g in groups
            if g not in asked
            and g.index not in self.state.paused
            and len(g.cases) > 1
            and not unproved.isdisjoint(g.cases)
        ]
        self._run([self._group_test(group) for group in wider])
        self._make_nameable()

    @property
    def leaning(self) -> bool:
        """Could a change be beginning? Then this run's answers must not join the baseline."""
        return self.serious or self.marks.leaning or any(each.looked > 1 for each in self.state.paused.values())

    def changes(self) -> list[ConfirmedChange]:
        """What was found, less what other findings already say."""
        self.samples.carried = self._carried
        changes = [
            change_of(subject, evidence, self.samples, self.subjects, self.screening.since(subject))
            for subject, evidence in distinct(self.found, self.known, self.samples)
        ]
        self.samples.carried = {}
        return changes

    def test_cases(self, cases: Sequence[str], suspects: Collection[str] = ()) -> list[CaseTest]:
        cases = list(dict.fromkeys(cases))
        for case in set(suspects) - set(cases):
            self.screening.settle(self.subjects.case(case))
            self.dismissed += not self.found
        drifted, fallen = self._told_by_groups()
        if sum(case in fallen for case in cases) > spending.MOST_TESTED_ALONE:
            self.samples.fill({case: self.policy.samples for case in cases if case in fallen})
            cases = [case for case in cases if case not in fallen]
        tests = [
            CaseTest(
                self.samples,
                each,
                self._next_level(each),
                self.policy,
                drift=each.name not in drifted,
                alone=each.name not in fallen,
                noise=self.noise.of_case(each),
            )
            for each in map(self.subjects.case, cases)
        ]
        self._run(tests, suspects)
        self.undecided |= any(test.undecided and not test.found for test in tests)
        return tests

    def _looks_broken(self, case: str) -> bool:
        contrast = self.samples.everything([case]).get(case)
        least = {"pass_rate": spending.LOOKS_BROKEN, "score": self.policy.score_drop}
        return contrast is None or any(case_regression(contrast, each).effect >= least[each] for each in least)

    def _told_by_groups(self) -> tuple[set[str], set[str]]:
        """The cases in a large drift of a group, and those in a large fall of one that is news in this run."""
        wide = [each for each in self.known if each.finding.large and each.finding.scope != "case"]
        drifted = {
            case for each in wide if each.family == "drift" or each.is_of_mark for case in cases_of(each, self.subjects)
        }
        fallen: set[str] = set()
        for (subject, family), evidence in self.found.items():
            if evidence.size is Size.LARGE and subject.scope != "case":
                same = (each for each in wide if (each.family, each.finding.subject) == (family, subject.name))
                if family == "drift":
                    drifted.update(subject.cases)
                elif family != "floor" and all(
                    evidence.effect > each.effect + following.CLEARLY_WORSE for each in same
                ):
                    fallen.update(subject.cases)
        return drifted, fallen

    def _open_floors(self, case_set: CaseSet) -> list[Subject]:
        taken = {self.subjects.behind(each.finding, each.case_set) for each in self.known}
        taken.update(subject for subject, _ in self.found)
        return [f for f in self.subjects.floors if f not in taken and (f.scope == "case" or f.case_set == case_set)]

    def _level(self, subject: Subject) -> float:
        level = self._next_level(subject)
        self.state.alpha.count([subject.index], self.context)
        return level

    def _next_level(self, subject: Subject) -> float:
        """A case's confirmations are the runs in which it had fresh samples, for whatever reason."""
        share = self.subjects.share(subject)
        if subject.scope == "overall" and not subject.floor:
            share *= 1 - budget.FOR_MARKS
        return self.state.alpha.next_level(subject.index, self.policy, self.context) * share

    def _mark_test(self, overall: Subject, suspicion: Suspicion, beside: Sequence[ChangeTest]) -> MarkTest:
        """Its confirmations are counted apart from the others of its group."""
        level = self.state.alpha.next_level(~overall.index, self.policy, self.context)
        self.state.alpha.count([~overall.index], self.context)
        level *= self.subjects.share(overall) * budget.FOR_MARKS
        return MarkTest(self.samples, overall, level, self.policy, suspicion, beside)

    def _group_test(self, group: Subject) -> GroupTest:
        return GroupTest(
            self.samples, group, self.screening.watched(group), self._level(group), self.policy, self.noise
        )

    def _resume(self, heights: Mapping[Subject, float]) -> list[GroupTest]:
        """Paused tests take in this run's pass. Those that it makes promising again, or decides, are returned."""
        resumed = []
        for group, height in heights.items():
            paused = self.state.paused.pop(group.index, None)
            sudden = height >= spending.AFRESH_AT or group in self.noise.suspected  # which old samples would dilute
            if paused is None or sudden or len(paused.runs) > spending.LONGEST_PAUSE:
                continue
            test = GroupTest(self.samples, group, self.screening.watched(group), paused.level, self.policy, self.noise)
            if not test.cases or paused.looked >= len(test.looks):
                continue
            if test.resume(paused.looked, paused.samples(self.samples.source, test.cases)):
                test.update()
                going = bool(test.found or test.wanted())
            else:
                going = height >= GLANCE_AT
            if going or test.leaning:
                self.state.paused[group.index] = replace(
                    paused, looked=test.looked, runs=[*paused.runs, self.context.run_id]
                )
                resumed += [test] * going
        return resumed

    def _pause(self, test: GroupTest) -> None:
        paused = self.state.paused.pop(test.subject.index, None)
        if test.found and test.earlier is not None:
            self._carried |= {case: self.samples.before_confirming(case, test.earlier) for case in test.cases}
        elif test.leaning and not test.found:
            skipped = {case: 1 + start for case, start in test.starts.items() if start}
            paused = paused or PausedTest(test.level, 0, [self.context.run_id], skipped)
            self.state.paused[test.subject.index] = replace(paused, looked=test.looked)

    def _after_glances(self, heights: dict[Subject, float]) -> list[GroupTest]:
        """A mild suspicion buys one pass at a time, and most end there."""
        tests = {group: self._group_test(group) for group in heights}
        for glance in range(1, spending.GLANCES + 1):
            unsure = [group for group, height in heights.items() if GLANCE_AT <= height < CONFIRM_AT]
            for group in unsure:
                self.samples.fill({case: start + glance for case, start in tests[group].starts.items()})
            for seen in self.screening.read_fresh(self.samples.new):
                heights.update(self.noise.heights(unsure, seen))
        self.dismissed += sum(height < GLANCE_AT for height in heights.values())
        going = [test for group, test in tests.items() if heights[group] >= GLANCE_AT]
        for test in going:
            test.leads = self.noise.leads(test.subject)
        return going

    def _after_one_more(self, suspects: dict[str, bool], read: int) -> list[str]:
        """A case that is only mildly suspicious is let go if its next answer is a usual one."""
        suspects = dict.fromkeys(suspects, False) if self.noise.often_fails else suspects
        mild = [case for case, strong in suspects.items() if not strong]
        self.samples.fill(dict.fromkeys(mild, 1))
        self.screening.read_fresh(self.samples.new)
        repeating = self.screening.repeating(mild, self.screening.passes[read:])
        return [case for case, strong in suspects.items() if strong] + repeating

    def _make_nameable(self) -> None:
        """Once a group has regressed, buys what it takes to say whether its doubtful cases are part of that."""
        for subject, family in self.found:
            if subject.scope == "case" or family not in REGRESSION_SIGNALS:
                continue
            for size in self.policy.case_looks[1:6]:
                contrasts = self.samples.everything(subject.cases)
                results = {case: case_regression(contrast, family) for case, contrast in contrasts.items()}
                doubtful = [
                    case
                    for case, each in results.items()
                    if each.p_value > spending.NAMED_AT
                    and each.z > spending.DOUBTFUL_Z * math.sqrt(size)
                    and len(self.samples.new[case]) < size
                ]
                if size * len(doubtful) <= spending.MOST_FOR_NAMING or size == self.policy.case_looks[1]:
                    self.samples.fill(dict.fromkeys(doubtful, size))

    def _run(self, tests: Sequence[ChangeTest], suspects: Collection[str] | None = None) -> None:
        run_tests(tests, self.samples)
        for test in tests:
            for family, evidence in test.found.items():
                # A change of the answers as a whole speaks for the marks in them, unless it would alert later.
                gives_way = isinstance(test, MarkTest) and not test.stands_alone
                broad = self.found.get((test.subject, family)) if gives_way else None
                self.found[test.subject, family] = broad if broad and broad.size >= evidence.size else evidence
            self.serious |= bool(test.found) or test.looked > 2
            if isinstance(test, GroupTest):
                self._pause(test)
        for test in tests:
            if test.found or not test.blocked:
                if not isinstance(test, MarkTest):
                    self.screening.settle(test.subject)
                elif not test.found and (test.stands_alone or (test.subject, "drift") not in self.found):
                    self.marks.dismiss(test)
                self.dismissed += not (self.found or (suspects is not None and test.subject.name not in suspects))
