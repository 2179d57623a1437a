"""Storing what happens to findings and incidents: the rows, their log and the notifications, together."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace
from sqlalchemy import Connection

from driftd.commands import command
from driftd.config.models import Config, Topic
from driftd.detection.known import ERRING_CASES
from driftd.errors import UserError
from driftd.findings import Kind, is_downgrade
from driftd.incidents.states import State, TrackedFinding
from driftd.results import RunResult
from driftd.runs.consent import UnseenChangeError
from driftd.runs.notifications import announce_incident
from driftd.runs.runtime import Runtime
from driftd.store import counters, events, findings, incidents, monitors
from driftd.store.events import Event
from driftd.store.incidents import Incident
from driftd.text import printable

if TYPE_CHECKING:  # it brings NumPy, which an acknowledgement does not need
    from driftd.incidents.assessment import IncidentChange

_TOPICS: dict[str, Topic] = {
    "opened": "incident.opened",
    "escalated": "incident.escalated",
    "worsened": "incident.escalated",
    "recovered": "incident.resolved",
}


def store_findings(
    tx: Connection,
    config: Config,
    result: RunResult,
    baseline_id: int | None,
    tracked: Sequence[TrackedFinding],
    changes: Sequence["IncidentChange"],
) -> list[Incident]:
    """For findings that have no cause to look for. Return the incidents that changed."""
    return log_changes(tx, config, result, changes, save_findings(tx, result, baseline_id, tracked, changes))


def save_findings(
    tx: Connection,
    result: RunResult,
    baseline_id: int | None,
    tracked: Sequence[TrackedFinding],
    changes: Sequence["IncidentChange"],
) -> dict[str, int]:
    """Return the ids of the incidents, by subject."""
    name, now = result.monitor, result.finished_at
    if not tracked:
        return {}
    ids = {incident.subject: incident.id for incident in incidents.still_open(tx, name)}
    for change in changes:
        subject = change.kind.subject
        if change.action == "opened":
            ids[subject] = incidents.add(tx, name, subject, now, baseline_id=baseline_id, causes=())
        elif change.action == "recovered":
            incidents.update(tx, ids[subject], closed_at=now, resolution="recovered")
    # Copies, since the transaction may be tried again.
    rows = [replace(each) for each in tracked if each.ended_at is None or each.ended_at >= result.started_at]
    for each in rows:
        if each.opened_at is not None and each.incident_id is None:
            each.incident_id, each.opened_at = ids[each.finding.kind.subject], now
    findings.save(tx, name, rows)
    findings.forget_dismissed(tx, name, now)
    return ids


def log_changes(
    tx: Connection, config: Config, result: RunResult, changes: Sequence["IncidentChange"], ids: Mapping[str, int]
) -> list[Incident]:
    """Log and announce them. Return the incidents that changed."""
    name, now, changed = result.monitor, result.finished_at, []
    for change in changes:
        changed.append(incident := incidents.get(tx, ids[change.kind.subject]))
        if change.action in ("opened", "escalated"):
            counters.add(tx, name, {("incidents", change.kind.value): 1})
        finding = next(iter(change.findings), None)
        events.add(tx, Event(name, now, f"incident.{change.action}", "", None, result.id, incident.id, finding))
        if topic := _TOPICS.get(change.action):
            announce_incident(tx, config, topic, incident, now)
        if change.downgraded:
            announce_incident(tx, config, "incident.downgraded", incident, now)
    return changed


def end_findings(
    tx: Connection,
    config: Config,
    name: str,
    actor: str,
    reason: str,
    now: float,
    *,
    retired: bool = False,
    answered: bool = False,
    sparing: Collection[int | None] = (),
) -> list[int]:
    """With a new baseline, changed answers are accepted. Return the accepted incidents.

    An outage is over only if the model `answered` for that baseline. The finding on cases that keep erring goes on
    unless the monitor is `retired`. So do the findings in `sparing`, whose cases kept their old answers.
    """
    live = findings.live(tx, name)
    for each in (each for each in live if each.id not in sparing):
        if retired or each.finding.kind is not Kind.ERRORS:
            each.move(State.ACCEPTED, now)
        elif answered and each.finding.signal != ERRING_CASES:
            each.move(State.DISMISSED if each.state is State.WAITING else State.RECOVERED, now)
    going_on = {each.incident_id for each in live if each.ended_at is None}
    standing = incidents.still_open(tx, name)
    ended = [incident for incident in standing if incident.id not in going_on]
    findings.save(tx, name, live)
    for incident in (each for each in standing if each.id in going_on):
        if is_downgrade(incident.findings, (rest := incidents.get(tx, incident.id)).findings):
            announce_incident(tx, config, "incident.downgraded", rest, now)
    for incident in ended:
        resolution = "retired" if retired else "recovered" if incident.kind is Kind.ERRORS else "accepted"
        incidents.update(tx, incident.id, closed_at=now, resolution=resolution)
        events.add(tx, Event(name, now, f"incident.{resolution}", reason, actor, None, incident.id))
        announce_incident(tx, config, "incident.resolved", incidents.get(tx, incident.id), now)
    for each in live:
        if each.state is State.ACCEPTED and (each.incident_id is None or each.incident_id in going_on):
            events.add(
                tx, Event(name, now, "finding.accepted", reason, actor, each.run_id, each.incident_id, each.finding)
            )
    return [incident.id for incident in ended if retired or incident.kind is not Kind.ERRORS]


def open_up_to(tx: Connection, name: str, finding_id: int) -> list[int]:
    """What a message that ended with this finding showed, and is still open: its incident's findings until then."""
    last = findings.find(tx, name, finding_id)
    if last is None or last.incident_id is None or last.opened_at is None:
        raise UserError(f"{name}: none of its incidents has a finding {finding_id}")
    incident = incidents.get(tx, last.incident_id)
    seen = [each.id for each in incident.findings if each.opened_at <= last.opened_at]
    if incident.closed_at is not None or not seen:
        what = "has changed" if incident.closed_at is None else "has closed"
        raise UnseenChangeError(
            f"{name}: incident {incident.id} {what} since then, so nothing was acknowledged; "
            f"see `{command('status', name)}`"
        )
    return seen


def acknowledge(
    runtime: Runtime,
    name: str,
    actor: str,
    note: str = "",
    *,
    only: Collection[int] | None = None,
    shown: tuple[int, Collection[int]] | None = None,
) -> list[Incident]:
    """Mark a monitor's open findings as seen, or `only` some of them. They stay open; a worse one is unseen again.

    `shown` is the incident on the person's page, with its findings. If it has gained one since, nothing is marked.
    """
    runtime.config.monitor(name)
    now, actor = runtime.now(), printable(actor)
    with runtime.database.write() as tx:
        monitors.lock(tx, name, now)
        standing = incidents.still_open(tx, name)
        if shown is not None:
            standing = [incident for incident in standing if incident.id == shown[0]]
            if not standing or any(finding.id not in shown[1] for finding in standing[0].findings):
                what = "has got worse" if standing else "has closed"
                raise UnseenChangeError(
                    f"{name}: incident {shown[0]} {what} since this page was loaded, so nothing was acknowledged; "
                    "look at the monitor again"
                )
        if not standing:
            raise UserError(f"{name}: there is no open incident to acknowledge")
        open_ids = [finding.id for incident in standing for finding in incident.findings]
        if missing := sorted(set(only or ()) - set(open_ids)):
            listed = ", ".join(map(str, open_ids))
            raise UnseenChangeError(f"{name}: finding {missing[0]} is not open; the open findings are {listed}")
        chosen = set(only or open_ids)
        marks = {
            (each.acknowledged_by, each.acknowledged_note)
            for it in standing
            for each in it.findings
            if each.id in chosen
        }
        if shown is not None and marks == {(actor, printable(note))}:  # a second click
            return standing
        findings.acknowledge(tx, chosen, actor, now)
        marked = [incident.id for incident in standing if any(each.id in chosen for each in incident.findings)]
        events.add(tx, *(Event(name, now, "incident.acknowledged", note, actor, None, each) for each in marked))
        return [incidents.get(tx, each) for each in marked]
