"""Putting news in the outbox, in the transaction that makes it true."""

from typing import Any
from urllib.parse import quote

import msgspec
from sqlalchemy import Connection

from driftd.config.models import Config, Topic
from driftd.results import RunResult
from driftd.store import outbox
from driftd.store.incidents import Incident


def link(config: Config, *path: object) -> str:
    """The address of a page of the daemon."""
    return (config.external_url or f"http://{config.listen}").rstrip("/") + "".join(
        f"/{quote(str(part), safe='')}" for part in path
    )


def announce_incident(tx: Connection, config: Config, topic: Topic, incident: Incident, now: float) -> None:
    details = {"incident": incident, "url": link(config, "incidents", incident.id)}
    _announce(tx, config, topic, incident.monitor, details, now)


def announce_run(tx: Connection, config: Config, result: RunResult) -> None:
    details = {"run": result, "url": link(config, "runs", result.id)}
    _announce(tx, config, "regression_test.completed", result.monitor, details, result.finished_at)


def _announce(tx: Connection, config: Config, topic: Topic, monitor: str, details: dict[str, Any], now: float) -> None:
    receivers = [
        name
        for name, receiver in config.notify.items()
        if topic in receiver.events and (not receiver.monitors or monitor in receiver.monitors)
    ]
    if receivers:
        outbox.add(tx, receivers, monitor, topic, msgspec.to_builtins({"monitor": monitor, **details}), now)
