"""The user's parameters, under the names that a vendor knows."""

from collections.abc import Mapping
from typing import Any

from driftd.answers import Request

TOP_LOGPROBS = 5  # the most that Azure gives
# A streamed answer is the same answer, and driftd reads it whole.
_STREAMING = ("stream", "stream_options")


def written_params(request: Request, renamed: Mapping[str, str] | None = None) -> dict[str, Any]:
    """A new dict of the request's params. `renamed` gives the vendor's names for OpenAI's."""
    names = renamed or {}
    params = {names.get(name, name): value for name, value in request.params.items() if name not in _STREAMING}
    if "stop" in names and isinstance(params.get(names["stop"]), str):
        params[names["stop"]] = [params[names["stop"]]]
    return params
