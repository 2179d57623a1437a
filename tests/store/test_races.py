"""Transactions that PostgreSQL lets interleave. SQLite has one writer, so it cannot show these."""

from contextlib import contextmanager
from itertools import count

import pytest
from sqlalchemy import event

from driftd.runs import renames, silences
from driftd.runs.calls.bills import Bill
from driftd.runs.requests import Run, request
from driftd.store import counters, expiry, findings, monitors, outbox, pins, requests, reviews, runs
from driftd.store.pins import Provenance
from driftd.store.renaming import rename_monitor
from driftd.tools.review import record
from tests.support.stored import add_run, open_incident


@pytest.fixture
def runtime(project, postgres_url):
    project.config["database_url"] = f"{postgres_url}?options=-c%20deadlock_timeout%3D100ms"
    project.config["monitors"] |= {name: dict(project.monitor) for name in "ab"}
    project.config["notify"] = {"hook": {"kind": "webhook", "url": "http://127.0.0.1:1"}}
    project.save()
    with project.runtime() as opened:
        yield opened


@pytest.fixture
def write(runtime):
    """One transaction, which is not tried again."""

    def run(store, *arguments):
        with runtime.database.write() as tx:
            return store(tx, *arguments)

    return run


@contextmanager
def interrupted(target, is_due, interrupt):
    """Call `interrupt` after the first statement that `is_due`. Yields a list, which then holds its result."""
    begun, results = [], []

    def listen(connection, cursor, statement, *_):
        if not begun and is_due(statement):
            begun.append(True)
            results.append(interrupt())

    event.listen(target, "after_cursor_execute", listen)
    yield results
    event.remove(target, "after_cursor_execute", listen)


def after(statements):
    numbers = count()
    return lambda _: next(numbers) == statements


def pay(tx, name):
    bill = Bill(name)
    bill.counts["calls", "model"] += 1
    for account in (f"monitor:{name}", "provider:main"):
        bill.spending[account].calls += 1
    bill.store(tx, 0)


def schedule(tx, name):
    monitors.lock(tx, name, 2.0)
    monitors.update_set(tx, name, "full", schedule="new")


def left_the_config(runtime, name):
    """A monitor with a pin, a baseline and an open incident."""
    incident = open_incident(runtime, name)
    with runtime.database.write() as tx:
        monitors.lock(tx, name, 0)
        pin_id = tx.scalar(pins.pins.select().with_only_columns(pins.pins.c.id))
        pins.adopt(tx, name, pin_id, Provenance(author="", reason=""), 0)
        monitors.update(tx, name, pin_id=pin_id, baseline_id=incident.baseline_id)
    return incident


@pytest.mark.parametrize("use", [schedule, pay])
def test_the_new_name_may_be_used_at_any_moment_of_a_rename(runtime, write, meanwhile, use):
    def rename(step):
        old, new = f"name{step}", f"name{step + 1}"
        with runtime.database.write() as tx, interrupted(tx, after(step), lambda: meanwhile(write, use, new)) as other:
            rename_monitor(tx, old, new, 3.0)
        return [each.result() for each in other]

    with runtime.database.write() as tx:
        monitors.lock(tx, "name0", 1.0)
        monitors.update(tx, "name0", status="regression")
        monitors.update_set(tx, "name0", "full", last_verdict_at=1.0)
        pay(tx, "name0")
    last = next(step for step in count() if not rename(step))
    (state,), (case_set,) = write(monitors.all_states).values(), write(monitors.all_sets)
    assert last > 10
    assert (state.name, state.first_seen_at, state.status) == (f"name{last + 1}", 1.0, "regression")
    assert (case_set.monitor, case_set.last_verdict_at) == (state.name, 1.0)


def test_a_rename_that_loses_a_deadlock_with_delivery_is_tried_again(runtime, write, meanwhile):
    def fail_to_deliver(tx):
        tx.exec_driver_sql("SET LOCAL deadlock_timeout = '1min'")  # so that the rename is the one to give way
        outbox.mark_failed(tx, outbox.notices(tx, [3])[0], "no reply")
        outbox.postpone(tx, "hook", "old", 60)

    left_the_config(runtime, "old")
    write(outbox.add, {"other": "", "hook": ""}, "old", "incident.escalated", {}, 0)
    plan = renames.RenamePlan({"support": "old"}, on_hold={"support": ""})
    with runtime.database.write() as tx:
        outbox.postpone(tx, "other", "old", 60)  # holds the rename between the hook's two rows
        both = [meanwhile(renames.move_records, runtime, plan), meanwhile(write, fail_to_deliver)]
    assert [each.exception() for each in both] == [None, None]
    assert {each.monitor for each in write(outbox.notices, [1, 2, 3])} == {"support"}


def test_the_second_to_create_a_monitor_changes_nothing_of_it(runtime, write):
    def create(tx):
        monitors.lock(tx, "support", 1.0)
        monitors.update(tx, "support", retry_at=5.0)

    with runtime.database.write() as tx, interrupted(tx, after(0), lambda: write(create)):
        monitors.lock(tx, "support", 2.0)
    state = write(monitors.find, "support")
    assert (state.first_seen_at, state.retry_at) == (1.0, 5.0)


def test_two_clicks_on_a_monitor_that_has_no_row_yet_are_one_request(runtime, write, meanwhile):
    def click(tx):
        return request(tx, "support", Run(), None, "", 0, join=True)

    with runtime.database.write() as tx:
        first, second = click(tx), meanwhile(write, click)
    assert (second.result(), write(requests.count_unfinished)) == (first, {"support": 1})


def test_two_results_on_one_provider_and_a_silence_of_both_monitors_do_not_deadlock(runtime, write, meanwhile):
    def store(tx):
        pay(tx, "a")
        monitors.update(tx, "a", status="ok")

    for name in "ab":
        write(monitors.lock, name, 0)
    with runtime.database.write() as tx:
        monitors.lock(tx, "b", 0)
        others = [meanwhile(silences.silence, runtime, ["a", "b"], 60, "someone"), meanwhile(write, store)]
        pay(tx, "b")
    assert [each.exception() for each in others] == [None, None]
    assert write(counters.spent, 0, "provider:main").calls == 2


def test_retiring_waits_for_an_acknowledgement(runtime, meanwhile):
    incident = left_the_config(runtime, "old")
    with runtime.database.write() as tx:
        monitors.lock(tx, "old", 0)
        retiring = meanwhile(renames.retire, runtime, "old", "someone", "unused")
        findings.acknowledge(tx, [incident.findings[0].id], "someone", 0)
    assert retiring.result() == [incident.id]


def test_a_result_is_not_stored_again_while_its_first_commit_is_under_way(runtime, meanwhile):
    again, stored = [], []

    def store(tx):
        tx.execute(runs.runs.update(), {"finished_at": 1.0})
        again.append(meanwhile(runtime.finish, "support", "r", stored.append))

    with runtime.database.write() as tx:
        runs.start(tx, "r", "support", 0, kind="run", case_set="full", trigger="request")
    runtime.finish("support", "r", store)
    assert (again[0].result(), stored) == (None, [])


def test_retention_spares_a_run_that_is_just_becoming_evidence(runtime, write, meanwhile):
    gate = add_run(runtime, 0, kind="gate")
    with runtime.database.write() as tx:
        runs.keep_as_evidence(tx, gate)
        pruning = meanwhile(write, expiry.old_runs, 1000)
    assert (pruning.result(), write(runs.find, gate).evidence) == (0, True)


def test_the_agreement_counts_both_of_two_grades_given_at_once(runtime, write, meanwhile):
    item = {"monitor": "support", "answered_at": 0, "place": 0, "judge_passed": True, "conversation": ()}
    item |= {"tool_calls": (), **dict.fromkeys(("case_id", "judge", "judge_reason", "rubric", "answer"), "")}
    write(lambda tx: tx.execute(reviews.reviews.insert(), [item, item]))
    with interrupted(
        runtime.database.engine,
        lambda statement: statement.startswith("INSERT INTO agreements"),
        lambda: meanwhile(record, runtime, 2, True, "another"),
    ) as other:
        record(runtime, 1, True, "one")
        other[0].result()
    assert write(reviews.agreement)["support"].count == 2
