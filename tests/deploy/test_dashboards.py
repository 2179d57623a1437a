"""The dashboards, as far as they can be tried without a Grafana server."""

import json
import re
import time
from functools import partial

import pytest
import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard

from driftd.store import monitors, reviews
from grafana.build import documents
from tests.support.programs import ROOT
from tests.support.project import eventually

FILES = sorted((ROOT / "grafana/dashboards").glob("*.json"))
VARIABLES = {"namespace": ".*", "job": "dashboards", "monitor": "support", "__interval": "2s", "__range": "5m"}
VARIABLES |= {"team": "payments", "environment": ".*"}


def panels(path):
    return [panel for panel in json.loads(path.read_text())["panels"] if panel["type"] != "row"]


def filled(expression):
    return re.sub(r"\$(\w+)", lambda found: VARIABLES[found[1]], expression)


def test_the_files_are_what_the_builder_writes():
    assert {path: path.read_text() for path in FILES} == documents(), "run: python -m grafana.build"


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_grafanas_sdk_knows_every_key(path):
    register_default_plugins()
    written = json.loads(path.read_text())
    for annotation in written["annotations"]["list"]:
        del annotation["titleFormat"]
        annotation.pop("useValueForTime", None)
    assert json.loads(JSONEncoder().encode(Dashboard.from_json(written))) == written
    assert all(panel["datasource"]["uid"] == "${datasource}" for panel in panels(path))
    cells = [
        (x, y)
        for box in (panel["gridPos"] for panel in written["panels"])
        for x in range(box["x"], box["x"] + box["w"])
        for y in range(box["y"], box["y"] + box["h"])
    ]
    assert len(cells) == len(set(cells)) and max(x for x, _ in cells) == 23


def test_provisioning_points_at_what_compose_mounts():
    grafana = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]["grafana"]
    [provider] = yaml.safe_load((ROOT / "grafana/provisioning/dashboards/driftd.yml").read_text())["providers"]
    assert f"../grafana/dashboards:{provider['options']['path']}:ro" in grafana["volumes"]


def test_every_query_has_data_and_counts_replicas_once(project, provider, watchers):
    prometheus, _ = watchers
    judged = {"type": "llm-rubric", "value": "Is polite.", "metric": "tone"}
    project.cases = [project.case(number, tags=["refunds"]) for number in range(5)]
    project.cases[0]["checks"].append(judged)
    project.config["providers"]["main"]["prices"] = {"some-model": {"input": 1, "output": 2}}
    project.save(
        judge={"provider": "main", "model": "judge"}, schedule={"full": "0 0 1 1 *"}, labels={"team": "payments"}
    )
    grade = {"pass": True, "score": 0.9, "reason": "Polite."}

    def answer_with(model):
        provider.answer = lambda text, request: json.dumps(grade) if request["model"] == "judge" else model(text)

    answer_with(provider.usual)
    project.json("baseline", "support")
    with project.runtime() as runtime, runtime.database.write() as tx:
        reviews.store_agreement(tx, "support", reviews.Agreement(0.8, 40))
        monitors.update(tx, "support", retirements={"some-model": 4e9})
    daemon = project.serve(port=prometheus.ports["dashboards"])

    def scraped(condition):
        daemon.until(lambda: len(prometheus.query(filled(condition))) == 2)

    scraped('count_over_time(driftd_baseline_present{job="$job"}[1m]) > 2')
    start = time.time() - 2

    grade |= {"pass": False, "score": 0.1}
    project.cli("run", "support")
    scraped('driftd_judge_drift_active{job="$job"} == 1')
    answer_with(lambda text: 500 if text == "q4" else f"{provider.usual(text)}, and much that it never used to say")
    assert project.json("run", "support", code=1)["status"] == "drift"
    scraped('driftd_drift_active{job="$job"} == 1')

    answer_with(lambda text: "No idea.")
    assert project.json("mark", "support", "deploy 1.42", code=1)["status"] == "regression"
    project.json("silence", "support", "--for", "1h")
    scraped('driftd_silenced_until_timestamp_seconds{job="$job"}')

    span = {"start": start, "end": time.time() + 1, "step": 1}
    for path in FILES:
        board = json.loads(path.read_text())
        targets = [target for panel in panels(path) for target in panel["targets"]] + board["annotations"]["list"]
        for target in targets:
            eventually(partial(prometheus.query, filled(target["expr"]), **({} if target.get("instant") else span)))
        for variable in (each for each in board["templating"]["list"] if each["type"] == "query"):
            assert prometheus.query(filled(re.fullmatch(r"label_values\((.*), \w+\)", variable["query"])[1]))

    fleet = {panel["title"]: filled(panel["targets"][0]["expr"]) for panel in reversed(panels(FILES[0]))}
    assert [prometheus.values(fleet[title]) for title in ("Monitors", "Regressions", "State")] == [[1], [1], [5]]
    assert not prometheus.query(fleet["Regressions"].replace("payments", "search"))
    assert [row["metric"] for row in prometheus.query(fleet["Models"])] == [{"provider": "main", "model": "some-model"}]

    [row] = (row for row in prometheus.query(fleet["Open incidents"]) if row["metric"]["kind"] == "regression")
    assert "the pass rate fell" in row["metric"]["summary"] and "deploy 1.42" in row["metric"]["cause"]
    [address] = {each["metric"]["url"] for each in prometheus.query('driftd_info{job="dashboards"}')}
    for link in set(re.findall(r'"\$\{address:raw\}(.*?)"', "".join(path.read_text() for path in FILES))):
        followed = address + filled(link.replace("${__value.raw}", row["value"][1]))
        assert daemon.http.get(followed).status_code == 200, followed
    made = sum(request["model"] != "judge" for request in provider.requests) - 100  # those of the baseline
    span = {"start": start, "end": time.time() + 2, "step": 2}

    def drawn():
        [bars] = (s["values"] for s in prometheus.query(fleet["Calls"], **span) if s["metric"]["role"] == "model")
        return sum(float(height) for _, height in bars)

    eventually(lambda: drawn() == made, what=lambda: (drawn(), made))
