"""The daemon's gate of edited files."""

import time

import pytest

from driftd.runs.gate import automatic
from driftd.runs.gate.automatic import gate_candidate
from driftd.runs.working.candidates import note_working
from driftd.runs.working.files import read_working
from driftd.store import events, incidents, monitors, pins
from tests.support.edits import EDITED, candidate_says, pin
from tests.support.stored import add_finding, end_findings


def attend(project):
    """The state after the daemon's look at the files, and the pin in use."""
    with project.runtime() as runtime:
        with runtime.exclusive("support"):
            gate_candidate(runtime, "support")
        with runtime.database.read() as tx:
            state = monitors.find(tx, "support")
            return state, pins.get(tx, state.pin_id)


def held(project):
    with project.runtime() as runtime, runtime.database.read() as tx:
        return [event.message for event in events.recent(tx, "support", 9, types=("candidate.held",))]


def set_state(project, **values):
    with project.runtime() as runtime, runtime.database.write() as tx:
        monitors.update(tx, "support", **values)


def test_a_candidate_is_gated_once_and_not_accepted_by_default(edited, provider):
    attend(edited)
    state, in_use = attend(edited)
    assert (state.candidate.gate_status, in_use.number, len(provider.requests)) == ("ok", 1, 20)


def test_an_inconclusive_gate_is_tried_again_much_later(edited, provider):
    provider.answer = lambda text, request: 500
    state, _ = attend(edited)
    assert state.candidate.gate_status is None
    assert state.retry_at > time.time() + 3000


def test_an_edit_that_comes_as_a_gate_begins_does_not_wait_in_its_place(edited, monkeypatch):
    plan_gate = automatic.plan_gate

    def edit_and_plan(*arguments):
        edited.write("prompt.txt", "Be brief.")
        with edited.runtime() as other:
            note_working(other, "support", read_working(other.config, "support"))
        return plan_gate(*arguments)

    monkeypatch.setattr(automatic, "plan_gate", edit_and_plan)
    state, _ = attend(edited)
    assert (state.candidate.gate_status, state.retry_at) == (None, None)


def test_auto_accept_takes_a_passing_candidate_with_its_gates_result(edited):
    edited.cases[0]["checks"].append({"type": "contains", "value": "here"})
    edited.cases.append(edited.case(9))
    edited.save(gate={"auto_accept": True})
    state, in_use = attend(edited)
    assert (state.candidate, in_use.number, in_use.author, in_use.gate_status) == (None, 2, "driftd", "ok")


@pytest.mark.parametrize(("reply", "status"), [("No idea.", "regression"), (400, "suspected")])
def test_auto_accept_leaves_a_candidate_that_did_not_clearly_pass(edited, provider, reply, status):
    edited.save(gate={"auto_accept": True})
    candidate_says(provider, lambda text: text == "q0" and reply)
    state, in_use = attend(edited)
    assert (state.candidate.gate_status, in_use.number) == (status, 1)


@pytest.mark.parametrize(
    "edit",
    [
        lambda cases: cases.pop(),
        lambda cases: cases[0].update(checks=[]),
        lambda cases: cases[0].update(input="something easier"),
        lambda cases: cases[0].update(canary=False),
        lambda cases: cases[0].update(threshold=0.1),
    ],
)
def test_only_a_person_weakens_cases(edited, edit):
    edit(edited.cases)
    edited.save(gate={"auto_accept": True})
    state, in_use = attend(edited)
    assert (state.candidate.gate_status, in_use.number) == ("ok", 1)
    assert "only a person" in held(edited)[0]


def test_acceptance_waits_for_a_suspicion_to_clear(edited):
    edited.save(gate={"auto_accept": True})
    with edited.runtime() as runtime, runtime.database.write() as tx:
        add_finding(tx, "support", time.time())
    run_id = attend(edited)[0].candidate.gate_run_id
    assert attend(edited)[1].number == 1
    assert len(held(edited)) == 1
    with edited.runtime() as runtime, runtime.database.write() as tx:
        end_findings(tx, "support", time.time())
    in_use = attend(edited)[1]
    assert (in_use.number, in_use.gate_run_id) == (2, run_id)


def test_an_open_incident_is_never_buried(project, provider):
    project.save(gate={"auto_accept": True})
    project.json("baseline", "support")
    provider.breaks("q0")
    project.json("run", "support", code=1)
    project.write("prompt.txt", EDITED)
    state, in_use = attend(project)
    assert (state.candidate.gate_status, in_use.number) == ("ok", 1)
    assert "an incident is open" in held(project)[0]
    with project.runtime() as runtime, runtime.database.read() as tx:
        assert len(incidents.still_open(tx, "support")) == 1


def test_a_pin_that_was_rolled_back_does_not_return_by_itself(project):
    pin(project, gate={"auto_accept": True})
    project.write("prompt.txt", EDITED)
    assert attend(project)[1].number == 2
    project.json("prompt", "rollback", "support", "--pin-only")
    assert attend(project)[1].number == 1
    assert "rolled back" in held(project)[0]
