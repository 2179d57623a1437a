"""A handful of the kills that `python -m benchmarks.faults` does by the hundred."""

from sqlalchemy import text

from benchmarks.faults.invariants import violations
from benchmarks.faults.kills import kill_round
from benchmarks.faults.world import World

DAMAGE = {
    "half stored": "DELETE FROM run_samples WHERE id = (SELECT min(id) FROM run_samples)",
    "is lost": "DELETE FROM run_results",
    "half a baseline": "DELETE FROM baseline_samples WHERE case_id = 'c0'",
    "served the slot": "UPDATE runs SET slot = NULL",
    "and counted": "UPDATE counters SET value = value + 1",
}


def test_nothing_is_lost_to_a_kill_and_the_invariants_would_say_so(tmp_path, database_url):
    with World(tmp_path, database_url) as world:
        outcome = kill_round(world, seed=5)
        assert outcome.answers_kept > 0 < outcome.interrupted
        assert world.processes[-1].stop() == 0

        assert "1 incidents" in str(violations(world))
        for complaint, damage in DAMAGE.items():
            assert complaint not in str(violations(world, expected_incidents=1))
            with world.database.write() as tx:
                tx.execute(text(damage))
            assert complaint in str(violations(world, expected_incidents=1))
