"""Templates, for the daemon's pages and for the report. Everything that they print is escaped."""

import base64
import functools
import hashlib
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup


@functools.cache
def _style() -> str:
    return files("driftd.web").joinpath("templates/style.css").read_text("utf-8")


def content_policy() -> str:
    """No script at all, nothing fetched, and no style but our own."""
    digest = base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; base-uri 'none'"


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("driftd.web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(style=Markup(_style()), content_policy=content_policy())
    return templates


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)
