"""A log file, read as conversations."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driftd.config.cases.parsing import MAX_TURNS
from driftd.config.formats.csv_text import summary_label
from driftd.config.formats.documents import Document
from driftd.config.formats.files import MIB, read_text, shown
from driftd.config.formats.json_text import json_values
from driftd.config.formats.records import format_of, parse_records
from driftd.config.formats.values import Bare
from driftd.errors import UserError
from driftd.tools.cases.logs.conversations import Conversation, Entry
from driftd.tools.cases.logs.exchanges import INSTRUCTIONS, MESSAGE_LISTS, OUTPUTS, USER_TEXTS
from driftd.tools.cases.logs.fields import Fields, fields_of, first, keys, listed, plain_key
from driftd.tools.cases.logs.messages import ROLES, TEXTS, role_of
from driftd.tools.cases.logs.otel import join_events, otel_span
from driftd.tools.cases.logs.records import NAMES, SPEAKERS, THREADS, read_record
from driftd.tools.cases.logs.traces import Span, read_trace, spans_in

MAX_LOG_BYTES = 512 * MIB

_CONTAINERS = keys(
    "data conversations logs results items traces runs examples records rows spans "
    "resource_spans scope_spans batches instrumentation_library_spans resource_logs scope_logs log_records"
)
_HEADINGS = frozenset(
    (
        *(*USER_TEXTS, *INSTRUCTIONS, *TEXTS, *SPEAKERS, *ROLES, *THREADS, *MESSAGE_LISTS, *NAMES, *OUTPUTS),
        *keys("name history request inputs attributes gen_ai"),
    )
)
# Fields that nobody would expect in a case.
_BOOKKEEPING = re.compile(
    rf"id$|time|date|tokens|latency|cost|^(?:{'|'.join(ROLES)}|model|usage|url|method|temperature|system|tools|config)$"
)
_PREFIXED = re.compile(r"^(input|output)[_ ]", re.IGNORECASE)


@dataclass
class Log:
    conversations: list[Conversation]
    without_message: int  # records in which no user says anything
    with_attachment: int
    unused: list[str]  # fields with text that no case has, the most frequent first


def read_log(path: Path) -> Log:
    name = shown(path)
    unused = Counter[str]()
    entries = _entries(_records(read_text(path, MAX_LOG_BYTES), name), unused, is_table=format_of(name) == "csv")
    found = list(_conversations(entries))
    said = [conversation for conversation in found if conversation.turns]
    usable = [conversation for conversation in said if not conversation.has_attachment]
    if said and not usable:
        raise UserError(f"{name}: each conversation has an image or a file, and only text can be imported")
    if not usable:
        raise UserError(
            f"{name}: found no text from a user; each record needs `messages` with the role user, or a field such as "
            "input, or `role` and `content` fields. Traces have text only if they were set to capture it"
        )
    return Log(usable, len(found) - len(said), len(said) - len(usable), [key for key, _ in unused.most_common(10)])


def _records(text: str, name: str) -> Iterable[Document]:
    if format_of(name) == "json" and re.match(r"\s*\[\s*\[|\s*\[.*\]\s*\n\s*\[", text):  # lists of messages
        values = list(json_values(text, name))
        chats = values if len(values) > 1 else [(0, chat) for chat in values[0][1]]
        # Zipkin lists the spans of each trace in the same way.
        return (Document(name, {"spans" if _is_trace(chat) else "messages": chat}, line) for line, chat in chats)
    # The header of a table may spell a known column in any way.
    spelled = (word.strip() for word in re.findall(r"[\w .-]+", text[:20_000]))
    headings = [word for word in spelled if plain_key(_dotted(word).partition(".")[0]) in _HEADINGS]
    records = parse_records(text, name, ["input", "output", "role", "content", *headings])
    return (each for each in records if not summary_label(each.tree.values())) if format_of(name) == "csv" else records


def _is_trace(items: Any) -> bool:
    return isinstance(items, list) and "traceid" in fields_of(next(iter(items), None))


def _dotted(column: str) -> str:
    """LangSmith's data sets have columns such as input_question. Others, such as input_tokens, hold no text."""
    key = plain_key(column)
    return column if key in _HEADINGS or _BOOKKEEPING.search(key) else _PREFIXED.sub(r"\1.", column)


def _entries(records: Iterable[Document], unused: Counter[str], *, is_table: bool) -> Iterator[Entry]:
    traces: dict[str | int, list[Span]] = {}
    thread = ""
    for record in records:
        has_prefixes = is_table and {"input", "output"}.isdisjoint(map(plain_key, record.tree))
        whole = {_dotted(key): value for key, value in record.tree.items()} if has_prefixes else record.tree
        for tree, fields in _unpacked(whole):
            if spans := [span] if (span := otel_span(tree, fields)) else spans_in(fields):
                traces.setdefault(spans[0].trace or len(traces), []).extend(spans)
                continue
            _refuse_unknown_speaker(record, fields)
            entry = read_record(fields)
            # A spreadsheet's merged cells give a conversation's id only in its first row.
            entry.thread = thread = entry.thread or (thread if is_table and entry.is_message else "")
            texts = (key for key, value in fields.items() if not isinstance(value, Bare | bool))
            if left := [key for key in texts if not _BOOKKEEPING.search(key)]:
                unused.update(key for key in tree if plain_key(key) in left)
            yield entry
    for spans in traces.values():
        yield from read_trace(list(join_events(spans)))


def _unpacked(tree: dict[str, Any], shared: Fields | None = None) -> Iterator[tuple[dict[str, Any], Fields]]:
    """The record with its fields; or each of those that it only wraps."""
    fields = (shared or {}) | fields_of(tree)
    if "instruction" in fields and (instances := listed(fields.pop("instances", None))):  # Self-Instruct
        yield from ((tree, fields | fields_of(instance)) for instance in instances)
        return
    if chunks := fields_of(fields.get("chunkedprompt")).get("chunks"):  # Google AI Studio
        fields = {"messages": [chunk for chunk in listed(chunks) if not fields_of(chunk).get("isthought")]}
    wrapped = first(fields, _CONTAINERS, list)
    if wrapped and all(isinstance(item, dict) for item in wrapped) and _holds_records(fields, fields_of(wrapped[0])):
        session = {"sessionid": fields["id"]} if "traces" in fields and "id" in fields else None
        for item in wrapped:
            yield from _unpacked(item, session)
    else:
        yield tree, fields


def _holds_records(outer: Fields, inner: Fields) -> bool:
    """Not the messages of a conversation, or a list beside a record's own input."""
    return ("traceid" in inner or not role_of(inner)) and not first(outer, (*USER_TEXTS, "messages", "inputs"))


def _refuse_unknown_speaker(record: Document, fields: Fields) -> None:
    speaker = next((key for key in ("speaker", "sender") if key in fields), None)
    if speaker and not role_of(fields) and first(fields, TEXTS, str):
        raise UserError(
            f"{record.place(speaker)}: cannot tell whether this speaker is the user; "
            "add a field `role`, with user or assistant in it"
        )


def _conversations(entries: Iterable[Entry]) -> Iterator[Conversation]:
    groups: dict[tuple[str, str] | int, list[Entry]] = {}
    latest: list[Entry] = []
    for entry in entries:
        if entry.thread:
            latest = groups.setdefault((entry.thread, entry.user), [])
        elif not (entry.is_message and not entry.conversation.turns and latest and not latest[0].thread):
            latest = groups.setdefault(len(groups), [])  # else it is a reply, and follows its question
        latest.append(entry)
    for group in groups.values():
        yield from _joined(group) if len(group) > 1 else [group[0].conversation]


def _joined(thread: list[Entry]) -> list[Conversation]:
    """Records that share an id are one conversation, unless they show that they are not."""
    if thread[0].thread and all(entry.time is not None for entry in thread):
        thread.sort(key=lambda entry: entry.time or 0)  # exports usually have the newest first
    # An id with this many exchanges is a project's, a batch job's or a tester's.
    unrelated = sum(not entry.is_message for entry in thread) > MAX_TURNS
    joined = [thread[0].conversation]
    for entry in thread[1:]:
        later = entry.conversation
        repeated = joined[-1].overlap(later)
        if later.turns and not repeated and not entry.is_message and (unrelated or later.has_history):
            joined.append(later)
        else:
            joined[-1].extend(later, repeated)
    return joined
