"""A monitor that leaves the config, under a new name or for good."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select

from driftd.store import counters
from driftd.store.schema import metadata


@pytest.fixture
def broken(project, provider):
    """Call it to open incident 1, or with a wait, to leave a finding unconfirmed."""

    def open_incident(wait="0s"):
        project.save(baseline={"samples": 10}, confirm={"after": wait})
        project.json("baseline", "support")
        provider.breaks("q0", "q1")
        project.json("run", "support", code=1)

    return open_incident


def rename(project, *names, **changes):
    (settings, *_) = project.config["monitors"].values()
    project.config["monitors"] = {name: {**settings, **changes} for name in names}
    project.save()


def open_incidents(project):
    return {each["monitor"]: [i["id"] for i in each["incidents"]] for each in project.json("status")["monitors"]}


def test_the_whole_record_follows_a_rename(project, broken, database_url):
    project.config["database_url"] = database_url
    broken()
    rename(project, "help")
    assert open_incidents(project) == {"help": [1]}
    with project.runtime() as runtime, runtime.database.read() as tx:
        named = {name for t in metadata.sorted_tables if "monitor" in t.c for name in tx.scalars(select(t.c.monitor))}
        accounts = set(tx.scalars(select(counters.spending.c.account)))
    assert named == {"help"} and "monitor:help" in accounts and "monitor:support" not in accounts
    assert project.json("show", "help")["monitor"] == "help"
    assert project.json("run", "help", code=1)["incidents"] == [1]


@pytest.mark.parametrize("edit", ["prompt", "cases"])
def test_it_follows_a_rename_that_comes_with_an_edit(project, broken, edit):
    broken()
    if edit == "prompt":
        project.write("prompt.txt", "Be brief.")
    else:
        project.cases.append(project.case(9))
    rename(project, "help")
    assert open_incidents(project) == {"help": [1]}


@pytest.mark.parametrize("wait", ["0s", "10m"])
def test_a_finding_is_never_left_behind_in_silence(project, broken, wait):
    broken(wait)
    rename(project, "help", model="other-model")
    assert "support has left the config while" in project.cli("status").stderr
    assert "support has left the config while" in project.json("validate", code=2)["errors"][0]
    assert "renamed_from: support" in project.json("baseline", "help", code=2)["errors"][0]
    rename(project, "help", renamed_from="support")
    assert project.json("status")["monitors"][0]["status"] == ("regression" if wait == "0s" else "suspected")


def test_two_heirs_are_refused_until_one_is_named(project):
    project.json("baseline", "support")
    rename(project, "a", "b")
    assert "renamed to a or b" in project.json("validate", code=2)["errors"][0]
    assert "renamed to a or b" in project.json("baseline", "a", code=2)["errors"][0]
    project.config["monitors"]["b"]["renamed_from"] = "support"
    project.save()
    project.json("validate")
    assert [each["status"] for each in project.json("status")["monitors"]] == ["no-baseline", "ok"]


def test_validating_needs_no_database_and_changes_none(project):
    project.json("validate")
    assert not list(project.folder.glob("driftd.db*"))
    with closing(sqlite3.connect(project.folder / "driftd.db")) as older:
        older.executescript("CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('0001')")
        outcome = project.cli("validate")
        assert (outcome.code, "of another release" in outcome.stderr) == (0, True)
        assert older.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]


def test_a_quiet_monitor_can_give_way_to_one_of_another_model(project):
    project.json("baseline", "support")
    rename(project, "help", model="other-model")
    status = project.cli("status", "--json")
    assert (status.json["monitors"][0]["status"], status.stderr) == ("no-baseline", "")


def test_a_daemon_follows_renames_and_refuses_to_drop_an_incident(project, provider, broken, database_url, monkeypatch):
    monkeypatch.setattr("driftd.runs.renames._RELOAD_SECONDS", 60)
    project.config["database_url"] = database_url
    broken()
    calls = len(provider.requests)
    rename(project, "restarted")
    served = project.serve()
    assert served.metric("driftd_regression_active", monitor="restarted") == 1

    rename(project, "reloaded")
    assert open_incidents(project) == {"reloaded": [1]}
    served.until(lambda: served.metric("driftd_regression_active", monitor="reloaded") == 1)

    assert "remove it there first" in project.json("retire", "reloaded", "--reason", "r", code=2)["errors"][0]
    rename(project, "other", model="other-model", baseline={"auto": False})
    served.until(lambda: served.metric("driftd_config_last_reload_successful") == 0)
    assert served.metric("driftd_regression_active", monitor="reloaded") == 1
    assert "driftd retire reloaded" in served.log()

    assert project.json("retire", "reloaded", "--reason", "no longer used")["incidents"] == [1]
    served.until(lambda: served.metric("driftd_baseline_present", monitor="other") == 0)
    assert len(provider.requests) == calls


def test_in_a_rolling_update_the_record_moves_once_the_old_replica_has_gone(project, broken, postgres_url):
    project.config["database_url"] = postgres_url
    broken()
    project.write("old.yaml", (project.folder / "driftd.yaml").read_text())
    old = project.serve(env={"DRIFTD_CONFIG": "old.yaml"})
    rename(project, "help")
    new = project.serve()
    assert old.metric("driftd_regression_active", monitor="support") == 1
    asked = new.http.post("/api/v1/monitors/help/runs").json()["url"]
    old.stop()
    new.until(lambda: new.metric("driftd_regression_active", monitor="help") == 1)
    new.until(lambda: new.http.get(asked).json()["status"] == "regression")
    assert not new.logged("no baseline yet") and not old.logged("no baseline yet")
