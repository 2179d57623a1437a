"""What is remembered of a gate, and finding the one that tested an edit."""

from msgspec.structs import replace
from sqlalchemy import Connection

from driftd.config.pins.pin import Pin
from driftd.findings import Status
from driftd.results import RunResult
from driftd.runs.gate.details import GateDetails, details_of
from driftd.runs.gate.request import GateRequest
from driftd.store import events, monitors, pins, runs
from driftd.store.events import Event
from driftd.text import excerpt, named

VERDICTS = {
    Status.OK: "passed",
    Status.SUSPECTED: "passed, with doubts",
    Status.REGRESSION: "failed",
    Status.INCONCLUSIVE: "is inconclusive",
}
_GATES_SEARCHED = 500


def what_changed(details: GateDetails) -> str:
    """Such as `prompt, model (small-1 to small-2)`."""
    which = {
        "model": details.model and f"{details.pin_model or 'none'} to {details.model}",
        "provider": details.provider and f"to {details.provider}",
        "params": details.label.removeprefix(details.model).lstrip(","),
        "deployment": details.preview,
    }
    parts = (f"{each} ({excerpt(text)})" if (text := which.get(each)) else each for each in details.changes.inputs)
    return ", ".join(parts) or "nothing"


def verdict_line(result: RunResult) -> str:
    details = details_of(result)
    line = f"Its gate {VERDICTS[result.status]}" + (", accepted as a trade-off" if details.trade_off else "")
    if details.pin.pass_ratio is None or details.candidate.pass_ratio is None:
        return line
    before, after = f"{details.pin.pass_ratio:.0%}", f"{details.candidate.pass_ratio:.0%}"
    verb = "fell" if details.candidate.pass_ratio < details.pin.pass_ratio else "rose"
    moved = f"stayed at {after}" if before == after else f"{verb} from {before} to {after}"
    return f"{line}: the pass rate {moved}" + (f", losing {named(details.lost)}" if details.lost else "")


def record(tx: Connection, result: RunResult) -> None:
    """The caller has locked the monitor's row, or a newer candidate, noted just now, would be overwritten."""
    name, now, details = result.monitor, result.finished_at, details_of(result)
    base = f"the baseline of {details.base}" if details.against == "baseline" else details.base
    message = f"Gated a change of {what_changed(details)} against {base}: {result.status}."
    events.add(tx, Event(name, now, "gate.completed", message, run_id=result.id))
    if trade_off := details.trade_off:
        message = f"Let the gate's regression through: {trade_off.reason}"
        events.add(tx, Event(name, now, "gate.trade_off", message, trade_off.author, result.id))
    candidate = monitors.get(tx, name).candidate
    # A preview that passed must not have its edit accepted by the daemon before it is deployed.
    decisive = result.status != Status.INCONCLUSIVE and not details.preview
    if candidate and candidate.digest == details.candidate_digest and decisive:
        gated = replace(candidate, gate_run_id=result.id, gate_status=result.status.value)
        monitors.update(tx, name, candidate=gated, retry_at=None)


def gate_of(tx: Connection, name: str, edit: Pin) -> RunResult | None:
    """The latest gate that reached a verdict on this edit, whether that was given by files or by options.

    A gate never tests edits of cases, so its verdict on what is sent outlives them, on either side.
    """
    state = monitors.find(tx, name)
    if state is None or state.pin_id is None or pins.get(tx, state.pin_id).digest == (digest := edit.digest()):
        return None
    setups = {state.pin_id: pins.content(tx, state.pin_id).setup_digest()}
    pinned, setup = setups[state.pin_id], edit.setup_digest()
    for run in runs.recent(tx, name, _GATES_SEARCHED, kind="gate"):
        if run.pin_id is None or run.status == Status.INCONCLUSIVE:
            continue
        if run.pin_id not in setups:
            setups[run.pin_id] = pins.content(tx, run.pin_id).setup_digest()
        result = runs.result(tx, run.id) if setups[run.pin_id] == pinned else None
        tested = result.details if result else {}
        if tested.get("candidate_digest") == digest or pinned != setup == tested.get("setup_digest"):
            return result
    return None


def repeat_of(result: RunResult) -> GateRequest | None:
    """What would ask for the same gate again. None if that took a prompt or knowledge, which are not kept."""
    return details_of(result).request if "request" in result.details else GateRequest()


def gated_together(tx: Connection, result: RunResult) -> list[RunResult]:
    """The gates of all the candidates among which this was one, or else only itself."""
    found = (runs.result(tx, run_id) for run_id in result.details.get("together", ()))
    return [each for each in found if each] or [result]
