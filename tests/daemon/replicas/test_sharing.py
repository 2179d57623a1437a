"""Several processes on one PostgreSQL database."""

import shutil
import signal
import threading
import time
from pathlib import Path

import psycopg
from procrastinate.schema import SchemaManager
from sqlalchemy import text

from benchmarks.faults.invariants import settle
from benchmarks.faults.processes import Conditions
from benchmarks.faults.world import CASES, SAMPLES, World, unheeded
from driftd.daemon.replicas.schema import ensure_queue
from driftd.store import counters, events, monitors, pins

WORKER = ("worker", "--listen", "127.0.0.1:0")


def count(world, table):
    return world.read(lambda tx: tx.scalar(text(f"SELECT count(*) FROM {table}")))


def test_processes_share_the_slots_beside_a_monitor_that_hangs_and_take_over_from_the_dead(world):
    released = threading.Event()
    world.config["providers"]["stuck"] = world.config["providers"]["main"].copy()
    world.add_monitor("stuck", provider="stuck")
    world.add_monitor("second")
    world.on_call = lambda request: request["model"] == "stuck" and released.wait(120)
    world.save()
    crew = [world.start("serve"), world.start(*WORKER), world.start("worker")]
    world.until(lambda: all(each.logged("run finished") for each in crew))
    world.until(lambda: world.verdicts() and world.runs("stuck", "baseline"))
    assert [crew[1].get(path).status_code for path in ("/-/ready", "/metrics", "/")] == [200, 200, 404]
    assert [run.calls for run in world.runs("support", "baseline")] == [CASES * SAMPLES]

    [holder] = [each for each in crew if any(line["monitor"] == "stuck" for line in each.logged("no baseline yet"))]
    holder.stop(signal.SIGKILL)
    world.until(lambda: len(world.runs("stuck", "baseline")) == 2, seconds=20)
    released.set()
    settle(world)
    assert [run.status for run in world.runs("stuck", "baseline")] == ["interrupted", "ok"]

    living = [each for each in crew if each is not holder]
    assert [each.stop() for each in living] == [0, 0], [each.output[-6000:] for each in living]
    assert [line for each in living for line in each.logged() if line["level"] == "error"] == []
    assert count(world, "procrastinate_jobs") <= 6 < len(world.runs())
    assert count(world, "replicas") <= 1


def test_limits_and_budgets_hold_across_processes(world):
    guard, in_flight, peaks, starts = threading.Lock(), [], [], []

    def answer_slowly(request):
        with guard:
            in_flight.append(request)
            peaks.append(len(in_flight))
            starts.append(time.monotonic())
        # Calls are long at first, so that concurrency binds, and then so short that the rate does.
        time.sleep(0.15 if len(starts) < 24 else 0)
        with guard:
            in_flight.pop()

    world.on_call = answer_slowly
    world.config["providers"]["main"] |= {"concurrency": 3, "requests_per_minute": 2400, "budget": {"calls": 90}}
    world.add_monitor("second")
    world.save()
    commands = [world.start("baseline", name) for name in world.config["monitors"]]
    assert 3 in [each.wait() for each in commands]
    assert (max(peaks), len(world.calls)) == (3, 90)
    assert starts[-1] - starts[30] > 0.9 * 59 / 40
    assert world.read(counters.spent, int(time.time() // 86400), "provider:main").calls == 90


def test_a_rolling_update_moves_the_timetable_and_the_pin_once(world):
    """The old replica, whose clock is also wrong, has another schedule and prompt, and lacks a monitor."""
    gate = {"auto_accept": True}
    world.add_monitor("support", gate=gate, schedule={"full": "every 1h"})
    (clock := world.folder / "clock").write_text("-7200")
    old = world.start("serve", folder=world.save(world.folder / "old"), conditions=Conditions(clock_file=clock))
    world.until(lambda: old.logged("baseline finished"))
    assert abs(world.runs(kind="baseline")[0].started_at - time.time()) < 600

    world.add_monitor("support", gate=gate)
    world.add_monitor("added")
    new = world.start("worker", folder=world.save(world.folder / "new", prompt="Be brief."))
    world.until(lambda: len(world.runs("support", "baseline")) == 2)
    world.await_verdicts(5)
    settle(world)
    logged = [event.type for event in world.read(events.recent, "support", 100)][::-1]
    assert [kind for kind in logged if kind.startswith(("candidate", "gate"))] == ["candidate.found", "gate.completed"]
    assert world.read(lambda tx: pins.content(tx, monitors.find(tx, "support").pin_id)).prompt == "Be brief."
    assert old.logged("standing by")[0]["monitors"] == ["support"]
    assert not old.logged("run finished")

    # The update is called off: the old files count again.
    assert new.stop() == 0
    world.until(lambda: world.read(monitors.sets_of, "support")["full"].schedule.startswith("3600"))
    world.until(lambda: len(world.read(events.recent, "support", 9, types=["candidate.found"])) == 2)


def test_a_newer_process_whose_files_are_broken_takes_nothing_over(world):
    world.save()
    sound = world.start("serve")
    world.await_verdicts()
    (world.save(world.folder / "new") / "cases.yaml").write_text("- id: [")
    broken = world.start("worker", folder=world.folder / "new").ready()
    assert broken.logged("standing by")
    settle(world)
    assert not sound.logged("standing by")


def test_a_database_restart_loses_no_run_and_a_worker_follows_its_config(world, postgres):
    world.save()
    crew = [world.start(each, conditions=Conditions(latency_margin=0.25)).ready() for each in ("serve", "worker")]
    world.await_verdicts()
    calling, down = threading.Event(), threading.Event()
    world.on_call = lambda _: calling.set() or down.wait(60)
    calling.wait(60)
    caught = world.runs()[-1]
    postgres.stop()
    try:
        world.on_call = unheeded
        time.sleep(0.3)  # answers so slow send the run back to the database, for its baseline
        down.set()
        world.until(lambda: any(each.logged("results are held") for each in crew))
        assert "driftd_database_up 0" in crew[0].get("/metrics").text
        assert [crew[0].get(path).status_code for path in ("/-/healthy", "/-/ready")] == [200, 503]
        stored = sum(line["calls"] for each in crew for line in each.logged("run finished"))
        assert len(world.calls) <= CASES * SAMPLES + stored + CASES
    finally:
        postgres.start()
    settle(world)
    assert {run.id: run.status for run in world.runs()}[caught.id] == "ok"

    assert crew[0].stop() == 0
    world.add_monitor("added")
    world.save()
    settle(world)


def test_the_queues_tables_are_upgraded_and_what_the_dead_left_in_them_goes(world, tmp_path, monkeypatch):
    shipped = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    older = [file for file in shipped if file.name < "03.02"]
    (folder := tmp_path / "older").mkdir()
    for file in older:
        shutil.copy(file, folder)
    first = f"{older[0].read_text()}; COMMENT ON TABLE procrastinate_jobs IS 'applied by driftd up to {older[0].name}'"
    with psycopg.connect(world.config["database_url"]) as connection:
        connection.execute(first)
    with monkeypatch.context() as patch:
        patch.setattr(SchemaManager, "get_migrations_path", lambda: folder)
        ensure_queue(world.database)
    left = "('driftd-dead', 'driftd.attend', 'todo'), ('driftd', 'driftd.attend', 'doing'), ('theirs', 'mail', 'todo')"
    with world.database.write() as tx:
        tx.execute(text(f"INSERT INTO procrastinate_jobs (queue_name, task_name, status) VALUES {left}"))
    world.save()
    world.start("serve")
    world.await_verdicts()
    world.until(lambda: count(world, "procrastinate_jobs WHERE id <= 3") == 1)
    assert count(world, "procrastinate_jobs WHERE queue_name = 'theirs'") == 1
    ensure_queue(world.database)


def test_sqlite_takes_one_daemon_and_no_worker_but_any_command(tmp_path):
    with World(tmp_path) as world:
        world.save()
        world.start("serve")
        world.await_verdicts()
        others = [world.start(*command) for command in (["serve"], ["worker"], ["run", "support"], ["status"])]
        assert [each.wait() for each in others] == [2, 2, 0, 0]
        assert "another daemon is already running" in others[0].output
        assert "a worker needs PostgreSQL" in others[1].output
        settle(world)
