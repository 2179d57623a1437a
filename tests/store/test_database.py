"""Opening, migrating and writing, on both databases."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from benchmarks.faults.processes import Conditions, Process
from driftd.errors import UserError
from driftd.runs.calls.bills import Bill
from driftd.store import counters, database, monitors, runs
from driftd.store.database import Database, StoreError, UnavailableError
from driftd.store.monitors import SupersededError
from driftd.store.schema import metadata


@pytest.fixture
def store(database_url):
    with closing(Database(database_url)) as opened:
        yield opened


@pytest.fixture
def runtime(project, database_url):
    project.config["database_url"] = database_url
    project.save()
    with project.runtime() as opened:
        yield opened


def add_call(tx):
    counters.add(tx, "support", {("calls", "model"): 1})


def calls(store):
    with store.read() as tx:
        return counters.value(tx, "support", "calls", "model")


def test_the_migrations_make_the_tables_that_the_code_describes(store):
    with store.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx), metadata) == []


def test_processes_that_open_a_new_database_together_all_succeed(project, database_url):
    together = [
        Process(project.folder, ["status"], Conditions({"DRIFTD_DATABASE_URL": database_url})) for _ in range(3)
    ]
    assert [each.wait() for each in together] == [0, 0, 0], [each.output for each in together]


def test_a_newer_schema_is_refused(store, database_url):
    with store.write() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UserError, match=r"schema \(9999\) is newer than this driftd"):
        Database(database_url)


def test_concurrent_writers_lose_nothing(store, database_url):
    def write(_):
        with closing(Database(database_url)) as own:
            for _ in range(15):
                with own.write() as tx:
                    monitors.lock(tx, "support", 0)  # a read, and then a write
                    add_call(tx)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert calls(store) == 60


def test_a_read_sees_one_moment(store):
    with store.read() as reading:
        assert counters.value(reading, "support", "calls", "model") == 0
        store.write_with_retry(add_call)
        assert counters.value(reading, "support", "calls", "model") == 0
    assert calls(store) == 1


def test_a_bill_outlives_a_write_that_fails_and_is_stored_once(store):
    bill = Bill("support")
    bill.counts["calls", "model"] += 3
    bill.spending["provider:main"].cost += 0.5
    with pytest.raises(StoreError), store.write() as tx:
        bill.store(tx, 0)
        tx.execute(text("INSERT INTO monitors (name) VALUES (NULL)"))
    assert calls(store) == 0
    for _ in range(2):
        with store.write() as tx:
            bill.store(tx, 0)
            assert counters.spent(tx, 0, "provider:main").cost == 0.5
    assert calls(store) == 3


def test_work_that_fails_is_marked_interrupted_and_still_billed(runtime):
    with pytest.raises(KeyboardInterrupt), runtime.exclusive("support"):
        runtime.database.write_with_retry(lambda tx: start(tx, "mine"))
        runtime.bills.of("support").counts["calls", "model"] += 2
        raise KeyboardInterrupt
    assert (status(runtime, "mine"), calls(runtime.database)) == ("interrupted", 2)


def test_a_run_that_a_dead_process_left_is_marked_interrupted(runtime):
    with runtime.database.write() as tx:
        start(tx, "orphan")
        start(tx, "elsewhere", monitor="other")
    with runtime.exclusive("support"):
        assert (status(runtime, "orphan"), status(runtime, "elsewhere")) == ("interrupted", "running")


def test_of_two_outcomes_that_began_from_one_state_only_the_first_is_stored(store):
    store.write_with_retry(lambda tx: monitors.lock(tx, "support", 0))
    seen = store.read_with_retry(lambda tx: monitors.get(tx, "support"))
    store.write_with_retry(lambda tx: monitors.advance(tx, seen, status="ok"))
    with pytest.raises(SupersededError):
        store.write_with_retry(lambda tx: monitors.advance(tx, seen, status="drift"))


def test_a_write_that_commits_but_seems_to_fail_doubles_no_answer_and_no_run(runtime, project, monkeypatch):
    write_with_retry = Database.write_with_retry
    monkeypatch.setattr(
        Database, "write_with_retry", lambda self, store: [write_with_retry(self, store) for _ in range(2)][-1]
    )
    assert [project.json(command, "support")["passed"] for command in ("baseline", "run")] == [100, 5]
    with runtime.database.read() as tx:
        assert counters.value(tx, "support", "runs", "ok") == 1
        assert len(runs.samples(tx, runs.recent(tx, "support", 1)[0].id)) == 5


def test_a_locked_sqlite_file_is_waited_out_for_as_long_as_patience_lasts(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_TIMEOUT_SECONDS", 0.02)
    path = tmp_path / "driftd.db"
    with (
        closing(Database(f"sqlite:///{path}")) as store,
        closing(sqlite3.connect(path, check_same_thread=False)) as other,
    ):
        other.execute("BEGIN IMMEDIATE")
        store.patience = 0.1
        with pytest.raises(UnavailableError, match=r"driftd\.db: database is locked"):
            store.write_with_retry(add_call)
        store.patience = 60
        threading.Timer(0.2, other.rollback).start()
        store.write_with_retry(add_call)
        assert calls(store) == 1


def start(tx, run_id, monitor="support"):
    runs.start(tx, run_id, monitor, 0, kind="run", case_set="full", trigger="schedule")


def status(runtime, run_id):
    with runtime.database.read() as tx:
        return runs.find(tx, run_id).status
