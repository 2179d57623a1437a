"""docs/runbook.md as HTML, so that an alert's link works where the repository cannot be reached."""

import functools
import re
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup

from driftd.web.problems import not_found

_HERE = Path(__file__).parent
# In a wheel, and in a checkout.
_PLACES = (_HERE / "runbook.md", _HERE.parents[2] / "docs" / "runbook.md")


@functools.cache
def runbook() -> Markup:
    for place in _PLACES:
        if place.is_file():
            return as_html(place.read_text("utf-8"))
    raise not_found("this installation has no runbook; it is docs/runbook.md in driftd's repository")


def as_html(text: str) -> Markup:
    """Headings get the anchors that GitHub gives them. The rest of the manual is not served, so links to it go."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse(text)
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            opening.attrSet("id", re.sub(r"[^\w -]", "", inline.content.lower()).replace(" ", "-"))
        page = None
        for token in inline.children or ():
            if token.type == "link_open" and not str(token.attrs["href"]).startswith(("#", "http://", "https://")):
                page = token.attrs["href"]
                token.type, token.content = "text", ""
            elif token.type == "link_close" and page:
                token.type, token.content, page = "text", f" (docs/{page})", None
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))
