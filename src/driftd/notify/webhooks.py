"""JSON webhooks, signed to the Standard Webhooks specification."""

import base64
from datetime import UTC, datetime
from typing import Any

import msgspec
from standardwebhooks import Webhook

from driftd.errors import UserError
from driftd.notify import http

_SHORTEST_KEY = 16


def signers(secrets: str | None) -> list[Webhook]:
    """There may be several secrets, apart by white space, while one replaces another."""
    keys = []
    for secret in (secrets or "").split():
        try:
            encoded = secret.removeprefix("whsec_").rstrip("=")
            keys.append(base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True))
        except ValueError:
            keys.append(b"")
    if any(len(key) < _SHORTEST_KEY for key in keys):
        raise UserError(
            f"must be whsec_ and the base64 of at least {_SHORTEST_KEY} random bytes; "
            'make one with: echo "whsec_$(openssl rand -base64 32)"'
        )
    return [Webhook(key) for key in keys]


def post(url: str, signed_by: list[Webhook], message_id: str, topic: str, at: float, data: dict[str, Any]) -> None:
    """The id and the body are the same at every attempt; the signature covers the time of this one."""
    body = msgspec.json.encode({"type": topic, "timestamp": datetime.fromtimestamp(at, UTC), "data": data})
    now = datetime.now(UTC)
    headers = {"Content-Type": "application/json", "webhook-id": message_id}
    headers["webhook-timestamp"] = str(int(now.timestamp()))
    if signed_by:
        headers["webhook-signature"] = " ".join(signer.sign(message_id, now, body.decode()) for signer in signed_by)
    http.send("POST", url, headers, body)
