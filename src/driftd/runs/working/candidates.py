"""Telling whether the working files still equal the pin."""

from collections.abc import Iterable

from driftd.config.models import PromptSource
from driftd.config.pins.case_edits import loosened_cases
from driftd.errors import UserError
from driftd.runs.runtime import Runtime
from driftd.runs.working.files import Working, read_working, source_digest
from driftd.store import events, monitors, pins
from driftd.store.events import Event
from driftd.store.monitors import Candidate


def note_working(runtime: Runtime, name: str, working: Working) -> Candidate | None:
    """Store that the working files differ from the pin, or no longer do. Return the candidate, if they differ."""
    now, digest = runtime.now(), working.pin.digest()
    with runtime.database.write() as tx:
        monitors.lock(tx, name, now)  # replicas notice an edit at the same moment
        state = monitors.get(tx, name)
        if state.pin_id is None:
            return None
        if not working.complete:
            return state.candidate
        if pins.get(tx, state.pin_id).digest == digest:
            monitors.update(tx, name, candidate=None, source_digest=working.source_digest)
            if state.candidate is not None:
                events.add(tx, Event(name, now, "candidate.reverted", "The working files equal the pin again."))
            return None
        if state.candidate is not None and state.candidate.digest == digest:
            return state.candidate
        pinned = pins.content(tx, state.pin_id)
        dropped = {case.id for case in pinned.cases} - {case.id for case in working.pin.cases}
        candidate = Candidate(digest, now, dropped=len(dropped), loosened=len(loosened_cases(pinned, working.pin)))
        monitors.update(tx, name, candidate=candidate, retry_at=None)
        events.add(tx, Event(name, now, "candidate.found", "The working files differ from the pin."))
        return candidate


def file_problems(runtime: Runtime, names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """By the monitor whose working files do not load. No prompt is fetched to find out."""
    problems = {}
    for name in names:
        fetched = isinstance(runtime.config.monitor(name).prompt, PromptSource)
        try:
            _ = read_working(runtime.config, name, fetch=lambda *_: None) if fetched else edited_working(runtime, name)
        except UserError as error:
            problems[name] = error.problems
    return problems


def edited_working(runtime: Runtime, name: str) -> Working | None:
    """The working files, if they differ from the pin or there is none. Files known to equal it are not parsed."""
    with runtime.database.read() as tx:
        state = monitors.find(tx, name)
        pinned = (pins.get(tx, state.pin_id), pins.paths(tx, state.pin_id)) if state and state.pin_id else None
    if state and pinned and state.source_digest == source_digest(runtime.config, name, pinned[1]):
        return None
    working = read_working(runtime.config, name)
    return None if pinned and pinned[0].digest == working.pin.digest() else working
