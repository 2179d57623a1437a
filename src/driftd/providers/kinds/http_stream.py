"""A streamed reply of the `http` kind. Each of the kind's paths is read in every event."""

from collections.abc import Callable
from itertools import pairwise, starmap
from typing import Any

from driftd.providers.documents import to_text, well_formed
from driftd.providers.paths import Found, find
from driftd.providers.streams import Event, StreamReader, broke_off

_LAST_EVENT_NAMES = {"done", "end", "finish", "complete", "completed", "message_end", "message_stop", "stream_end"}
_KEEP_ALIVE_NAMES = {"ping", "heartbeat", "keepalive", "keep-alive"}
_SHORTEST_REPEAT = 12  # characters; "ha", "ha", "haha" is an answer in three pieces
_UNFINISHED = "\ufffd" + "".join(map(chr, range(0xD800, 0xDC00)))  # what stands for the start of a character


class AppStream(StreamReader):
    def __init__(self, options: Any, end_is_marked: Callable[[bool], bool]) -> None:
        """`end_is_marked` is told whether this stream marks its end, and says whether any of the app's has."""
        self._options = options
        self._end_is_marked = end_is_marked
        self._lists = {options.sources_path, options.tool_calls_path}
        named = [value for key, value in options if key.endswith("_path") and not key.startswith(("source_", "done_"))]
        self._paths = {*named, *(options.fields or {}).values()} - {None, options.answer_path}
        self._found = Found()
        self._pieces: list[tuple[Any, str | None]] = []  # each value, and the event's text if that is all of the event
        self._last_piece_ends = False
        self._end_is_promised = False

    def add(self, event: Event) -> None:
        if event.name in _KEEP_ALIVE_NAMES:
            return
        last = self._is_last(event)
        if not event.is_done_marker:
            self._add_piece(event, last)
            for path in self._paths:
                self._keep(path, _find_in(event, path))
        if _name_of(event) == "error" and not self._found.get(self._options.error_path):
            self._found[self._options.error_path] = event.data or "no cause was given"
        self.ended = self.ended or last or bool(self._found.get(self._options.error_path))

    def reply(self, closed_properly: bool) -> Any:
        options = self._options
        failed = self._found.get(options.error_path)
        marked = self.ended or (not options.done_path and bool(self._found.get(options.finish_reason_path)))
        if not failed and options.done_path is not False:
            expected = self._end_is_marked(marked) or options.done_path or self._end_is_promised
            if not marked and (expected or not closed_properly):
                raise broke_off("" if expected else "; if the app sends no such event, set done_path: false")
            self._found.end_marked = None if options.done_path else marked
        self._found[options.answer_path or "@"] = self._answer()
        return self._found

    def _is_last(self, event: Event) -> bool:
        if path := self._options.done_path:
            return event.name == path or bool(_find_in(event, path)) or event.text.strip() == path
        done = event.data.get("done") if isinstance(event.data, dict) else None
        self._end_is_promised |= done is False
        return event.is_done_marker or done is True or _name_of(event) in _LAST_EVENT_NAMES

    def _add_piece(self, event: Event, last: bool) -> None:
        path = self._options.answer_path or "@"
        if path == event.name and not isinstance(event.data, dict):
            value, text = event.data, event.text
        elif path == "@":
            if event.name and (last or event.name == "error" or isinstance(event.data, dict | list)):
                return
            value, text = event.data, event.text
        else:
            if isinstance(event.data, str) and not event.name and event.text.lstrip().startswith("{"):
                raise broke_off(": an event is not JSON")
            value, text = _find_in(event, path), None
            if value is None or value is False:  # `type == 'token' && text` is false for other events
                return
        self._pieces.append((value, text))
        self._last_piece_ends = last
        if value != "":
            self.note_token(event)

    def _keep(self, path: str, value: Any) -> None:
        if value and path in self._lists:
            self._found.setdefault(path, []).extend(value if isinstance(value, list) else [value])
        elif value or (value is not None and path not in self._lists and not self._found.get(path)):
            self._found[path] = value

    def _answer(self) -> str | None:
        if not self._pieces:
            return None
        # Bare text may happen to be JSON, as ` 30` is. It was meant as JSON only if every piece is a quoted string.
        quoted = all(isinstance(value, str) and value != text for value, text in self._pieces)
        pieces = [to_text(value) if text is None or quoted else text for value, text in self._pieces]
        *earlier, final = [piece for piece in pieces if piece] or [""]
        # Some apps repeat the whole answer at the end, and some send all of it so far in each event.
        telling = len(final) >= _SHORTEST_REPEAT or self._last_piece_ends
        growing = len(earlier) > 1 and earlier[0] != final and all(starmap(_continues, pairwise([*earlier, final])))
        repeated = telling and final.strip() == well_formed("".join(earlier)).strip()
        return final if growing or repeated else "".join(pieces)


def _continues(earlier: str, later: str) -> bool:
    """The earlier text may end in the middle of a character."""
    return str(well_formed(later)).startswith(earlier.rstrip(_UNFINISHED))


def _find_in(event: Event, path: str) -> Any:
    """A named event's data can also be reached under its name, as in `token.text`."""
    found = find(path, event.data)
    return find(path, {event.name: event.data}) if found is None and event.name else found


def _name_of(event: Event) -> str:
    inner = event.data.get("type") or event.data.get("event") if isinstance(event.data, dict) else ""
    return (event.name or str(inner)).lower()
