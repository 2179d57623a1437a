"""Chat, mail and paging services, through Apprise. Its logs and errors quote URLs, so none of them is passed on."""

import logging
import os
import re
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import requests
from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat

from driftd.errors import UserError
from driftd.notify.http import UNTRUSTED, DeliveryError, connection_problem
from driftd.notify.pagers import pager_of
from driftd.reports.messages import Text

log = logging.getLogger("driftd.notify")

TIMEOUT_SECONDS = 45.0
# URL arguments that would override the alert's key or the action.
_OVERRIDING = re.compile(r"(?:status|external_id|thirdparty|tid|dedup|alias|entity_id|action)=")

for _library in ("apprise", "urllib3", "oauthlib", "requests_oauthlib"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
    logging.getLogger(_library).propagate = False


class Service:
    def __init__(self, url: str) -> None:
        # Without a timeout Apprise sends on the calling thread, rather than on a pool that all receivers share.
        self._asset = AppriseAsset(service_timeout=0, async_mode=False, app_id="driftd", app_desc="driftd")
        if re.search(r"[\s,]\s*\w+://", url.partition("?")[0]) or "\n" in url:
            raise UserError("must be one URL; give each its own receiver")
        self._plugin = self._load(url)
        self._pager = pager_of(self._plugin)
        self._written = {pair.partition("=")[0].lower() for pair in url.partition("?")[2].split("&")}

    @property
    def is_pager(self) -> bool:
        """It holds alerts, which stay open until they are resolved."""
        return self._pager is not None

    @property
    def merges_alerts(self) -> bool:
        """A second message under one key pages nobody."""
        return self._pager is not None and self._pager.key is not None

    @property
    def resolves_alerts(self) -> bool:
        return self._pager is not None and bool(self._pager.key or self._pager.close)

    def send(self, text: Text, alert: str = "") -> None:
        """On a pager, good news resolves `alert`, and bad news raises it."""
        plugin, pager = self._plugin_for(text, alert), self._pager
        if pager and text.tone == "success":
            if close := pager.close:
                _deliver(plugin, lambda: _resolve(close, plugin, alert))
            if close or not pager.key:
                return
        elif pager and pager.close and not pager.key:
            text = replace(text, title=f"{text.title} ({alert})")
        _deliver(plugin, lambda: _notify(Apprise(plugin, asset=self._asset), text))

    def _plugin_for(self, text: Text, alert: str) -> NotifyBase:
        if self._pager is None:
            return self._plugin
        arguments = {"action": "map", self._pager.key: alert} if self._pager.key else {}
        if self._pager.priority and self._pager.priority[0] not in self._written:
            name, high, low = self._pager.priority
            arguments[name] = high if text.tone == "failure" else low
        if text.link and "click" in self._plugin.template_args:
            arguments["click"] = text.link
        address, _, query = self._plugin.url().partition("?")  # type: ignore[no-untyped-call]
        kept = [pair for pair in query.split("&") if pair and not _OVERRIDING.match(pair)]
        return self._load(f"{address}?{'&'.join([*kept, urlencode(arguments)])}")

    def _load(self, url: str) -> NotifyBase:
        try:
            plugin = Apprise.instantiate(url, asset=self._asset)
        except Exception:
            plugin = None
        if plugin is None:
            advice = (
                "for a JSON webhook, set `kind: webhook`" if url.startswith("http") else "see its page for the service"
            )
            raise UserError(f"is not a URL that Apprise can use; {advice}")
        return plugin


def _deliver(plugin: NotifyBase, attempt: Callable[[], str]) -> None:
    """`attempt` returns what went wrong, if anything."""
    outcome: Future[str] = Future()
    threading.Thread(target=lambda: outcome.set_result(_with_private_authority(plugin, attempt)), daemon=True).start()
    try:
        problem = outcome.result(TIMEOUT_SECONDS)
    except TimeoutError:
        problem = f"no reply within {TIMEOUT_SECONDS:g} s"
    if problem:
        raise DeliveryError(problem)


def _with_private_authority(plugin: Any, attempt: Callable[[], str]) -> str:
    """Apprise's HTTP library ignores SSL_CERT_FILE. It is tried second, since it may lack the public authorities."""
    variable = next(filter(os.getenv, ("SSL_CERT_FILE", "SSL_CERT_DIR")), None)
    try:
        if (problem := attempt()) != UNTRUSTED or variable is None:
            return problem
        if not Path(authorities := os.environ[variable]).exists():
            return f"the certificate is not trusted, and {variable} ({authorities}) does not exist"
        plugin.verify_certificate = authorities  # Apprise hands it to requests as `verify`, which takes a path
        problem = attempt()
    except Exception as error:
        return f"Apprise raised {type(error).__name__}"
    return f"the certificate is not from an authority in {variable}" if problem == UNTRUSTED else problem


def _notify(sender: Apprise, text: Text) -> str:
    # Apprise's warnings do not say why a connection failed, but it logs them while it handles the exception.
    causes: list[str] = []
    result = sender.notify(
        text.body,
        text.title,
        text.tone,
        body_format=NotifyFormat.TEXT,
        log_callback=lambda *_: causes.append(str(sys.exception() or "")),
    )
    if result:
        return ""
    logged = " ".join(entry.message for entry in result.logs())
    if status := re.search(r"error=([1-5][0-9]{2})\b", logged):
        return f"HTTP {status[1]}"
    if "connection" in logged.lower():
        return connection_problem(" ".join(causes))
    return "the service did not take the message"


def _resolve(close: Callable[[Any, str], None], plugin: NotifyBase, alert: str) -> str:
    try:
        close(plugin, alert)
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", 0)
        if status not in (400, 403, 422):
            return f"HTTP {status}"
        # Trying again would not help, and would hold up the monitor's next page.
        log.warning(
            "%s refused to resolve the alert %s (HTTP %d); resolve it there", plugin.service_name, alert, status
        )
    except requests.JSONDecodeError:
        return "the reply is not JSON"
    except requests.RequestException as error:
        return connection_problem(str(error))
    return ""
