"""Notifications, written in the transaction that causes them and delivered afterwards."""

import uuid
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Column, Connection, Double, Integer, Table, Text

from driftd.store.columns import Id, Json, metadata

outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("message_id", Text, nullable=False),
    Column("receiver", Text, nullable=False),
    Column("monitor", Text, nullable=False),
    Column("topic", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("next_attempt_at", Double, index=True),  # None once delivered
    Column("delivered_at", Double),
    Column("last_error", Text),
    Column("payload", Json(dict[str, Any]), nullable=False),
)


def add(
    tx: Connection, receivers: Iterable[str], monitor: str, topic: str, payload: dict[str, Any], now: float
) -> None:
    shared = {"monitor": monitor, "topic": topic, "payload": payload, "created_at": now, "next_attempt_at": now}
    for receiver in receivers:
        tx.execute(outbox.insert(), {"message_id": f"msg_{uuid.uuid4().hex}", "receiver": receiver, **shared})
