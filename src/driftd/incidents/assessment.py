"""One run, from its first pass to its verdict: the detector measures, and the tracker moves the findings."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from driftd.answers import Fault, Sample
from driftd.detection.contract import RunContext, Source
from driftd.detection.detector import Detector, Inspection
from driftd.detection.errors import review_blocking
from driftd.detection.known import ERRING_CASES
from driftd.detection.policy import Policy
from driftd.detection.probes.detector import ProbeDetector, ProbeInspection
from driftd.findings import Finding, Kind, Status, is_downgrade, status_of
from driftd.incidents.states import ALERTING, State, TrackedFinding
from driftd.incidents.tracker import FindingTracker


class IncidentChange(Struct, frozen=True):
    """`escalated`: drift became regression. `worsened`: another finding opened. `eased`: part recovered."""

    action: Literal["opened", "escalated", "worsened", "eased", "recovered"]
    kind: Kind  # after the change
    findings: tuple[Finding, ...]  # all that is now open, and before the others those that opened just now
    downgraded: bool = False  # its last critical finding has ended


class Assessment(Struct, frozen=True, kw_only=True):
    status: Status
    has_verdict: bool  # on the model. Cases that keep erring make a run inconclusive, though the rest were judged
    first_pass: Sequence[Sample]  # one per case of the set: the run's first draw
    tracked: Sequence[TrackedFinding]  # all of the monitor's, as they are now
    changes: tuple[IncidentChange, ...]
    findings: tuple[Finding, ...]  # those behind the status; for `suspected`, those that wait
    drift_score: float  # finite; near 0 when nothing changed
    dismissed: int  # suspicions that fresh samples showed to be flukes
    joins_baseline: Sequence[Sample]  # quiet samples that complete a young baseline

    @property
    def reported(self) -> tuple[Finding, ...]:
        """A run with no verdict says nothing of the model, not even what earlier runs found."""
        return tuple(each for each in self.findings if self.has_verdict or each.kind is Kind.ERRORS)

    @property
    def regressed(self) -> frozenset[str]:
        shown = self.reported if self.status is not Status.SUSPECTED else ()
        return frozenset(case for finding in shown for case in finding.regressed)

    @property
    def recheck(self) -> TrackedFinding | None:
        """The finding that needs a run soonest."""
        waiting = (each for each in self.tracked if each.recheck_at is not None)
        return min(waiting, key=lambda each: each.recheck_at or 0.0, default=None)


def assess(
    detector: Detector | ProbeDetector, stored: Sequence[TrackedFinding], context: RunContext, source: Source
) -> Assessment:
    tracker = FindingTracker(stored, detector.policy, context, source.now())
    known = {each.known: each for each in tracker.measurable()}
    inspection = (
        ProbeInspection(detector, context, source, list(known))
        if isinstance(detector, ProbeDetector)
        else Inspection(detector, context, source, list(known))
    )
    inspection.screen_and_confirm(brief=context.trigger == "schedule" and (tracker.has_blips() or source.is_short()))

    due, young, expected = [], set(), inspection.expectations
    for each, tracked in known.items() if inspection.has_verdict else ():
        if not tracked.finding.is_of_answers:
            continue
        gone = expected.looks_gone(each)
        if tracked.state is State.WAITING and not tracked.finding.large and inspection.is_young(each):
            young.add(each)  # only large changes alert while the baseline holds a single day
        wanted = tracker.take_hint(tracked, gone=gone, present=expected.looks_present(each))
        if (wanted and (gone or each not in young)) or not (expected.is_learned(each) or each.change.brief):
            due.append(each)
    review = inspection.review(due)

    tracker.now = source.now()
    replaced = {change.key for change in review.found}
    for each, outcome in review.outcomes.items():
        if each.is_open or each.change.key not in replaced:
            tracker.observe(known[each], outcome, may_open=each not in young)
    tracker.add(review.found)
    tracker.finish(has_verdict=inspection.has_verdict)
    joining = inspection.finish([each.known for each in tracker.measurable()])

    status, has_verdict, shown = _verdict(tracker, inspection, context)
    return Assessment(
        status=status,
        has_verdict=has_verdict,
        first_pass=inspection.first_pass,
        tracked=tracker.findings,
        changes=incident_changes(stored, tracker),
        findings=_findings(shown)
        or ((inspection.unconfirmed,) if status is Status.SUSPECTED and inspection.unconfirmed else ()),
        drift_score=inspection.drift_score,
        dismissed=inspection.dismissed + sum(each.finding.is_of_answers for each in tracker.dismissed),
        joins_baseline=joining,
    )


def assess_failed_baseline(
    stored: Sequence[TrackedFinding], faults: Sequence[Fault], policy: Policy, run_id: str, now: float
) -> tuple[list[TrackedFinding], tuple[IncidentChange, ...]]:
    """A monitor that cannot record its first baseline watches nothing, and people must hear of that too."""
    tracker = FindingTracker(stored, policy, RunContext(run_id, "full", "schedule"), now)
    known = {each.known: each for each in tracker.measurable()}
    review = review_blocking(list(known), faults, now, outage=True, answered=False)
    for each, outcome in review.outcomes.items():
        tracker.observe(known[each], outcome)
    tracker.add(review.found)
    return tracker.findings, incident_changes(stored, tracker)


def incident_changes(stored: Sequence[TrackedFinding], tracker: FindingTracker) -> tuple[IncidentChange, ...]:
    made = []
    for subject in dict.fromkeys(each.finding.kind.subject for each in (*tracker.opened, *tracker.eased)):
        before, after, opened = (
            _findings(each for each in group if each.state in ALERTING and each.finding.kind.subject == subject)
            for group in (stored, tracker.findings, tracker.opened)
        )
        findings = (*opened, *(each for each in after if each not in opened))
        if not after:
            made.append(IncidentChange("recovered", before[0].kind, ()))
        elif not before:
            made.append(IncidentChange("opened", after[0].kind, findings))
        elif (before[0].kind, after[0].kind) == (Kind.DRIFT, Kind.REGRESSION):
            made.append(IncidentChange("escalated", after[0].kind, findings))
        else:
            downgraded = is_downgrade(before, after)
            made.append(IncidentChange("worsened" if opened else "eased", after[0].kind, findings, downgraded))
    return tuple(made)


def _verdict(
    tracker: FindingTracker, inspection: Inspection | ProbeInspection, context: RunContext
) -> tuple[Status, bool, list[TrackedFinding]]:
    """The status, whether the model was judged, and the findings to show."""
    waiting = tracker.among(State.WAITING)
    # Whoever asked for the run is told of a large change at once. Its incident still waits.
    early = [each for each in waiting if each.finding.large and context.on_request]
    told = {each.change.key for each in early}
    shown = [each for each in tracker.among(*ALERTING) if each.change.key not in told] + early
    # An outage speaks through the errors of each run that it spoils, and says nothing of one that it did not.
    shown = [
        each
        for each in shown
        if each.finding.kind is not Kind.ERRORS
        or (each.state is not State.RECOVERING and each.finding.signal == ERRING_CASES)
    ]
    waiting = [each for each in waiting if each.finding.kind is not Kind.ERRORS or each.finding.signal == ERRING_CASES]
    of_model = any(each.finding.kind is not Kind.ERRORS for each in (*shown, *waiting))
    if not inspection.has_verdict or (inspection.blocked and not of_model):
        return Status.INCONCLUSIVE, False, shown or waiting
    if shown:
        return status_of(each.finding.kind for each in shown), True, shown
    return Status.SUSPECTED if waiting or inspection.undecided or inspection.unconfirmed else Status.OK, True, waiting


def _findings(tracked: Iterable[TrackedFinding]) -> tuple[Finding, ...]:
    return tuple(sorted((each.finding for each in tracked), key=lambda finding: finding.rank))
