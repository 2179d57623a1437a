"""SigV4 with botocore's chain of credentials."""

import asyncio
import logging
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import RefreshableCredentials
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from botocore.session import Session

from driftd.answers import FaultError, FaultKind
from driftd.providers.kind import Signature

# It logs session tokens at DEBUG.
logging.getLogger("botocore").setLevel(logging.WARNING)


class Signer:
    def __init__(self, service: str, region: str, profile: str | None) -> None:
        self._service = service
        self._region = region
        self._profile = profile
        self._credentials: Any = None
        self._loading = asyncio.Lock()

    def forget(self) -> None:
        """Keys from a file may have been replaced. Those that expire renew themselves."""
        if not isinstance(self._credentials, RefreshableCredentials):
            self._credentials = None

    async def sign(self, method: str, url: str, body: bytes) -> Signature:
        async with self._loading:
            held = self._credentials
            current = held is not None and not (isinstance(held, RefreshableCredentials) and held.refresh_needed())
            # Finding or renewing credentials can block on the network, which must not hold up other providers.
            keys = held.get_frozen_credentials() if current else await asyncio.to_thread(self._load)
        request = AWSRequest(method, url, {"Content-Type": "application/json"}, body)
        SigV4Auth(keys, self._service, self._region).add_auth(request)
        return Signature(dict(request.headers), [keys.access_key, keys.secret_key, keys.token or ""])

    def _load(self) -> Any:
        try:
            self._credentials = found = self._credentials or Session(profile=self._profile).get_credentials()
            if found is None:
                raise NoCredentialsError
            return found.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            raise FaultError(FaultKind.AUTH, f"no usable AWS credentials: {error}") from None
