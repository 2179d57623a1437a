"""Calls to models. This module checks settings and loads no HTTP library; `driftd.providers.client` makes the calls."""

from driftd.providers.kind import BadProvider
from driftd.providers.settings import check_provider, describe_connection, needs_model

__all__ = ["BadProvider", "check_provider", "describe_connection", "needs_model"]
