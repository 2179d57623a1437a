"""Alerts on paging services: one for each change at a provider, resolved with the last of its incidents."""

from dataclasses import replace
from typing import TYPE_CHECKING

from driftd.config.models import Receiver
from driftd.findings import CRITICAL_KINDS
from driftd.reports.messages import compose, group_of, kind_of
from driftd.runs.notifications import identity_of
from driftd.runs.related.grouping import SAME_ALERT_SECONDS
from driftd.store import pages
from driftd.store.database import Database
from driftd.store.outbox import RUN_REPORT, Notice
from driftd.store.pages import Page

if TYPE_CHECKING:
    from driftd.notify.services import Service


def page(database: Database, name: str, receiver: Receiver, service: "Service", notice: Notice) -> None:
    """The caller is the only one sending to this receiver."""
    if notice.topic == RUN_REPORT:  # validation refuses to subscribe a pager to these
        return
    identity, incident_id = identity_of(receiver), notice.payload["incident"]["id"]
    with database.read() as tx:
        standing = pages.still_open(tx, name, identity)
    own = [each for each in standing if each.incident_id == incident_id]
    text = compose([notice])

    def alert() -> None:
        part = next((each for each in own if each.message_id == notice.message_id), None)
        if part is None:
            # An incident that got worse never joins its own alert, which someone may have acknowledged.
            keys = {each.key for each in own}
            part = _join(notice, [each for each in standing if receiver.group and each.key not in keys])
            with database.write() as tx:
                pages.add(tx, name, identity, part)
        if service.merges_alerts or part.key == _key(notice):
            service.send(text, part.key)

    def resolve(parts: list[Page]) -> None:
        shared = {each.key for each in standing if each not in parts}
        for part in parts:
            if part.key not in shared:
                service.send(replace(text, tone="success"), part.key)
        with database.write() as tx:
            pages.remove(tx, name, identity, parts)

    if notice.topic == "incident.resolved":
        resolve(own)
    elif notice.topic == "incident.downgraded":
        critical = [each for each in own if each.kind in CRITICAL_KINDS]
        has_ticket = any(each not in critical and each.message_id != notice.message_id for each in own)
        muted = notice.payload["incident"]["acknowledged_at"] or notice.payload.get("silenced")
        # What goes on needs an alert of its own, unless the page that told of it cannot be resolved.
        if critical and service.resolves_alerts and not (has_ticket or muted):
            alert()
        resolve(critical)
    elif own and notice.payload.get("after_silence") == "reminder":
        if service.merges_alerts:  # its alert is still open
            service.send(text, own[-1].key)
    else:
        alert()


def _key(notice: Notice) -> str:
    return f"driftd-{notice.message_id}"


def _join(notice: Notice, standing: list[Page]) -> Page:
    incident = notice.payload["incident"]
    cause = f"{kind_of(notice)[1]} {group_of(notice)}"
    for other in standing:
        if other.cause == cause and abs(notice.created_at - other.began_at) < SAME_ALERT_SECONDS:
            return Page(notice.message_id, other.key, incident["id"], cause, other.began_at)
    return Page(notice.message_id, _key(notice), incident["id"], cause, notice.created_at)
