"""One run of a probe monitor. It takes the place of the suite's screen and tests; the rest of the engine is shared."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from driftd.answers import Sample
from driftd.config.cases.models import Case
from driftd.config.pins.probes import Method, Probes
from driftd.config.schedule import DAY
from driftd.detection.alpha import AlphaBudget
from driftd.detection.contract import RunContext, Source
from driftd.detection.errors import ErrorCheck
from driftd.detection.known import ConfirmedChange, KnownChange, Outcome, Review
from driftd.detection.policy import Policy
from driftd.detection.probes.choices import NearTies, OpenQuestions
from driftd.detection.probes.logprobs import FirstTokens
from driftd.detection.probes.looks import ChangeTest, FollowUp, RunSamples
from driftd.detection.probes.reference import Reading, Readings, Reference, Weight, read
from driftd.detection.samples import is_answered
from driftd.detection.sequential import run_tests
from driftd.findings import PROBES_SIGNAL, Detail, Finding, Kind, TraitChange

_SUSPICIOUS = 3.0  # log-odds
_MOST_PATIENCE = 5.0  # log-odds added after suspicions that came to nothing; a large change has far more
_PATIENCE_RUNS = 50
_URGENT = 10.0
_KEPT_OF_A_CHANGE = 20  # readings per probe, or as many as a test may draw
_MOST_DETAILS = 3
_WHOLE_MODEL = 0  # the only subject of the false-alarm budget


class _Run(Struct, array_like=True):
    at: float
    readings: dict[str, list[Reading]]


class ProbeState(Struct, kw_only=True):
    """It holds no finding, so losing it costs only time and calls."""

    alpha: AlphaBudget = msgspec.field(default_factory=AlphaBudget)
    recent: list[_Run] = []  # since the last test, oldest first
    patience: float = 0.0
    # How the probes answer under each known change, by its `since`. A further change is told from this.
    changed: dict[float, dict[str, list[Reading]]] = {}


class ProbeDetector:
    """What lasts from run to run."""

    def __init__(self, cases: Sequence[Case], probes: Probes, policy: Policy, state: bytes = b"") -> None:
        assert probes.method is not None
        self.policy, self.method, self._met = policy, probes.method, probes.answers
        self.prompts = {case.id: case.turns[0] for case in cases}
        try:
            self.state = msgspec.msgpack.decode(state, type=ProbeState)
        except msgspec.DecodeError:
            self.state = ProbeState()
        self._baseline: Reference | None = None

    def stored(self) -> bytes:
        return msgspec.msgpack.encode(self.state)

    def baseline(self, source: Source) -> Reference:
        if self._baseline is None:
            stored = source.baseline(self.prompts).items()
            old = {case: [read(s.answer, self.method) for s in samples if s.answer] for case, samples in stored}
            self._baseline = self.reference(old)
        return self._baseline

    def reference(self, old: Readings) -> Reference:
        """Where an endpoint has stopped giving log-probabilities, its words are still watched."""
        if 2 * sum(all(each.logprobs for each in readings) for readings in old.values()) > len(old):
            return FirstTokens(self.prompts, old)
        return (OpenQuestions if self.method is Method.QUESTIONS else NearTies)(self.prompts, old, self._met)


class ProbeInspection:
    """Call `screen_and_confirm`, then `review`, then `finish`."""

    undecided, unconfirmed = False, None  # a suspicion of probes is always settled within its run

    def __init__(
        self, detector: ProbeDetector, context: RunContext, source: Source, known: Sequence[KnownChange]
    ) -> None:
        self._detector, self._state, self._context, self._source = detector, detector.state, context, source
        self._now = source.now()
        self._state.alpha.advance(self._now)
        errors = [each for each in known if each.change.finding.kind is Kind.ERRORS]
        self._errors = ErrorCheck(errors, detector.prompts, context, source)
        # An open change comes first. One that waits beside it is a further change, and is how things stand now.
        self._known = sorted((each for each in known if each not in errors), key=lambda each: not each.is_open)
        self._samples = RunSamples(source, detector.method, seed=int(abs(self._now) * 1000))
        self._baseline = detector.baseline(source)
        self._latest = self._under(self._known[-1]) if self._known else self._baseline
        self._suspicion: Weight | None = None  # that the probes no longer answer as they lately did
        self._began = self._now
        self._found: list[ConfirmedChange] = []
        self.expectations = self
        self.first_pass: list[Sample] = []
        self.has_verdict = self.blocked = False
        self.dismissed = 0
        self.drift_score = 0.0

    def screen_and_confirm(self, *, brief: bool) -> None:
        if not self._pass():
            return
        self.has_verdict = True
        state, readings = self._state, self._samples.readings()
        state.recent = [*state.recent, _Run(self._now, readings)][-self._latest.windows[-1] :]
        state.patience *= 1 - 1 / _PATIENCE_RUNS
        weight, self._began = max(self._windows(self._latest), key=lambda each: each[0].log_odds)
        from_baseline = weight if self._latest is self._baseline else self._baseline.weigh(readings)
        self.drift_score = math.sqrt(2 * max(0.0, from_baseline.log_odds) / len(readings))
        urgent = self._context.on_request or weight.log_odds >= _URGENT
        self._samples.priority = "urgent" if urgent else "ordinary"
        if weight.moved and weight.log_odds >= _SUSPICIOUS + min(state.patience, _MOST_PATIENCE):
            self._suspicion = weight
            if not self._known:
                self._confirm(self._baseline, weight)

    def is_young(self, known: KnownChange) -> bool:
        """A probe's baseline never grows, since its tests allow for any kind of day."""
        return False

    def is_learned(self, known: KnownChange) -> bool:
        return self._suspicion is None

    def looks_gone(self, known: KnownChange) -> bool:
        """A small change may not show in a single run, so it must have been absent from many."""
        baseline, log_odds = self._baseline, [weight.log_odds for weight, _ in self._windows(self._baseline)]
        if known.change.finding.large:
            return min(log_odds) <= baseline.gone_at
        return len(self._state.recent) == baseline.windows[-1] and log_odds[-1] <= baseline.gone_at

    def looks_present(self, known: KnownChange) -> bool:
        return self._baseline.weigh(self._samples.readings()).log_odds >= _SUSPICIOUS

    def review(self, due: Sequence[KnownChange]) -> Review:
        """Measure again the known changes that are `due`, and say what is new. Errors are measured in every run."""
        review = Review(self._found, {})
        if self.has_verdict and any(each in self._known for each in due):
            self._follow_up(review)
        self._errors.add_to(review, self._samples.drawn["new"])
        return review

    def finish(self, known: Sequence[KnownChange]) -> list[Sample]:
        if self.has_verdict:
            live = {each.change.finding.since for each in known}
            self._state.changed = {since: each for since, each in self._state.changed.items() if since in live}
            kept = self._state.changed.get(_since(self._known[-1])) if self._known else None
            if kept is not None and self._suspicion is None:
                for case, readings in self._samples.readings().items():
                    kept[case] = [*kept.get(case, ()), *readings][: max(_KEPT_OF_A_CHANGE, self._latest.looks[-1])]
        return []

    def _pass(self) -> bool:
        """Ask each probe, and again where that is worth it. True if most were answered."""
        source, prompts, answered = self._source, self._detector.prompts, self._samples.answered["new"]
        self.first_pass = source.draw(dict.fromkeys(prompts, 1), "pass")
        retried = self._errors.check(self.first_pass, prompts, first=True)
        if not self._errors.mostly_answered:
            return False
        for sample in filter(is_answered, (*self.first_pass, *retried)):
            answered[sample.case_id].append(sample)
        if not source.is_short():
            samples = self._samples
            while again := [case for case in self._latest.ask_again(samples.readings()) if not samples.given_up(case)]:
                samples.fill({case: len(answered[case]) + 1 for case in again})
        return True

    def _windows(self, reference: Reference) -> list[tuple[Weight, float]]:
        """The latest runs weighed together, for several numbers of runs, each with the time of its first."""
        recent = self._state.recent
        spans = [recent[-size:] for size in sorted({min(size, len(recent)) for size in reference.windows})]
        return [(reference.weigh(_joined(run.readings for run in span)), min(span[0].at, self._now)) for span in spans]

    def _under(self, known: KnownChange) -> Reference:
        readings = self._state.changed.get(_since(known))
        return self._detector.reference(readings) if readings else self._baseline

    def _confirm(self, reference: Reference, suspicion: Weight, *, only_large: bool = False) -> bool:
        state = self._state
        level = state.alpha.next_level(_WHOLE_MODEL, self._detector.policy, self._context)
        state.alpha.count([_WHOLE_MODEL], self._context)
        test = ChangeTest(self._samples, reference, suspicion, level)
        run_tests([test], self._samples)
        if test.blocked and not test.confirmed:
            self.blocked = True
            return False
        state.recent = []
        if not test.confirmed:
            state.patience += 1
            self.dismissed += not self._known
        if test.confirmed and (test.weight.large or not only_large):
            self._found.append(self._change(test, reference))
        return bool(self._found)

    def _follow_up(self, review: Review) -> None:
        known, samples, state = self._known, self._samples, self._state
        latest = known[-1]
        if latest.change.finding.large and not latest.is_open:
            samples.priority = "urgent"
        present = self._measure(self._baseline, latest)
        if present is None:
            return
        review.outcomes.update(dict.fromkeys(known, Outcome(present)))
        earlier = self._under(known[0]) if len(known) > 1 else self._baseline
        if present and earlier is not self._baseline:
            further = self._measure(earlier, latest)
            if further is None:
                del review.outcomes[latest]
                return
            review.outcomes[latest] = Outcome(further)
        state.recent = []
        if not review.outcomes[latest].present:
            state.changed.pop(_since(latest), None)
        elif self._latest is self._baseline:  # it has come back, or the state was lost
            state.changed[_since(latest)] = samples.readings()
        elif self._suspicion and latest.is_open:
            self._confirm(self._latest, self._suspicion)
        elif self._suspicion:
            # It still waits, so it is news only if it would now alert sooner.
            now = earlier.weigh(samples.readings())
            if latest.change.finding.large or not (now.large and self._confirm(earlier, now, only_large=True)):
                state.changed[_since(latest)] = samples.readings()

    def _measure(self, reference: Reference, known: KnownChange) -> bool | None:
        finding = known.change.finding
        cases = tuple(dict.fromkeys([*finding.cases, *reference.weigh(self._samples.readings()).moved]))
        test = FollowUp(self._samples, reference, Weight(0.0, cases, scattered=not finding.large))
        run_tests([test], self._samples)
        self.blocked |= test.blocked
        return test.present

    def _change(self, test: ChangeTest, reference: Reference) -> ConfirmedChange:
        readings, moved = self._samples.readings(), test.weight.moved
        since = self._began
        while since in self._state.changed:  # it tells two known changes apart
            since = math.nextafter(since, since + DAY)
        self._state.changed[since] = readings
        finding = Finding(
            kind=Kind.DRIFT,
            signal=PROBES_SIGNAL,
            scope="overall",
            cases=moved,
            compared=len(readings),
            p_value=test.p_value,
            large=test.weight.large,
            since=since,
            details=(*reference.details(readings, moved)[:_MOST_DETAILS], *self._billing(moved[0])),
        )
        return ConfirmedChange(finding, PROBES_SIGNAL, len(moved) / len(readings))

    def _billing(self, case: str) -> list[Detail]:
        """More prompt tokens for the same word point to a hidden prompt."""
        sides = self._source.baseline([case]).get(case, ()), self._samples.answered["new"][case]
        old, new = (Counter(each.answer.usage.prompt for each in side if each.answer) for side in sides)
        if len(old) == len(new) == 1 and old.keys() != new.keys() and None not in (*old, *new):
            return [TraitChange("prompt_tokens", str(*old), str(*new), 0.0, 1.0)]
        return []


def _since(known: KnownChange) -> float:
    return known.change.finding.since or 0.0


def _joined(runs: Iterable[Readings]) -> Readings:
    joined: dict[str, list[Reading]] = {}
    for readings in runs:
        for case, each in readings.items():
            joined.setdefault(case, []).extend(each)
    return joined
