"""Notifications without Prometheus: chat, mail, pagers and webhooks, and a heartbeat."""
