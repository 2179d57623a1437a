"""When each set is next due. It is stored with the run that moves it, so a slot is served exactly once."""

from collections.abc import Mapping

from sqlalchemy import Connection

from driftd.config.models import MonitorConfig
from driftd.config.schedule import Schedule
from driftd.store import counters, monitors, runs
from driftd.store.monitors import SetState

# Time for a run and its confirmation to finish.
_GRACE_SECONDS = 300.0
_LONGEST_LATENESS = 3600.0
# Clocks that differ by more than this have been set back, rather than merely disagreeing between replicas.
_CLOCK_SKEW = 300.0
_MOST_MISSED_COUNTED = 10_000


def verdict_deadline(schedule: Schedule, last_verdict: float) -> float:
    """A set is stale after two slots without a verdict, or an hour after one, whichever comes first."""
    due = schedule.after(last_verdict)
    return min(schedule.after(due), due + _LONGEST_LATENESS) + _GRACE_SECONDS


def align(tx: Connection, name: str, monitor: MonitorConfig, stored: Mapping[str, SetState], now: float) -> None:
    """Follow the config. A slot missed during downtime stays due, which gives one catch-up run."""
    schedules = monitor.schedule.by_set(name)
    for case_set, schedule in schedules.items():
        state = stored.get(case_set)
        unchanged = state is not None and state.schedule == repr(schedule)
        if not unchanged or (state and (state.next_due_at or 0) > schedule.after(now + _CLOCK_SKEW)):
            times = {"next_due_at": schedule.after(now), "verdict_deadline": verdict_deadline(schedule, now)}
            monitors.update_set(tx, name, case_set, schedule=repr(schedule), **times)
    for case_set, state in stored.items():
        if case_set not in schedules and state.schedule is not None:
            monitors.update_set(tx, name, case_set, schedule=None, next_due_at=None, verdict_deadline=None)


def serve_slot(tx: Connection, name: str, case_set: str, schedule: Schedule, slot: float, now: float) -> float | None:
    """Move on to the first slot after `now`. Return the slot to record: None if a clock set back repeated it."""
    missed, following = 0, schedule.after(slot)
    while following <= now and missed < _MOST_MISSED_COUNTED:
        missed, following = missed + 1, schedule.after(following)
    counters.add(tx, name, {("missed_slots", case_set): missed})
    monitors.update_set(tx, name, case_set, next_due_at=schedule.after(max(now, slot)))
    return None if runs.slot_is_served(tx, name, case_set, slot) else slot
