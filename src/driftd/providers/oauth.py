"""Access tokens from OAuth 2.0 client credentials (RFC 6749, section 4.4)."""

import asyncio
import base64
import math
import time
from urllib.parse import quote, urlencode

from driftd.answers import FaultKind
from driftd.config.models import OAuthConfig
from driftd.providers.bodies import Reply
from driftd.providers.credentials import fits_a_header
from driftd.providers.documents import BadDocument, parse
from driftd.providers.failure import Failure
from driftd.providers.rejections import Rejection
from driftd.providers.transport import Transport, layered

EARLY_SECONDS = 60.0  # a token is renewed this long before it expires, or half way through a shorter life
REFUSAL_SECONDS = 30.0  # how long a refusal stands, as asking again for every case can get a client locked out
_HEADERS = {"Accept": "application/json", "Content-Type": "application/x-www-form-urlencoded", "User-Agent": "driftd"}


class TokenSource:
    """Holds one token for all of a provider's calls, and renews it once however many are waiting."""

    def __init__(self, config: OAuthConfig, transport: Transport) -> None:
        self._config = config
        self._transport = transport
        self._lock = asyncio.Lock()
        self._token = ""
        self._renew_at = 0.0
        self._secret_in_body = False
        self._failure: Failure | None = None
        self._failed_at = 0.0
        self._failed_secret = ""

    async def token(self, secret: str) -> str:
        asked_at = time.monotonic()
        async with self._lock:
            if self._token and time.time() < self._renew_at:
                return self._token
            if self._failure and secret == self._failed_secret:
                stands_for = 0.0 if self._failure.temporary else REFUSAL_SECONDS
                if asked_at < self._failed_at + stands_for:
                    raise self._failure.with_traceback(None)
            try:
                await self._renew(secret)
            except Failure as failure:
                # A slow token server is no sign that the model has slowed down.
                kind = FaultKind.CONNECTION if failure.kind is FaultKind.TIMEOUT else failure.kind
                text = f"no token from oauth.token_url: {failure}"
                self._failure = Failure(kind, text, temporary=failure.temporary, wait=failure.wait)
                self._failed_at, self._failed_secret = time.monotonic(), secret
                raise self._failure from None
            return self._token

    def discard(self, token: str) -> None:
        """The provider refused this token. Another call may have replaced it already."""
        if token == self._token:
            self._token = ""

    async def _renew(self, secret: str) -> None:
        # The wall clock, unlike the monotonic one, runs on while a machine is suspended.
        asked_at = time.time()
        reply = await self._ask(secret, self._secret_in_body)
        # Servers take the secret either in a header or in the form, and do not say which.
        if reply.status in (400, 401, 403, 422):
            other = await self._ask(secret, not self._secret_in_body)
            if other.status == 200:
                reply, self._secret_in_body = other, not self._secret_in_body
        self._token, lifetime = _granted(reply)
        self._renew_at = asked_at + lifetime - min(EARLY_SECONDS, lifetime / 2)

    async def _ask(self, secret: str, in_body: bool) -> Reply:
        config, headers = self._config, dict(_HEADERS)
        form = {"grant_type": "client_credentials", "scope": " ".join(config.scope), "audience": config.audience}
        if in_body:
            form |= {"client_id": config.client_id, "client_secret": secret}
        else:
            pair = f"{quote(config.client_id, safe='')}:{quote(secret, safe='')}"
            headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        return await self._transport.exchange("POST", config.token_url, layered(headers), body)


def _granted(reply: Reply) -> tuple[str, float]:
    """The token and its life in seconds. No error quotes the whole reply, which may hold tokens."""
    try:
        document = parse(reply.message())
    except BadDocument:
        document = None
    fields = document if isinstance(document, dict) else {}
    if reply.status >= 300 or fields.get("error"):
        said = ": ".join(str(fields[key]) for key in ("error", "error_description") if fields.get(key))
        rejection = Rejection(reply.status, reply.headers, said)
        if reply.status >= 300 and rejection.temporary:
            raise Failure(FaultKind.SERVER, f"HTTP {reply.status} {said}", temporary=True, wait=rejection.wait())
        raise Failure(FaultKind.AUTH, f"check the URL, client and secret (HTTP {reply.status}) {said}")
    token = fields.get("access_token")
    if not (token and isinstance(token, str) and fits_a_header(token)):
        raise Failure(FaultKind.AUTH, "the reply holds no usable access_token")
    try:
        lifetime = float(fields["expires_in"])  # some servers send a string
    except (KeyError, TypeError, ValueError, OverflowError):
        lifetime = math.inf
    return token, lifetime if lifetime > 0 else math.inf  # then it is used until it is refused
