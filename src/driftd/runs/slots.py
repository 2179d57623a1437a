"""When each set is next due. It is stored with the run that moves it, so a slot is served exactly once."""

from collections.abc import Collection
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from driftd.config.models import Config
from driftd.config.schedule import Schedule
from driftd.store import counters, monitors, runs
from driftd.store.database import Database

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


def align(database: Database, config: Config, now: float, leave: Collection[str] = ()) -> None:
    """Follow the config, but for the monitors to `leave`. A slot missed in downtime stays due: one catch-up run."""
    with database.read() as tx:
        stored = {(state.monitor, state.case_set): state for state in monitors.all_sets(tx)}
    wanted = {
        (name, case_set): schedule
        for name, monitor in config.monitors.items()
        for case_set, schedule in monitor.schedule.by_set(name).items()
    }
    latest_due = {schedule: schedule.after(now + _CLOCK_SKEW) for schedule in set(wanted.values())}
    changes: dict[tuple[str, str], Schedule | None] = {
        key: None for key, state in stored.items() if key[0] in config.monitors and key not in wanted and state.schedule
    }
    for key, schedule in wanted.items():
        state = stored.get(key)
        if state is None or state.schedule != _signature(schedule) or (state.next_due_at or 0) > latest_due[schedule]:
            changes[key] = schedule
    changes = {key: new for key, new in changes.items() if key[0] not in leave}
    if changes:
        with database.write() as tx:
            for (name, case_set), new in sorted(changes.items()):
                monitors.lock(tx, name, now)
                if monitors.sets_of(tx, name).get(case_set) != stored.get((name, case_set)):
                    continue  # another process came first, and its slot may have been served already
                monitors.update_set(
                    tx,
                    name,
                    case_set,
                    schedule=new and _signature(new),
                    next_due_at=new and new.after(now),
                    verdict_deadline=new and verdict_deadline(new, now),
                )


def _signature(schedule: Schedule) -> str:
    return f"{schedule.cron or schedule.interval} {schedule.zone.key} +{schedule.offset}"


def schedule_in_force(tx: Connection, name: str, case_set: str) -> Schedule | None:
    """The config with which a run began may since have been reloaded, or be another machine's."""
    state = monitors.sets_of(tx, name).get(case_set)
    if state is None or state.schedule is None:
        return None
    when, zone, offset = state.schedule.rsplit(maxsplit=2)
    cron, interval = (when, 0.0) if " " in when else (None, float(when))
    return Schedule(cron, interval, ZoneInfo(zone), float(offset))


def serve_slot(tx: Connection, name: str, case_set: str, schedule: Schedule, slot: float, now: float) -> float | None:
    """Move on to the first slot after `now`. Return the slot to record: None if a clock set back repeated it."""
    missed, following = 0, schedule.after(slot)
    while following <= now and missed < _MOST_MISSED_COUNTED:
        missed, following = missed + 1, schedule.after(following)
    counters.add(tx, name, {("missed_slots", case_set): missed})
    monitors.update_set(tx, name, case_set, next_due_at=schedule.after(max(now, slot)))
    return None if runs.slot_is_served(tx, name, case_set, slot) else slot
