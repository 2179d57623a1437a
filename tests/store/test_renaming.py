from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from itertools import count

from sqlalchemy import event

from driftd.store import monitors
from driftd.store.database import Database
from driftd.store.renaming import rename_monitor


def test_a_daemon_may_schedule_the_new_name_at_any_moment_of_a_rename(postgres_url):
    def schedule(name):
        with database.write() as tx:
            monitors.ensure(tx, name, 2.0)
            monitors.lock(tx, name)
            monitors.update_set(tx, name, "full", schedule="new")

    def rename_interrupted(old, new, after):
        statements, others = count(), []

        def interrupt(*_):
            if next(statements) == after:
                others.append(pool.submit(schedule, new))
                wait(others, timeout=0.03)  # it may have to wait for the rename

        with database.write() as tx:
            event.listen(tx, "after_cursor_execute", interrupt)
            rename_monitor(tx, old, new, 3.0)
        return [each.result() for each in others]

    with closing(Database(postgres_url, create=True)) as database, ThreadPoolExecutor(1) as pool:
        with database.write() as tx:
            monitors.ensure(tx, "name0", 1.0)
            monitors.update(tx, "name0", status="regression")
            monitors.update_set(tx, "name0", "full", last_verdict_at=1.0)
        step = 0
        while rename_interrupted(f"name{step}", f"name{step + 1}", step):
            step += 1
        with database.read() as tx:
            (state,), (case_set,) = monitors.all_states(tx).values(), monitors.all_sets(tx)
    assert step > 10
    assert (state.name, state.first_seen_at, state.status) == (f"name{step + 1}", 1.0, "regression")
    assert (case_set.monitor, case_set.last_verdict_at) == (state.name, 1.0)
