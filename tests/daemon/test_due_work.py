"""What falls due, on a clock that the test moves."""

from datetime import UTC, datetime

import pytest

from driftd.config.loading import load_config
from driftd.daemon.due_work import monitors_with_work, run_due_work
from driftd.runs import slots
from driftd.runs.run import NoCanaryError
from driftd.store import counters, incidents, monitors, runs

HOUR = 3600.0
MIDNIGHT = datetime(2030, 1, 7, tzinfo=UTC).timestamp()


class Day:
    def __init__(self, project):
        self.time = MIDNIGHT + 1
        self.runtime = project.runtime(clock=lambda: self.time)

    def at(self, hours):
        """Do as the daemon's sweep does, so many hours after midnight."""
        self.time = MIDNIGHT + hours * HOUR + 1
        slots.align(self.runtime.database, self.runtime.config, self.time)
        for name in self.read(monitors_with_work, self.runtime.config, self.time):
            run_due_work(self.runtime, name)

    def read(self, query, *arguments):
        with self.runtime.database.read() as tx:
            return query(tx, *arguments)

    def slots(self):
        served = self.read(runs.recent, "support", 1000, "run")
        return sorted((run.case_set, (run.slot - MIDNIGHT) / HOUR) for run in served if run.slot)


@pytest.fixture
def start(project):
    days = []

    def begin(**settings):
        project.save(**{"schedule": {"canary": "0 * * * *", "full": "0 2 * * *"}, **settings})
        days.append(Day(project))
        days[-1].at(0)
        return days[-1]

    yield begin
    for day in days:
        day.runtime.close()


def test_each_slot_is_served_once(start):
    day = start()
    for hours in (0.5, 1, 1, 1.5, 2, 2):
        day.at(hours)
    assert day.slots() == [("canary", 1), ("canary", 2), ("full", 2)]


def test_downtime_gives_one_catch_up_run_and_counts_the_rest(start):
    day = start()
    day.at(50.5)
    day.at(50.6)
    assert day.slots() == [("canary", 1), ("full", 2)]
    assert day.read(counters.value, "support", "missed_slots", "canary") == 49


def test_a_bad_five_minutes_opens_nothing_and_a_lasting_change_opens_one_incident(start, provider):
    day = start(confirm={"after": "10m"})
    provider.breaks("q0")
    day.at(1)
    assert day.read(monitors.find, "support").status == "suspected"
    provider.heals()
    day.at(1.2)
    assert (day.read(monitors.find, "support").status, day.read(incidents.recent, "support", 9)) == ("ok", [])

    provider.breaks("q0")
    for hours in (3, 3.2, 4, 5, 6):
        day.at(hours)
    assert [(found.kind, found.closed_at) for found in day.read(incidents.recent, "support", 9)] == [
        ("regression", None)
    ]


def test_an_inconclusive_run_does_not_put_off_the_deadline(start, provider):
    day = start()
    day.at(1)
    deadline = day.read(monitors.sets_of, "support")["canary"].verdict_deadline
    assert deadline == MIDNIGHT + 3 * HOUR + 300
    provider.answer = lambda *_: 500
    day.at(2)
    assert day.read(monitors.sets_of, "support")["canary"].verdict_deadline == deadline


def test_a_skipped_run_does_not_bring_back_a_schedule_that_was_removed_meanwhile(start, project, monkeypatch):
    day = start()

    def reload_and_skip(*_, **__):
        project.save(schedule={"full": "0 2 * * *"})
        slots.align(day.runtime.database, load_config(project.folder), day.time)
        raise NoCanaryError("the pin has no canary case")

    monkeypatch.setattr("driftd.daemon.due_work.run_monitor", reload_and_skip)
    day.at(1)
    assert day.read(monitors.sets_of, "support")["canary"].next_due_at is None


def test_no_baseline_is_recorded_when_that_is_turned_off(start, provider):
    day = start(baseline={"auto": False})
    day.at(5)
    assert provider.requests == []


def test_a_first_baseline_that_fails_is_tried_again_later(start, provider):
    provider.answer = lambda *_: 503
    day = start()
    tried = len(provider.requests)
    day.at(0.0001)
    assert len(provider.requests) == tried
    provider.heals()
    day.at(0.1)
    assert day.read(monitors.find, "support").baseline_id is not None


def test_cases_that_no_schedule_runs_are_named(start, project):
    start(schedule={"canary": "0 * * * *"})
    for command in ("validate", "status"):
        assert "3 cases will never run unless you ask: c2, c3, c4" in project.cli(command).stdout
        assert project.json(command)["monitors"][0]["unscheduled_cases"] == ["c2", "c3", "c4"]
    project.save(schedule={"canary": "0 * * * *", "full": "0 2 * * *"})
    assert "never run" not in project.cli("validate").stdout + project.cli("status").stdout
