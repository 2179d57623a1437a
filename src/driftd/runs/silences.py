"""Silences hold back a monitor's notifications for a while. Its runs, findings and incidents go on as ever."""

from collections.abc import Sequence

from sqlalchemy import Connection

from driftd.config.models import Config, Topic
from driftd.config.schedule import DAY
from driftd.errors import UserError
from driftd.runs.notifications import announce_incident
from driftd.runs.runtime import Runtime
from driftd.store import events, incidents, monitors, silences
from driftd.store.events import Event
from driftd.store.silences import Silence
from driftd.text import printable, utc_time

LONGEST_SILENCE = 30 * DAY
_LONGEST_REASON = 2000


class BadSilenceError(UserError):
    """Its length or its reason is out of bounds."""


def silence(runtime: Runtime, names: Sequence[str], seconds: float, author: str, reason: str = "") -> list[Silence]:
    """A monitor that is silenced already gets the new end."""
    if not 0 < seconds <= LONGEST_SILENCE:
        raise BadSilenceError(f"a silence must last more than 0s and at most {LONGEST_SILENCE // DAY:.0f}d")
    if len(reason) > _LONGEST_REASON:
        raise BadSilenceError(f"a reason may have at most {_LONGEST_REASON:,} characters")
    config, now, author, reason = runtime.config, runtime.now(), printable(author), printable(reason.strip())
    for name in names:
        config.monitor(name)
    made = []
    with runtime.database.write() as tx:
        for name in sorted(set(names)):
            monitors.lock(tx, name, now)
            end_if_expired(tx, config, name, now)
            earlier = silences.find(tx, name)
            made.append(Silence(name, earlier.since if earlier else now, now + seconds, author, reason))
            silences.save(tx, made[-1])
            message = f"Until {utc_time(now + seconds)}. {reason}".strip()
            events.add(tx, Event(name, now, "silence.started", message, author))
    return made


def unsilence(runtime: Runtime, names: Sequence[str], author: str) -> list[Silence]:
    """End silences early, and return them. It is an error if none of the monitors has one."""
    config, now, ended = runtime.config, runtime.now(), []
    with runtime.database.write() as tx:
        for name in sorted(set(names)):
            config.monitor(name)
            monitors.lock(tx, name, now)
            if found := silences.find(tx, name):
                _end(tx, config, found, printable(author), now)
                ended.append(found)
    if not ended:
        raise UserError(f"{', '.join(names)}: there is no silence to end")
    return ended


def end_expired(runtime: Runtime) -> None:
    now = runtime.now()
    with runtime.database.read() as tx:
        names = silences.expired(tx, now)
    for name in names:
        with runtime.database.write() as tx:
            monitors.lock(tx, name, now)
            end_if_expired(tx, runtime.config, name, now)


def end_if_expired(tx: Connection, config: Config, name: str, now: float) -> None:
    """The caller has locked the monitor's row."""
    if (found := silences.find(tx, name)) and found.until <= now:
        _end(tx, config, found, None, now)


def _end(tx: Connection, config: Config, ended: Silence, author: str | None, now: float) -> None:
    """Announce what is still open, unless it was both announced before the silence and acknowledged."""
    silences.remove(tx, ended.monitor)
    events.add(tx, Event(ended.monitor, now, "silence.ended", "", author))
    for incident in incidents.still_open(tx, ended.monitor):
        held_back = incident.changed_at >= ended.since
        if held_back or incident.acknowledged_at is None:
            topic: Topic = "incident.escalated" if held_back and incident.opened_at < ended.since else "incident.opened"
            announce_incident(tx, config, topic, incident, now, after_silence="news" if held_back else "reminder")
