"""Judged answers through the command line: who is blamed, falling scores, and edits to checks."""

import json
import random

import pytest

from driftd.store import incidents


class World:
    """A model whose answers are good or curt, and a judge that is fair or has turned against some cases."""

    def __init__(self, provider):
        self.curt, self.disliked = set(), set()
        self.scores = {"good": 0.85, "curt": 0.1}
        self.noise = 0.0
        self._chance = random.Random(1)
        self._provider = provider
        provider.answer = self.answer

    def answer(self, text, request):
        if request["model"] != "judge-model":
            return f"A {'curt' if text in self.curt else 'good'} answer to {text}"
        score = self.scores["curt" if "A curt answer" in text else "good"]
        if any(f"answer to {question}" in text for question in self.disliked):
            score = 0.1
        score += self._chance.uniform(-self.noise, self.noise)
        return json.dumps({"pass": score > 0.5, "score": round(score, 2), "reason": "So it reads."})

    def calls(self, model):
        return sum(request["model"] == model for request in self._provider.requests)


@pytest.fixture
def world(project, provider):
    project.cases = [project.case(n, checks=[{"type": "llm-rubric", "value": "Is helpful."}]) for n in range(4)]
    project.save(judge={"provider": "main", "model": "judge-model"})
    return World(provider)


def open_incidents(project):
    with project.runtime() as runtime, runtime.database.read() as tx:
        return {incident.kind: incident for incident in incidents.still_open(tx)}


def regressed(result):
    return [case["id"] for case in result["cases"] if case["regressed"]]


@pytest.mark.parametrize(
    ("curt", "disliked", "kinds", "blamed"),
    [
        ((), ("q0", "q1", "q2", "q3"), {"judge"}, []),
        ((), ("q2",), {"judge"}, []),
        (("q0",), (), {"regression"}, ["c0"]),
        (("q0",), ("q2", "q3"), {"judge", "regression"}, ["c0"]),
    ],
    ids=["only the judge", "only the judge, on one case", "only the model", "both"],
)
def test_the_one_who_changed_is_blamed(project, world, curt, disliked, kinds, blamed):
    project.json("baseline", "support")
    assert project.json("run", "support")["status"] == "ok"
    world.curt, world.disliked = set(curt), set(disliked)
    result = project.cli("run", "support", "--json").json
    assert set(open_incidents(project)) == kinds
    assert regressed(result) == blamed
    assert (result["status"] == "regression") == bool(blamed)


@pytest.mark.parametrize("noise", [0.0, 0.03])
@pytest.mark.parametrize("fallen", [["q1"], ["q0", "q1", "q2", "q3"]])
def test_a_steady_score_that_falls_is_a_regression_though_all_pass(project, world, fallen, noise):
    world.scores["curt"], world.noise = 0.71, noise
    project.json("baseline", "support")
    assert project.json("run", "support")["status"] == "ok"
    world.curt = set(fallen)
    result = project.json("run", "support", code=1)
    assert (result["status"], result["failed"]) == ("regression", 0)
    assert regressed(result) == [question.replace("q", "c") for question in fallen]
    finding = next(finding for finding in result["findings"] if finding["signal"] == "score")
    assert (finding["before"], finding["after"]) == pytest.approx((0.85, 0.71), abs=0.04)
    assert set(open_incidents(project)) == {"regression"}


def test_accepting_edited_checks_regrades_with_no_call_to_the_model(project, world):
    project.json("baseline", "support")
    project.cases[0]["checks"] = [{"type": "llm-rubric", "value": "Is helpful and polite."}]
    project.cases[1]["checks"] = [{"type": "contains", "value": "never said"}]
    project.save()
    model_calls, judge_calls = world.calls("some-model"), world.calls("judge-model")

    project.json("accept", "support", "--reason", "stricter checks")
    assert (world.calls("some-model"), world.calls("judge-model")) == (model_calls, judge_calls + 20)
    stored = project.json("export", "--rows", "baseline")
    assert [row["case"] for row in stored if not row["passed"]] == ["c1"] * 20
    result = project.json("run", "support")
    assert (result["status"], result["failed"]) == ("ok", 1)  # it fails in the baseline too


def test_accepting_a_changed_input_records_that_case_alone(project, provider, world):
    project.json("baseline", "support")
    project.cases[3]["input"] = "another question"
    project.save()
    provider.requests.clear()
    project.json("accept", "support", "--reason", "reworded")
    asked = [request["messages"][-1]["content"] for request in provider.requests if request["model"] == "some-model"]
    assert asked == ["another question"] * 20
