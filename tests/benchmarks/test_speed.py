"""The speed benchmark's figures mean something only if the records that it makes are what it says they are."""

import pytest

from benchmarks.speed import model, records
from benchmarks.speed.project import MONITOR, Project
from driftd.store import runs


@pytest.fixture(scope="module")
def url():
    with model.serving() as served:
        yield served.url()


def test_a_baseline_aged_by_hours_takes_in_a_runs_answers(tmp_path, url):
    project = Project(tmp_path, url, cases=5)
    project.driftd("baseline", MONITOR)
    records.age_baseline(project, 4 * records.HOUR)

    assert project.driftd("run", MONITOR, "--json").result["status"] == "ok"

    assert records.baseline_size(project) == 5 * 21


def test_copies_of_a_frozen_baseline_run_and_have_their_history(tmp_path, url):
    project = Project(tmp_path, url, cases=5, monitors=2)
    copy = project.names[1]
    records.record_frozen_baseline(project)
    records.add_hourly_runs(project, days=1)

    result = project.driftd("run", copy, "--json").result

    assert (result["status"], result["passed"], result.get("notes", [])) == ("ok", 5, [])
    assert records.baseline_size(project, copy) == 5 * 20
    with project.runtime() as runtime, runtime.database.read() as tx:
        assert len(runs.recent(tx, copy, 100)) == 24 + 1
