"""The detector reads the baseline that an accepted drift replaced, to learn how two backends differ."""

import random

import pytest

from driftd.detection.history import History
from driftd.detection.state import decode_state
from driftd.store import monitors


@pytest.mark.parametrize(
    ("share", "edit", "mixed"), [(0.7, None, True), (0.7, "case", True), (0.7, "prompt", False), (1, None, False)]
)
def test_a_mix_is_expected_after_an_accept_only_if_the_old_answers_bear_it_out(
    project, provider, database_url, share, edit, mixed
):
    def answer(text, _):
        return "Another answer" if rng.random() < share else provider.usual(text)

    rng = random.Random(0)
    project.config["database_url"] = database_url
    project.save()
    project.json("baseline", "support")
    provider.answer = answer
    assert project.json("run", "support", code=1)["status"] == "drift"
    if edit == "prompt":
        project.write("prompt.txt", "Be brief.")
    elif edit == "case":
        project.cases.append(project.case(9))
        project.save()
    project.json("accept", "support", "--accept-incident", "--reason", "It is fine")
    assert project.json("run", "support")["status"] == "ok"
    with project.runtime() as runtime, runtime.database.read() as tx:
        state = decode_state(monitors.memory(tx, "support"), None)
    assert History(state.histories["full"]).is_mixed == mixed
