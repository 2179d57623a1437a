"""Prometheus metrics, as a view of the store."""

from driftd.metrics.exposition import CONTENT_TYPE, Exposition

__all__ = ["CONTENT_TYPE", "Exposition"]
