import signal
import threading
from contextlib import closing, suppress

import pytest
from sqlalchemy import text

from benchmarks.faults.world import World
from driftd.store.database import Database
from driftd.store.locks import BusyError, Locks
from tests.support.project import eventually

END_LOCK_SESSIONS = text(
    "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


def is_free(locks, name):
    with suppress(BusyError), locks.hold(name):
        return True
    return False


def test_a_lock_keeps_out_threads_and_processes_alike(database_url):
    with closing(Database(database_url)) as store, closing(Locks(store)) as one, closing(Locks(store)) as two:
        with one.hold("a"):
            assert [is_free(one, "a"), is_free(two, "a"), is_free(two, "b")] == [False, False, True]
        assert is_free(two, "a")


def test_a_lock_ends_with_its_killed_holder(tmp_path, database_url):
    released = threading.Event()
    with World(tmp_path, database_url) as world, closing(Locks(world.database)) as locks:
        world.on_call = lambda _: released.wait(60)
        world.save()
        holder = world.start("baseline", "support")
        world.until(lambda: world.calls)
        assert not is_free(locks, "monitor:support")
        holder.stop(signal.SIGKILL)
        released.set()
        with locks.hold("monitor:support", wait=60):
            pass


@pytest.mark.parametrize("contested", [False, True])
def test_a_lock_that_went_with_its_connection_is_taken_again_or_known_to_be_lost(postgres_url, contested):
    with closing(Database(postgres_url)) as store, closing(Locks(store)) as one, closing(Locks(store)) as two:
        with one.hold("a"):
            with one._guard:  # keeps it from reconnecting until the other has had its chance
                with store.write() as tx:
                    tx.execute(END_LOCK_SESSIONS)
                rival = two.hold("a" if contested else "b")
                rival.__enter__()
            if contested:
                eventually(lambda: one.was_lost("a"))
            else:
                assert is_free(one, "c")
                assert (one.was_lost("a"), is_free(two, "a")) == (False, False)
            rival.__exit__(None, None, None)
        assert (one.was_lost("a"), is_free(one, "a")) == (False, True)
