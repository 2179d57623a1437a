"""Gateways' response caches. A replayed answer would hide drift and fake a confirmation."""

from collections.abc import Mapping

BYPASS = {
    "Cache-Control": "no-cache, no-store",
    "cf-aig-skip-cache": "true",
    "Helicone-Cache-Enabled": "false",
    "X-OpenRouter-Cache": "false",
    "x-portkey-cache-force-refresh": "true",
}
_STATUS_HEADERS = frozenset(
    {
        "cf-aig-cache-status",
        "cf-cache-status",
        "helicone-cache",
        "x-cache",
        "x-cache-status",
        "x-openrouter-cache-status",
        "x-portkey-cache-status",
    }
)


def sign_of_replay(headers: Mapping[str, str]) -> str | None:
    """The header that shows the reply came from a cache. Ids prove nothing: local servers repeat them."""
    if headers.get("x-litellm-cache-key", "None") not in ("", "None"):
        return "x-litellm-cache-key"
    return next((name for name in _STATUS_HEADERS.intersection(headers) if "hit" in headers[name].lower()), None)
