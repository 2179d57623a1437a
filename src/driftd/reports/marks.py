"""In words: the marks and phrases that came or went, and the sources behind the answers."""

from driftd.findings import MarkChange, PhraseChange, RetrievalChange
from driftd.text import counted, excerpt, named

# What each kind of mark is called, with its parts in braces. See `driftd.detection.reading.marks`.
_NAMES = {
    "bold": "bold text",
    "italic": "italic text",
    "heading": "the use of headings",
    "bullets": "the use of bullet lists",
    "numbered": "the use of numbered lists",
    "table": "the use of tables",
    "quotation": "the use of block quotes",
    "rule": "the use of horizontal rules",
    "paragraphs": "the use of paragraph breaks",
    "fence": "the use of code fences",
    "inline_code": "inline code",
    "link": "the use of links",
    "latex": "LaTeX",
    "html": "HTML",
    "citation": "the use of numbered citations",
    "indent": "indentation by {0}",
    "compact_json": "JSON without spaces",
    "emoji": "the use of emoji",
    "em_dash": "the em dash",
    "curly_quotes": "the use of curly quotes",
    "script": "text in {0} script",
    "invisible": "an invisible character",
    "garbled": "garbled text",
    "escape": "an escape sequence",
    "special_token": "a model's special token",
    "template": "an unfilled placeholder",
    "loop": "a loop of repeated text",
    "long_word": "a very long run of letters",
    "bracket": "an unmatched bracket",
    "python": "Python code that does not parse",
    "broken_json": "broken JSON",
    "empty": "an empty reply",
    "finish": "the finish reason {0}",
    "field": "the field {0} as {1}",
    "argument": "the argument {0} as {1}",
    "tool": "a call to {0}",
    "order": "calling {0} before {1}",
    "repeated_call": "a repeated call to {0}",
    "bad_arguments": "a call to {0} whose arguments are not JSON",
}
_WITHOUT_NAMES = frozenset(kind for kind, name in _NAMES.items() if "{" not in name) | {"script", "finish", "indent"}


def mark_phrase(change: MarkChange) -> str:
    parts = [excerpt(part, 60) for part in change.name.split("\t")]
    return _moved(_NAMES.get(change.mark, change.mark).format(*parts, ""), change)


def quotes_nothing(change: MarkChange) -> bool:
    """The names of fields and tools may be a model's own words."""
    return change.mark in _WITHOUT_NAMES


def quoted_phrase(change: PhraseChange) -> str:
    return _moved(f'"{change.text}"', change)


def retrieval_phrase(change: RetrievalChange) -> str:
    lists = (("now retrieved", change.came), ("no longer retrieved", change.went), ("new text in", change.rewritten))
    said = "; ".join(f"{label}: {named(names)}" for label, names in lists if names)
    where = f" in {counted(change.cases, 'case')}" if change.cases > 1 else ""
    return f"retrieval changed{where}" + (f" ({said})" if said else "")


def _moved(what: str, change: MarkChange | PhraseChange) -> str:
    before, after = change.before, change.after
    verb = "is gone" if not after else "is new" if not before else "is rarer" if after < before else "is more common"
    where = f" in {counted(change.cases, 'case')}" if change.cases else ""
    start = f"{_share(before)} of answers to {_share(after)}" if before else f"none to {_share(after)} of answers"
    return f"{what} {verb}{where} (from {start})"


def _share(share: float) -> str:
    return "none" if not share else f"{share:.1%}" if share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"
