"""What retention may remove. Each function removes one short batch, and returns how many rows that was."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Select, select, tuple_

from driftd.store.counters import spending
from driftd.store.events import events
from driftd.store.findings import findings
from driftd.store.incidents import incidents
from driftd.store.monitors import case_sets, monitors
from driftd.store.outbox import RUN_REPORT, outbox
from driftd.store.pages import pages
from driftd.store.pins import pins
from driftd.store.requests import requests
from driftd.store.reviews import reviews
from driftd.store.runs import RUNNING, new_id, run_samples, runs

_ROWS = 2000
# A run takes its result with it, and that can be large.
_RUNS = 100


def old_answers(tx: Connection, before: float) -> int:
    # Ids start with the time, so the index on them leads straight to the old samples.
    early = run_samples.c.run_id < new_id(max(0.0, before) + 1)
    expired = select(runs.c.id).where(runs.c.id == run_samples.c.run_id, _expired(tx, before)).exists()
    return _remove(tx, run_samples.c.id, early & expired)


def old_runs(tx: Connection, before: float) -> int:
    return _remove(tx, runs.c.id, _expired(tx, before), _RUNS)


def old_events(tx: Connection, before: float) -> int:
    """An incident's log stays with it."""
    return _remove(tx, events.c.id, (events.c.at < before) & events.c.incident_id.is_(None))


def old_requests(tx: Connection, before: float) -> int:
    """Those that failed, or whose monitor left the config. The log keeps what became of them."""
    return _remove(tx, requests.c.id, requests.c.at < before)


def old_spending(tx: Connection, before_day: int) -> int:
    keys = (spending.c.day, spending.c.account)
    batch = select(*keys).where(spending.c.day < before_day).limit(_ROWS)
    return tx.execute(spending.delete().where(tuple_(*keys).in_(batch))).rowcount


def old_reviews(tx: Connection, ungraded_before: float, graded_before: float) -> int:
    stale = (reviews.c.answered_at < ungraded_before) & reviews.c.reviewed_at.is_(None)
    return _remove(tx, reviews.c.id, stale | (reviews.c.reviewed_at < graded_before))


def delivered_notices(tx: Connection, before: float) -> int:
    return _remove(tx, outbox.c.id, outbox.c.delivered_at < before, _RUNS)


def undeliverable_notices(tx: Connection, before: float, receivers: Collection[str]) -> int:
    """News of an incident waits for as long as its receiver is in the config."""
    dispensable = (outbox.c.topic == RUN_REPORT) | outbox.c.receiver.not_in(receivers)
    return _remove(
        tx, outbox.c.id, (outbox.c.created_at < before) & outbox.c.delivered_at.is_(None) & dispensable, _RUNS
    )


def abandoned_pages(tx: Connection, closed_before: float) -> int:
    """Those of receivers that were never told that the incident ended."""
    closed = select(incidents.c.id).where(incidents.c.closed_at < closed_before)
    waiting = select(outbox.c.receiver).where(outbox.c.next_attempt_at.is_not(None))
    return _remove(tx, pages.c.message_id, pages.c.incident_id.in_(closed) & pages.c.receiver.not_in(waiting))


def _expired(tx: Connection, before: float) -> ColumnElement[bool]:
    """Old runs that nothing rests on."""
    candidates = tx.scalars(select(monitors.c.candidate).where(monitors.c.candidate.is_not(None)))
    condition = (
        (runs.c.started_at < before) & ~runs.c.evidence & (runs.c.status != RUNNING) & (runs.c.kind != "baseline")
    )
    condition &= runs.c.id.not_in([candidate.gate_run_id for candidate in candidates if candidate.gate_run_id])
    for reference in (case_sets.c.last_verdict_run_id, pins.c.gate_run_id, findings.c.run_id):
        condition &= runs.c.id.not_in(select(reference).where(reference.is_not(None)))
    return condition


def _remove(tx: Connection, key: Column[Any], condition: ColumnElement[bool], limit: int = _ROWS) -> int:
    """A row that is being changed is left for the next time: it may be about to be needed."""
    batch: Select[Any] = select(key).where(condition).limit(limit).with_for_update(skip_locked=True)
    return tx.execute(key.table.delete().where(key.in_(tx.scalars(batch).all()))).rowcount
