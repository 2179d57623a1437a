"""One HTTP exchange, bounded in time and size.

Requests go straight to httpx's aiohttp transport. That leaves out cookies and redirects, which are unwanted here, and
most of httpx's CPU per call.
"""

import asyncio
import logging
import os
import ssl
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from ipaddress import ip_address, ip_network
from typing import NamedTuple, cast
from urllib.request import getproxies, proxy_bypass

from driftd.answers import FaultKind
from driftd.providers.lean_imports import lean_imports

with lean_imports():
    import aiohttp
    import httpx
    from httpx_aiohttp import AiohttpTransport

Headers = httpx.Headers

MAX_REPLY_BYTES = 8 * 1024 * 1024

# It logs whole URLs at INFO.
logging.getLogger("httpx").setLevel(logging.WARNING)


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]  # names in lower case
    body: bytes
    seconds: float


class Failure(Exception):
    """One attempt failed. Its text is as the provider wrote it, and may hold secrets."""

    def __init__(self, kind: FaultKind, text: str, *, temporary: bool = False, wait: float | None = None) -> None:
        super().__init__(text)
        self.kind = kind
        self.temporary = temporary
        self.wait = wait


def layered(*layers: Mapping[str, str]) -> Headers:
    """Later layers replace a header of earlier ones, whatever its letter case."""
    named = {name.lower(): (name, value) for layer in layers for name, value in layer.items()}
    return Headers(list(named.values()), encoding="utf-8")


class Transport:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._pools: dict[str, AiohttpTransport] = {}

    async def exchange(self, method: str, address: str, headers: Headers, body: bytes) -> Reply:
        try:
            url, origin = _parsed(address)
            pool = self._pools.get(origin) or self._pools.setdefault(origin, _pool_for(url))
            started = time.perf_counter()
            async with asyncio.timeout(self._timeout):
                response = await pool.handle_async_request(_request(method, url, headers, body))
                stream = cast(httpx.AsyncByteStream, response.stream)
                try:
                    content = await _read(stream)
                finally:
                    await stream.aclose()
        except (TimeoutError, httpx.TimeoutException):
            text = f"no complete reply within {self._timeout:g} s; raise timeout if the model needs longer"
            raise Failure(FaultKind.TIMEOUT, text, temporary=True) from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            raise Failure(FaultKind.BAD_REQUEST, f"the URL cannot be used: {error}") from None
        except (httpx.TransportError, aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise _connection_failure(error.__cause__ if isinstance(error, httpx.TransportError) else error) from None
        except UnicodeError:  # in the status line
            raise _not_http() from None
        seconds = time.perf_counter() - started
        received = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in response.headers.raw}
        return Reply(response.status_code, received, _inflated(content, received.get("content-encoding")), seconds)

    async def aclose(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].aclose()


@lru_cache(maxsize=256)
def _parsed(address: str) -> tuple[httpx.URL, str]:
    url = httpx.URL(address)
    return url, f"{url.scheme}://{url.netloc.decode()}"


def _request(method: str, url: httpx.URL, headers: Headers, body: bytes) -> httpx.Request:
    # With a stream, httpx adds no headers of its own; aiohttp adds Host and Content-Length.
    request = httpx.Request(method, url, stream=httpx.ByteStream(body))
    request.headers = headers  # shared, as the transport does not change them
    request.read()
    return request


def _pool_for(url: httpx.URL) -> AiohttpTransport:
    proxy = _proxy_for(url)
    secure = url.scheme == "https" or (proxy is not None and proxy.url.scheme == "https")
    # Loading the authorities is slow, and plain HTTP needs none.
    tls = _tls(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")) if secure else _tls_without_authorities()
    # The limiter bounds connections, so no request ever waits for the pool.
    return AiohttpTransport(verify=tls, proxy=proxy, limits=httpx.Limits(max_connections=None, keepalive_expiry=15))


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or _exempt(url, proxies.get("no", "")):
        return None
    try:
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):
        proxy = None
    if proxy is None or proxy.url.scheme not in ("http", "https"):
        raise Failure(FaultKind.LOCAL, f"the proxy for {url.scheme} in the environment must be an http(s):// URL")
    return proxy


def _exempt(url: httpx.URL, no_proxy: str) -> bool:
    for entry in no_proxy.split(","):
        with suppress(ValueError):  # the standard library knows names, but not ranges such as 10.0.0.0/8
            if ip_address(url.host) in ip_network(entry.strip(), strict=False):
                return True
    return bool(proxy_bypass(url.netloc.decode()))


@cache
def _tls(file: str | None, directory: str | None) -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        source = f"SSL_CERT_FILE ({file})" if file else f"SSL_CERT_DIR ({directory})"
        raise Failure(FaultKind.LOCAL, f"cannot load certificates from {source}: {error}") from None


@cache
def _tls_without_authorities() -> ssl.SSLContext:
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


async def _read(stream: httpx.AsyncByteStream) -> bytes:
    content = bytearray()
    async for chunk in stream:
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            raise _too_large()
    return bytes(content)


def _inflated(content: bytes, encoding: str | None) -> bytes:
    if not content or not encoding or encoding.lower() == "identity":
        return content
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # gzip or deflate
    with suppress(zlib.error):
        content = inflater.decompress(content, MAX_REPLY_BYTES + 1)
    if len(content) > MAX_REPLY_BYTES:
        raise _too_large()
    if not inflater.eof:
        raise Failure(FaultKind.BAD_REPLY, f"the reply's encoding cannot be read: {encoding}")
    return content


def _too_large() -> Failure:
    return Failure(FaultKind.BAD_REPLY, f"the reply is over the limit of {MAX_REPLY_BYTES >> 20} MiB")


def _not_http() -> Failure:
    return Failure(FaultKind.BAD_REPLY, "the reply is not valid HTTP; check the scheme and port of base_url")


def _connection_failure(error: BaseException | None) -> Failure:
    # aiohttp's own text for these would quote the URL.
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return Failure(FaultKind.CONNECTION, f"the proxy answered HTTP {error.status}", temporary=error.status >= 500)
    if isinstance(error, aiohttp.ClientResponseError):
        return _not_http()
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", "")
        text = f"the certificate of {error.host} is not trusted ({cause}); for a private authority, set SSL_CERT_FILE"
        return Failure(FaultKind.CONNECTION, text)
    if isinstance(error, aiohttp.ClientConnectorError):
        whom = "the proxy at " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
        cause = "refused" if isinstance(error.os_error, ConnectionRefusedError) else error.strerror or "failed"
        text = f"cannot connect to {whom}{error.host}:{error.port}: {cause}"
        return Failure(FaultKind.CONNECTION, text, temporary=True)
    text = f"the connection broke before the reply was complete ({type(error).__name__})"
    return Failure(FaultKind.CONNECTION, text, temporary=True)
