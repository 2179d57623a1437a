"""Acknowledging one change of a model on all of its monitors at once."""

from driftd.errors import UserError
from driftd.runs.consent import UnseenChangeError
from driftd.runs.runtime import Runtime
from driftd.store import events, findings, monitors, onsets
from driftd.store.events import Event
from driftd.text import printable


class NoSuchChangeError(UserError):
    def __init__(self, number: object) -> None:
        super().__init__(f"there is no change {number}")


def acknowledge_change(
    runtime: Runtime, change_id: int, actor: str, note: str = "", revision: int | None = None
) -> list[str]:
    """Mark its open findings as seen, and return the monitors that had unseen ones.

    `revision` is that of the view that the person saw. Findings that have opened since stay unacknowledged.
    """
    now, actor = runtime.now(), printable(actor)
    with runtime.database.write() as tx:
        if not (members := onsets.of_change(tx, change_id)):
            raise NoSuchChangeError(change_id)
        latest = max(each.position or 0 for each in members)
        if revision is not None and not 1 <= revision <= latest:
            raise UserError(f"change {change_id} has no revision {revision}; its latest is {latest}")
        for name in sorted({each.monitor for each in members}):
            monitors.lock(tx, name, now)
        standing = [each for each in onsets.of_change(tx, change_id) if each.ended_at is None]
        if not standing:
            raise UnseenChangeError(f"change {change_id} has no open incident, so nothing was acknowledged")
        seen = [each for each in standing if (each.position or 0) <= (revision or latest)]
        marked = [each for each in seen if each.acknowledged_at is None]
        findings.acknowledge(tx, [each.finding_id for each in marked], actor, now)
        touched = dict.fromkeys((each.monitor, each.incident_id) for each in marked)
        events.add(tx, *(Event(name, now, "incident.acknowledged", note, actor, None, each) for name, each in touched))
    return sorted({each.monitor for each in marked})
