"""Cases that a model proposes, kept only where the pin passes them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from driftd.answers import FaultError, Sample
from driftd.config.cases.models import Case
from driftd.config.cases.variables import variables_in
from driftd.config.cases.writing import append_case
from driftd.config.formats.problems import Invalid, quoted
from driftd.config.pins.pin import Pin
from driftd.errors import UserError
from driftd.providers.validation import check_connections
from driftd.runs.calls.meter import Meter
from driftd.runs.calls.sampler import Sampler
from driftd.runs.runtime import Progress, Runtime
from driftd.store import monitors, pins
from driftd.text import counted, excerpt, storable
from driftd.tools.cases.naming import unused
from driftd.tools.cases.placement import Placement, case_problems
from driftd.tools.cases.proposals import MOST_PROPOSED, proposal_request, proposed_case, scenarios_in

KEEP_AT = 0.75
FEWEST_KEPT = 3


class Screened(Struct):
    id: str
    input: str
    score: float | None = None  # the share of the answers that passed
    kept: bool = False
    note: str = ""


class Generation(Struct):
    status: Literal["ok", "refused", "inconclusive"]
    monitor: str
    message: str
    scenarios: list[Screened]
    added: list[str]
    file: str
    calls: int
    cost: float | None


def generate_cases(
    runtime: Runtime,
    name: str,
    *,
    file: Path | None,
    model: str | None,
    variables: dict[str, str],
    samples: int,
    progress: Progress,
) -> Generation:
    """Appends the cases that it keeps. Before the first baseline, the working files stand in for the pin."""
    check_connections(runtime.config, [name])
    placement = Placement(runtime.config, name, file)
    with runtime.database.read() as tx:
        state = monitors.find(tx, name)
        pin = pins.content(tx, state.pin_id) if state and state.pin_id else placement.pin
    pin = replace(pin, cases=placement.pin.cases)
    if not pin.prompt.strip() and not pin.knowledge:
        raise UserError(f"{name}: has no prompt, and scenarios are written from the prompt")
    variables = _needed_variables(placement.pin, pin) | variables
    for problem in (found for it in (pin, placement.pin) for found in case_problems(Case("", (), vars=variables), it)):
        raise UserError(f"{name}: {problem}")

    meter = Meter(runtime, runtime.config, name)

    def sampler(under: Pin) -> Sampler:
        return Sampler(runtime, runtime.config, name, under, None, meter=meter, progress=progress)

    def outcome(status: Any, message: str, trials: list[Screened], added: Sequence[Case] = ()) -> Generation:
        ids = [case.id for case in added]
        return Generation(
            status, name, message, trials, ids, str(placement.file), sum(meter.calls.values()), meter.cost
        )

    # The monitor's params are for its answers: a token limit or a response format would spoil a list of scenarios.
    request = proposal_request(pin, model or pin.target.model, variables)
    author = sampler(pin)
    try:
        reply = runtime.calls.run(lambda: author.ask_model(request))
        cases, trials = _vetted(scenarios_in(reply.text), variables, placement, pin)
        drawn = sampler(replace(pin, cases=tuple(cases))).draw({case.id: samples for case in cases}, "Trying scenarios")
    except FaultError as error:
        return outcome("inconclusive", f"no scenarios came: {error.fault.kind}: {error.fault.message}", [])
    finally:
        with runtime.database.write() as tx:
            meter.store(tx)

    if not trials:
        said = excerpt(reply.text) or "(empty)"
        return outcome("refused", f"the model's reply holds no scenario; try another with --model. It said: {said}", [])
    tried = [_scored(case, [sample for sample in drawn if sample.case_id == case.id], samples) for case in cases]
    kept = [case for case, trial in zip(cases, tried, strict=True) if trial.kept]
    if len(kept) >= FEWEST_KEPT:
        for case in kept:
            append_case(placement.file, case)
        return outcome("ok", f"kept {len(kept)} of {counted(len(trials), 'scenario')}", _merged(trials, tried), kept)
    unknown = sum(trial.score is None for trial in tried)
    listed = _merged(trials, [replace(trial, kept=False) for trial in tried])
    if len(kept) + unknown >= FEWEST_KEPT:
        return outcome("inconclusive", f"calls failed for {counted(unknown, 'scenario')}", listed)
    shortfall = f"only {len(kept)} of {counted(len(trials), 'scenario')} scored {KEEP_AT} or more"
    advice = "try again, name a stronger author with --model, or make the prompt's rules more definite"
    return outcome("refused", f"{shortfall}, and at least {FEWEST_KEPT} are needed; {advice}", listed)


def _needed_variables(*those: Pin) -> dict[str, str]:
    """Where the prompt takes a value from each case, new cases borrow the first case's."""
    needed = {name for pin in those for name in variables_in(pin.prompt) if name not in pin.vars}
    return {name: value for case in those[0].cases[:1] for name, value in case.vars.items() if name in needed}


def _vetted(
    scenarios: list[dict[str, Any]], variables: dict[str, str], placement: Placement, pin: Pin
) -> tuple[list[Case], list[Screened]]:
    """The cases worth trying, and a trial for each scenario."""
    cases, trials = [], []
    ids = {case.id for case in pin.cases}
    inputs = {_wording(case): case.id for case in pin.cases}
    for scenario in scenarios[:MOST_PROPOSED]:
        try:
            case = proposed_case(scenario)
            case = placement.with_known_tags(replace(case, id=unused(case.id, ids), vars=variables))
            for problem in (*case_problems(case, pin), *case_problems(case, placement.pin)):
                raise Invalid(problem)
            if (first := inputs.setdefault(_wording(case), case.id)) != case.id:
                raise Invalid(f"it repeats the case {quoted(first)}")
        except Invalid as error:
            trials.append(Screened("", storable(str(scenario.get("input", ""))), note=storable(str(error))))
            continue
        ids.add(case.id)
        cases.append(case)
        trials.append(Screened(case.id, case.turns[0]))
    return cases, trials


def _wording(case: Case) -> str:
    return " ".join(" ".join(case.turns).casefold().split())


def _scored(case: Case, drawn: list[Sample], wanted: int) -> Screened:
    """An error is neither a pass nor a failure, but a score needs more than half of the answers."""
    passes = [sample.passed for sample in drawn if sample.passed is not None]
    if len(passes) * 2 <= wanted:
        fault = next(sample.fault for sample in drawn if sample.fault)
        return Screened(case.id, case.turns[0], note=f"{fault.kind}: {fault.message}")
    score = sum(passes) / len(passes)
    failures = (f"the answer {grade.reason}" for sample in drawn for grade in sample.grades if not grade.passed)
    return Screened(case.id, case.turns[0], score, score >= KEEP_AT, next(failures, ""))


def _merged(trials: list[Screened], tried: list[Screened]) -> list[Screened]:
    by_id = {trial.id: trial for trial in tried}
    return [by_id.get(trial.id, trial) for trial in trials]
