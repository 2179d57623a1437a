"""Setting a run's confirmed changes beside those already known: what is new, what is worse, and what is gone."""

from collections.abc import Sequence

from msgspec.structs import replace

from driftd.detection import judge
from driftd.detection.changes import cases_of, change_of, judge_change
from driftd.detection.confirmer import Confirmer
from driftd.detection.contrast import REGRESSION_SIGNALS
from driftd.detection.evidence import Evidence, Size, case_regression
from driftd.detection.expectations import Expectations
from driftd.detection.follow_up import FollowUp, clearest_drift, is_plain, measure
from driftd.detection.known import DRIFT_UNITS, ConfirmedChange, KnownChange, Outcome, Review
from driftd.detection.sequential import run_tests
from driftd.detection.subjects import Subject
from driftd.detection.tuning import following
from driftd.detection.worsening import SinceKnown
from driftd.findings import Kind


class Reviewer:
    def __init__(self, confirmer: Confirmer, expectations: Expectations, known: Sequence[KnownChange]) -> None:
        self._confirmer, self._expectations, self._known = confirmer, expectations, known
        self._screening, self._samples = confirmer.screening, confirmer.samples
        self._subjects, self._policy = confirmer.subjects, confirmer.policy
        self._found: list[ConfirmedChange] = []
        self._outcomes: dict[KnownChange, Outcome] = {}

    def review(self, due: Sequence[KnownChange]) -> Review:
        confirmed = [replace(each, brief=self._confirmer.stopped_early) for each in self._confirmer.changes()]
        if due:
            needed = {case for each in self._known for case in self._cases(each.change)}
            self._screening.profiles.update(self._samples.source.profiles(needed - self._screening.asked))
            if any(each.change.finding.large and not each.is_open for each in due):
                self._samples.priority = "urgent"
        falls = [each for each in confirmed if each.finding.kind is Kind.REGRESSION and self._is_news(each)]
        self._found = self._consult_judge(falls, due)
        self._follow_up(due)
        ended = any(each.is_open and not outcome.present for each, outcome in self._outcomes.items())
        if ended and not any(map(_is_judge, self._standing())):
            # What was undone for one finding was probably undone for the others.
            self._follow_up([each for each in self._known if each not in self._outcomes])
        drifts = [each for each in confirmed if each.finding.kind is Kind.DRIFT]
        self._found += [each for each in drifts or self._changed_again() if self._is_news(each)]
        for each in self._outcomes:
            self._expectations.measured(each.change)
        return Review(self._found, self._outcomes)

    def _cases(self, change: ConfirmedChange) -> Sequence[str]:
        return cases_of(change, self._subjects)

    def _standing(self) -> list[KnownChange]:
        return [each for each in self._known if each not in self._outcomes or self._outcomes[each].present]

    def _open_as(self, change: ConfirmedChange) -> KnownChange | None:
        return next((each for each in self._known if each.is_open and each.change.key == change.key), None)

    def _is_news(self, change: ConfirmedChange) -> bool:
        """Unless known changes that alert as soon already say all of it."""
        if change.family == "drift" and self._is_down_to_marks(change):
            self._expectations.relearn(change)
            return False
        peers = [
            each
            for each in self._standing()
            if each.change.family == change.family
            and (each.is_open or each.change.finding.large >= change.finding.large)
            and (change.brief or not each.change.brief)
            and not set(self._cases(each.change)).isdisjoint(self._cases(change))
        ]
        if change.family == "floor" or change.finding.scope != "case":
            peers = [each for each in peers if each.change.finding.scope != "case" or each.change.key == change.key]
        covered = {case for each in peers for case in self._cases(each.change)}
        if not covered.issuperset(self._cases(change)) or self._is_worse(change, peers):
            return True
        self._expectations.relearn(change)
        return False

    def _is_worse(self, change: ConfirmedChange, peers: Sequence[KnownChange]) -> bool:
        finding = change.finding
        same = [each.change for each in peers if each.change.key == change.key]
        subject = self._subjects.behind(finding, change.case_set)
        if change.family == "floor" or subject is None:
            return not same
        if finding.kind is Kind.DRIFT:
            grown = bool(same) and all(_drifted_further(change, each) for each in same)
            return finding.large and self._has_drifted_since(peers, subject, grown=grown)
        if finding.scope == "case" and not same:
            return not any(finding.subject in each.change.finding.regressed for each in peers)
        least_fall = -(finding.interval or (0.0, 0.0))[1]
        known_fall = max(each.effect for each in same or [each.change for each in peers])
        further = least_fall > known_fall + following.CLEARLY_WORSE / 2
        return further and self._since(peers, subject).may_have_moved(change.statistic)

    def _is_down_to_marks(self, change: ConfirmedChange) -> bool:
        """A new phrase also makes answers longer and stranger, which is no second change."""
        marks = [each for each in self._standing() if each.change.is_of_mark and each.is_open]
        subject = self._subjects.behind(change.finding, change.case_set)
        if not marks or subject is None or subject.scope == "case":
            return False
        since = self._since(marks, subject)
        return not (since.may_have_moved(change.statistic, following.PLAIN_LEVEL) or since.may_have_drifted())

    def _since(self, known: Sequence[KnownChange], subject: Subject) -> SinceKnown:
        return SinceKnown(self._samples, known, subject, self._policy)

    def _has_drifted_since(self, known: Sequence[KnownChange], subject: Subject, *, grown: bool) -> bool:
        since = self._since(known, subject)
        return since.may_have_drifted() if grown else since.is_unlike()

    def _changed_again(self) -> list[ConfirmedChange]:
        """Drift in a group whose known change hides it from the tests against the baseline."""
        standing = self._standing()
        changes = (each.change for each in standing if each.is_open and not _is_judge(each))
        for subject in dict.fromkeys(self._subjects.behind(each.finding, each.case_set) for each in changes):
            if subject is None or subject.scope != "overall" or subject.floor:
                continue
            if self._since(standing, subject).is_unlike():
                contrasts = self._samples.everything(subject.panel)
                if is_plain(evidence := clearest_drift(subject, contrasts, self._samples.noise, self._policy)):
                    return [self._change(subject, evidence, None)]
        return []

    def _change(self, subject: Subject, evidence: Evidence, since: float | None) -> ConfirmedChange:
        return change_of(subject, evidence, self._samples, self._subjects, since or self._screening.now)

    def _follow_up(self, known: Sequence[KnownChange]) -> None:
        tests = []
        for each in known:
            subject = self._subjects.behind(each.change.finding, each.change.case_set)
            if _is_judge(each):
                continue
            if subject is None:
                self._outcomes[each] = Outcome(present=False)
            elif cases := self._screening.watched(subject):
                over = None if each.is_open else self._open_as(each.change)
                tests.append(FollowUp(self._samples, each, subject, cases, self._policy, over))
        run_tests(tests, self._samples)
        for test in tests:
            if not test.blocked:
                self._outcomes[test.known] = self._of_open(test) if test.known.is_open else self._of_waiting(test)

    def _of_waiting(self, test: FollowUp) -> Outcome:
        over = self._open_as(test.change)
        if over and test.change.finding.kind is Kind.DRIFT:
            grown = not test.gone and _drifted_further(test.change, over.change)
            return Outcome(self._has_drifted_since([over], test.subject, grown=grown))
        still = self._still_broken(test) if test.gone and not over else ()
        return Outcome(True, self._restated(test, still)) if still else Outcome(not test.gone)

    def _of_open(self, test: FollowUp) -> Outcome:
        """An open change is restated only when it has clearly changed, and it lasts while a named case is broken."""
        change, evidence = test.change, test.evidence
        if change.finding.kind is Kind.DRIFT:
            if test.gone or (evidence.signal == change.statistic and not change.in_old_units):
                return Outcome(not test.gone)
            return Outcome(True, replace(change, statistic=evidence.signal, effect=evidence.effect, units=DRIFT_UNITS))
        still = self._still_broken(test)
        if test.gone and not still:
            return Outcome(present=False)
        further = evidence.effect - following.RESTATE_Z * evidence.error > change.effect + following.CLEARLY_WORSE
        if further and (test.subject.floor or self._since([test.known], test.subject).may_have_moved(evidence.signal)):
            worse = self._change(test.subject, evidence, None)
            waiting = (each.change for each in self._known if not each.is_open)
            if all(each.key != worse.key for each in (*self._found, *waiting)):
                self._found.append(worse)
            return Outcome(present=True)
        healed = change.family != "floor" and test.subject.scope != "case" and still != change.finding.regressed
        if healed or evidence.effect + following.RESTATE_Z * evidence.error < following.EASED * change.effect:
            return Outcome(True, self._restated(test, still if test.subject.scope != "case" else test.subject.cases))
        return Outcome(present=True)

    def _still_broken(self, test: FollowUp) -> tuple[str, ...]:
        """Those of a group's named cases that its fresh samples do not show to be back."""
        finding = test.change.finding
        if finding.scope == "case" or test.change.statistic not in REGRESSION_SIGNALS:
            return ()
        contrasts = self._samples.everything(finding.regressed)
        least = following.STILL_BROKEN[test.gone]
        least *= 1 if finding.signal == "pass_rate" else self._policy.score_drop
        found = {case: case_regression(each, finding.signal) for case, each in contrasts.items()}
        # A small fall that is gone next day was a bad day's, and one more failure of a case says nothing.
        level = following.STANDING_LEVEL if test.gone and not (test.known.is_open or finding.large) else 1.0
        falls = {case: each.effect * (each.p_value <= level) for case, each in found.items()}
        return tuple(case for case in finding.regressed if falls.get(case, 0.0 if test.gone else 1.0) >= least)

    def _restated(self, test: FollowUp, regressed: tuple[str, ...]) -> ConfirmedChange:
        old = test.change.finding
        new = self._change(test.subject, test.evidence, old.since)
        regressed = new.finding.regressed if test.subject.floor else regressed
        cases = tuple(dict.fromkeys([*regressed, *new.finding.cases]))
        return replace(new, finding=replace(new.finding, regressed=regressed, cases=cases, large=old.large))

    def _consult_judge(self, found: list[ConfirmedChange], due: Sequence[KnownChange]) -> list[ConfirmedChange]:
        """What is left of `found` against the baseline as today's judge grades it, and any change of the judge."""
        known = list(filter(_is_judge, self._known))
        doubted = [change for change in found if self._rests_on_judge(change)]
        if not (doubted or (known and any(each.change.finding.kind is not Kind.DRIFT for each in due))):
            return found
        cases = dict.fromkeys(case for each in (*doubted, *(k.change for k in known)) for case in self._cases(each))
        others = [change for change in found if change not in doubted]
        if (regrading := judge.regrade(self._samples, cases)) is None:
            self._samples.blocked = True
            return others
        for each in known:
            drop = regrading.drop(self._cases(each.change), each.change.statistic)
            self._outcomes[each] = Outcome(drop >= (following.NEAR if each.is_open else 0.5) * each.change.effect)
        moved = [each.change for each in known if self._outcomes[each].present]
        blamed = {case for change in moved for case in self._cases(change)}
        for change in doubted:
            signal = "score" if change.statistic == "score" else "pass_rate"
            further = [case for case in self._cases(change) if case not in blamed]
            explains = regrading.drop(further, signal) >= following.JUDGE_EXPLAINS * change.effect
            if explains and regrading.p_value(further, signal) <= following.JUDGE_LEVEL:
                moved.append(judge_change(regrading, signal, self._subjects, change.finding.since))
                others.append(moved[-1])
                break
        if not moved:
            return found
        self._samples.replace_baseline(regrading.baseline)
        return others + [rest for change in doubted if (rest := self._beyond_the_judge(change)) and self._is_news(rest)]

    def _beyond_the_judge(self, change: ConfirmedChange) -> ConfirmedChange | None:
        """The part of a regression that remains when both sides are graded by today's judge."""
        subject = self._subjects.behind(change.finding, change.case_set)
        self._expectations.relearn(change)
        if subject is None or subject.floor:
            return None
        evidence = measure(
            subject, change.statistic, self._samples.everything(subject.panel), self._samples.noise, self._policy
        )
        if evidence.p_value > following.BEYOND_JUDGE_LEVEL or evidence.size is Size.WOBBLE:
            return None
        return self._change(subject, evidence, change.finding.since)

    def _rests_on_judge(self, change: ConfirmedChange) -> bool:
        samples = [sample for case in self._cases(change) for sample in self._samples.new[case]]
        return judge.rests_on_judge(samples, change.statistic)


def _is_judge(known: KnownChange) -> bool:
    return known.change.finding.kind is Kind.JUDGE


def _drifted_further(new: ConfirmedChange, old: ConfirmedChange) -> bool:
    return (new.statistic, new.units) == (
        old.statistic,
        old.units,
    ) and new.effect > following.FAR_MORE_DRIFT * old.effect
