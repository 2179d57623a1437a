"""One monitor's gate: sample the arms, judge each candidate, and store each as a run. The monitor is left alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace
from sqlalchemy import Connection

from driftd.answers import FaultKind, Sample, by_case
from driftd.config.models import Config, MonitorConfig
from driftd.config.pins.diff import changes_between
from driftd.config.pins.pin import Pin
from driftd.detection.allowance import set_size
from driftd.detection.candidates import compare_candidates, first_look
from driftd.detection.paired_test import Verdict, compare_arms
from driftd.detection.policy import Policy
from driftd.detection.samples import Pairs
from driftd.detection.tuning.gate import BROKEN_BY, SAMPLES_TO_CHOOSE
from driftd.findings import Kind, Status
from driftd.results import RunResult
from driftd.runs import summaries
from driftd.runs.calls.meter import Meter
from driftd.runs.gate import figures, history
from driftd.runs.gate.arms import Arms
from driftd.runs.gate.details import GateDetails, TradeOff, as_details
from driftd.runs.gate.plan import Candidate, Plan
from driftd.runs.gate.request import Caller
from driftd.runs.runtime import Runtime
from driftd.store import incidents, runs
from driftd.text import excerpt, named, printable

_SPENT = (FaultKind.BUDGET, FaultKind.QUOTA)
_MOVED = 0.5  # a case is lost or gained if its pass ratio moves by more
_STORED = "The comparison is with the stored baseline, whose answers, latency and cost date from its recording."


@dataclass(frozen=True)
class _Comparison:
    """What was drawn for one candidate, and what it showed."""

    run_id: str
    candidate: Candidate
    pairs: Pairs
    verdict: Verdict
    of_new_cases: list[Sample]
    meter: Meter

    @property
    def asked(self) -> list[str]:
        drawn = {sample.case_id for sample in self.pairs.drawn["new"]}
        return [case for case in self.pairs.cases if case in drawn]

    @property
    def only_erred(self) -> list[str]:
        return [
            case for case in self.asked if self.pairs.answered["old"][case] and not self.pairs.answered["new"][case]
        ]


@dataclass(frozen=True)
class _Gate:
    """What its candidates share."""

    plan: Plan
    settings: MonitorConfig
    trigger: str
    started_at: float
    run_ids: tuple[str, ...]
    why_stored: str  # empty where the old arm was sampled
    has_incident: bool


def run_gate(runtime: Runtime, config: Config, plan: Plan, caller: Caller) -> list[RunResult]:
    """One result for each candidate. With a pinned basis, the caller holds `runtime.exclusive(plan.monitor)`."""
    name, basis, request = plan.monitor, plan.basis, plan.request
    settings, started_at, cases = config.monitor(name), runtime.now(), basis.pin.cases
    if request.samples:
        settings = settings.model_copy(update={"gate": settings.gate.model_copy(update={"samples": request.samples})})
    run_ids = (caller.run_id or runs.new_id(started_at), *(runs.new_id(started_at) for _ in plan.candidates[1:]))
    with runtime.database.write() as tx:
        stored = {"pin_id": basis.pin_id, "baseline_id": basis.baseline_id}
        for run_id in run_ids:
            runs.start(tx, run_id, name, started_at, kind="gate", case_set="full", trigger=caller.trigger, **stored)
        standing = {each.kind for each in incidents.still_open(tx, name)}

    with Arms(runtime, config, plan, caller.progress) as arms:
        why_stored = _why_stored(plan, arms, Kind.REGRESSION in standing)
        pairs = arms.pairs(stored=bool(why_stored))
        for own in pairs:
            own.ignore = settings.ignore
        if request.is_choice:
            verdicts = compare_candidates(
                cases, settings, pairs, partial(arms.buy_ahead, pairs), request.samples or SAMPLES_TO_CHOOSE
            )
        else:
            verdicts = [compare_arms(cases, settings, pairs[0])]
        comparisons = []
        for index, (candidate, verdict) in enumerate(zip(plan.candidates, verdicts, strict=True)):
            out = verdict.status == Status.INCONCLUSIVE or (request.is_choice and verdict.status == Status.REGRESSION)
            added = [] if out else arms.sample_new_cases(index, settings.gate.samples)
            comparisons.append(_Comparison(run_ids[index], candidate, pairs[index], verdict, added, arms.meters[index]))

    gate = _Gate(plan, settings, caller.trigger, started_at, run_ids, why_stored, bool(standing - {Kind.ERRORS}))
    results = [_result(gate, each, runtime.now()) for each in comparisons]

    def store(tx: Connection) -> None:
        arms.meters[0].store(tx)
        for each, result in zip(comparisons, results, strict=True):
            shown = (sample for case in each.asked for sample in each.pairs.answered["old"][case])
            runs.add_samples(tx, result.id, "pin", shown if why_stored else each.pairs.drawn["old"])
            runs.add_samples(tx, result.id, "candidate", [*each.pairs.drawn["new"], *each.of_new_cases])
            runs.finish(tx, result, evidence=result.details["trade_off"] is not None)
            history.record(tx, result)

    runtime.finish(name, run_ids[0], store)
    return results


def _why_stored(plan: Plan, arms: Arms, has_regressed: bool) -> str:
    """Why the old arm is the stored baseline, if it is. Finding out may take the first answers of every arm."""
    pin, request = plan.basis.pin, plan.request
    if request.against == "baseline":
        return _STORED
    if request.against is None and request.is_choice and has_regressed:
        return f"The pin has regressed, so matching it as it answers today would prove nothing. {_STORED}"
    arms.begin(first_look(pin.cases) if request.is_choice else {case.id: 1 for case in pin.cases})
    if request.against is None and plan.basis.baseline_id is not None and (fault := arms.why_old_is_gone()):
        model = f", {excerpt(pin.target.model, 80)}," if pin.target.model else ""
        error = "" if fault.kind == FaultKind.MODEL_NOT_FOUND else f" or refuses every call ({excerpt(fault.message)})"
        return f"The pin's model{model} is gone{error}. {_STORED}"
    return ""


def _result(gate: _Gate, comparison: _Comparison, now: float) -> RunResult:
    pin, pairs, verdict = gate.plan.basis.pin, comparison.pairs, comparison.verdict
    starved = any(each.fault and each.fault.kind in _SPENT for each in pairs.drawn["new"])
    doubted = comparison.only_erred or starved or gate.plan.basis.doubts
    status = Status.SUSPECTED if doubted and verdict.status == Status.OK else verdict.status
    if gate.why_stored and _lacks_stored_answers(comparison):
        status = Status.INCONCLUSIVE
    details = _details(gate, comparison, status)
    drawn = by_case([*pairs.drawn["new"], *comparison.of_new_cases])
    first_pass = [samples[0] for samples in drawn.values()]
    later = [sample for samples in drawn.values() for sample in samples[1:]]
    case_ids = dict.fromkeys(case.id for case in (*pin.cases, *comparison.candidate.pin.cases))
    return RunResult(
        id=comparison.run_id,
        monitor=gate.plan.monitor,
        kind="gate",
        trigger=gate.trigger,
        status=status,
        started_at=gate.started_at,
        finished_at=now,
        rates=figures.arm_rates({case.id: case for case in pin.cases}, pairs, "new"),
        findings=verdict.findings,
        dismissed=verdict.dismissed,
        faults=summaries.fault_counts([*pairs.drawn["old"], *first_pass, *later]),
        served_models=tuple(sorted({each.answer.model for each in first_pass if each.answer and each.answer.model})),
        pin=pin.digest(),
        notes=tuple(_notes(gate, comparison, details)),
        details=as_details(details),
        **summaries.totals(summaries.case_results(case_ids, first_pass, later, verdict.regressed), comparison.meter),
    )


def _lacks_stored_answers(comparison: _Comparison) -> bool:
    """Against so few, even a case that broke outright may stay a doubt, which must not pass."""
    doubted = (case for finding in comparison.verdict.findings for case in finding.cases)
    stored = comparison.pairs.answered["old"]
    return comparison.verdict.status == Status.SUSPECTED and any(len(stored[case]) < BROKEN_BY for case in doubted)


def _details(gate: _Gate, comparison: _Comparison, status: Status) -> GateDetails:
    basis, request = gate.plan.basis, gate.plan.request
    candidate, pairs, verdict = comparison.candidate, comparison.pairs, comparison.verdict
    cases, failed = {case.id: case for case in basis.pin.cases}, status == Status.REGRESSION
    fallen_tags = {finding.subject for finding in verdict.findings if finding.scope == "tag" and failed}
    rows = figures.case_rows(pairs, verdict.regressed, comparison.of_new_cases)
    monthly = request.answers_per_month or _scheduled_answers(gate.plan.monitor, gate.settings, candidate.pin)
    changes = changes_between(basis.pin, candidate.pin)
    if candidate.preview or basis.connection:
        changes = replace(changes, inputs=("deployment" if candidate.preview else "connection", *changes.inputs))
    reason = printable((request.trade_off or "").strip())
    with_texts = request.prompt is not None or request.knowledge is not None
    return GateDetails(
        base=basis.label,
        candidate_digest=candidate.pin.digest(),
        setup_digest=candidate.pin.setup_digest(),
        false_alarm_rate=gate.settings.gate.false_alarm_rate,
        label=candidate.overrides.label,
        model=candidate.pin.target.model,
        provider=candidate.pin.target.provider,
        pin_model=basis.pin.target.model,
        preview=candidate.preview.url if candidate.preview else None,
        against="baseline" if gate.why_stored else "pin",
        together=gate.run_ids if request.is_choice else (),
        request=None if with_texts else replace(request, trade_off=None, author="", replacing=None),
        answers_per_month=monthly,
        overall=figures.overall_row(pairs),
        lost=tuple(row.name for row in rows if row.regressed or row.change < -_MOVED),
        gained=tuple(row.name for row in rows if row.change > _MOVED),
        changes=changes,
        pin=figures.arm_figures(cases, pairs, "old", monthly),
        candidate=figures.arm_figures(cases, pairs, "new", monthly),
        tags=tuple(figures.tag_rows(basis.pin.cases, pairs, fallen_tags, verdict.regressed)),
        cases=tuple(rows),
        differences=tuple(figures.answer_differences(pairs)),
        trade_off=TradeOff(printable(request.author), reason) if reason and failed else None,
    )


def _scheduled_answers(name: str, settings: MonitorConfig, pin: Pin) -> int | None:
    yearly = Policy.of(name, settings).runs_per_year
    return round(sum(count * set_size(pin.cases, case_set) for case_set, count in yearly.items()) / 12) or None


def _notes(gate: _Gate, comparison: _Comparison, details: GateDetails) -> Iterator[str]:
    changes, pairs, preview = details.changes, comparison.pairs, comparison.candidate.preview
    asked, only_erred = comparison.asked, comparison.only_erred
    if gate.why_stored:
        yield gate.why_stored
        if _lacks_stored_answers(comparison):
            yield "The baseline has too few answers to settle what looks worse."
    if preview and preview.note:
        yield preview.note
    if not changes.inputs:
        yield "The candidate is the same as the pin."
    yield from gate.plan.basis.doubts
    yield from changes.sentences()
    if changes.edited or changes.removed:
        yield "Both arms were judged by the pinned cases, checks and judge, so edits and removals played no part."
    if changes.added:
        yield "New cases are reported, but cannot fail the gate."
    if len(asked) < len(pairs.cases):
        yield f"It was dropped after {len(asked):,} of {len(pairs.cases):,} cases, and its figures are of those."
    yield from _listed("Errors kept suspects from being rerun", comparison.verdict.unsettled)
    untested = [case for case in asked if not pairs.count(case) and case not in only_erred]
    yield from _listed("Not compared, for want of answers", untested)
    if any(pairs.answered["new"].values()):
        yield from _listed("Where the pin answered, the candidate gave only errors", only_erred)
    other_way = "; --against baseline compares with its stored answers" if gate.plan.basis.baseline_id else ""
    if not any(pairs.answered["old"].values()) and any(pairs.answered["new"].values()):
        yield f"The pin gave only errors{other_way}."
    if gate.has_incident and not gate.why_stored:
        yield f"An incident is open. Both arms sample today's provider, so this gate says nothing about it{other_way}."


def _listed(what: str, cases: Sequence[str]) -> list[str]:
    return [f"{what}: {named(cases, 10)}."] if cases else []
