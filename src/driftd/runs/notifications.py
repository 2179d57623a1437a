"""Putting news in the outbox, in the transaction that makes it true."""

import hashlib
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import quote

import msgspec
from sqlalchemy import Connection

from driftd.config.models import Config, Receiver, Topic
from driftd.config.pins.pin import ModelRef
from driftd.results import RunResult
from driftd.runs.related.models import on_model
from driftd.store import baselines, monitors, onsets, outbox, pages, pins, silences
from driftd.store.incidents import Incident


def link(config: Config, *path: object) -> str:
    """The address of a page of the daemon."""
    return (config.external_url or f"http://{config.listen}").rstrip("/") + "".join(
        f"/{quote(str(part), safe='')}" for part in path
    )


def identity_of(receiver: Receiver) -> str:
    """Stays the same when the receiver is renamed, and gives away nothing of its URL."""
    source = receiver.url.get_secret_value() if receiver.url else receiver.url_env or receiver.url_file
    return _slow_hash(f"{receiver.kind} {source}")


@lru_cache(maxsize=256)
def _slow_hash(text: str) -> str:
    """Slow and short, since a URL may hold a weak password."""
    return hashlib.pbkdf2_hmac("sha256", text.encode(), b"driftd receiver", 10_000, 4).hex()


def announce_incident(
    tx: Connection,
    config: Config,
    topic: Topic,
    incident: Incident,
    now: float,
    *,
    after_silence: Literal["news", "reminder"] | None = None,
) -> None:
    """`after_silence` says whether the silence held something back, or the incident is as it was before."""
    if not config.notify:
        return
    silence = silences.find(tx, incident.monitor)
    # An alert that was raised before the silence must still be resolved.
    ends_alert = topic in ("incident.resolved", "incident.downgraded")
    if silence and not (ends_alert and incident.opened_at < silence.since):
        return
    state, changed = monitors.find(tx, incident.monitor), ModelRef("", "")
    baseline_id = incident.baseline_id or (state and state.baseline_id)
    if baseline_id:
        pin = pins.content(tx, baselines.get(tx, baseline_id).pin_id)
        changed = (pin.judge if incident.subject == "judge" else None) or pin.target
    elif settings := config.monitors.get(incident.monitor):
        changed = ModelRef(settings.provider, settings.model)
    details = {"provider": changed.provider, "model": changed.model, "incident": incident}
    details["url"] = link(config, "incidents", incident.id)
    if after_silence:
        details["after_silence"] = after_silence
    if silence and topic == "incident.downgraded":
        details["silenced"] = True
    if change := _change_of(tx, config, incident, all_news=ends_alert or after_silence is not None):
        details["change"] = change
    _announce(tx, config, topic, incident.monitor, details, now, incident if ends_alert else None)


def _change_of(tx: Connection, config: Config, incident: Incident, *, all_news: bool) -> dict[str, Any] | None:
    """The change of a model that the gravest of the incident's news is part of."""
    news = (each for each in incident.findings if all_news or each.opened_at == incident.changed_at)
    first = min(news, key=lambda each: (each.rank[0], not each.is_of_model, -each.opened_at), default=None)
    onset = next((each for each in onsets.of_incident(tx, incident.id) if first and each.finding_id == first.id), None)
    if onset is None or onset.change_id is None:
        return None
    return {
        "id": onset.change_id,
        "url": link(config, "changes", onset.change_id),
        "provider": onset.provider,
        "model": onset.model,
        "monitors": len(on_model(tx, config, onset.provider, onset.model)),
        "alert": onset.alert_id,
    }


def announce_run(tx: Connection, config: Config, result: RunResult) -> None:
    details = {"run": result, "url": link(config, "runs", result.id)}
    _announce(tx, config, "regression_test.completed", result.monitor, details, result.finished_at)


def _announce(
    tx: Connection,
    config: Config,
    topic: Topic,
    monitor: str,
    details: dict[str, Any],
    now: float,
    ended: Incident | None = None,
) -> None:
    labels = config.monitors[monitor].labels if monitor in config.monitors else {}
    receivers = {
        name: identity_of(receiver)
        for name, receiver in config.notify.items()
        if receiver.wants(topic)
        and (receiver.covers(monitor, labels) or (ended and _was_told(tx, name, receiver, ended)))
    }
    if receivers:
        payload = msgspec.to_builtins({"monitor": monitor, "labels": labels, **details})
        outbox.add(tx, receivers, monitor, topic, payload, now)


def _was_told(tx: Connection, name: str, receiver: Receiver, incident: Incident) -> bool:
    """Whoever heard of an incident hears of its end, though the monitor has other labels by now, or is gone."""
    paged = any(page.incident_id == incident.id for page in pages.still_open(tx, name, identity_of(receiver)))
    return paged or incident.id in outbox.incidents_told(tx, name, incident.monitor, incident.opened_at)
