"""Puts OpenAI's two kinds of stream together into the reply that the API gives when it does not stream."""

from collections import defaultdict
from typing import Any

from driftd.providers.documents import to_text
from driftd.providers.streams import Event, StreamReader, broke_off

_TEXTS = ("content", "refusal", "reasoning_content", "reasoning")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class _Stream(StreamReader):
    def __init__(self) -> None:
        self._reply: dict[str, Any] = {}

    def add(self, event: Event) -> None:
        data = event.data
        if event.is_done_marker:
            self.ended = True
        elif event.name == "error" or (isinstance(data, dict) and "error" in (data.get("type"), data.get("object"))):
            self._reply["error"] = (isinstance(data, dict) and data.get("error")) or data or "no cause was given"
        elif isinstance(data, dict) and (not event.name or "choices" in data or event.name.startswith("response.")):
            self._add_chunk(data, event)
        elif event.name:  # an app's own event, such as `sources`
            _merge(self._reply, data if isinstance(data, dict) and event.name in data else {event.name: data})
        elif event.text.lstrip().startswith("{"):
            raise broke_off(": an event is not JSON")
        if self._reply.get("error"):
            self.ended = True

    def _add_chunk(self, chunk: dict[str, Any], event: Event) -> None:
        raise NotImplementedError


class ChatStream(_Stream):
    def __init__(self) -> None:
        super().__init__()
        self._choice: dict[str, Any] = {}
        self._message: dict[str, Any] = {}
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._calls: list[tuple[dict[str, Any], list[str]]] = []  # each with the pieces of its arguments
        self._call_at: dict[int | None, tuple[dict[str, Any], list[str]]] = {}

    def _add_chunk(self, chunk: dict[str, Any], event: Event) -> None:
        choices = chunk.pop("choices", None) or ()
        _merge(self._reply, chunk)
        for choice in choices:
            if not choice.get("index"):
                self._add_delta((choice.pop("delta") if "delta" in choice else choice.get("message")) or {}, event)
                if (self._choice.get("logprobs") or {}).get("content"):  # only the first token's are used
                    choice.pop("logprobs", None)
                _merge(self._choice, choice)

    def _add_delta(self, delta: dict[str, Any], event: Event) -> None:
        if isinstance(parts := delta.get("content"), list):
            delta["content"] = "".join(part["text"] for part in parts if part.get("type") == "text")
        for key in _TEXTS:
            if (piece := delta.pop(key, None)) is not None:
                self._texts[key].append(piece)
                if piece and key in ("content", "refusal"):
                    self.note_token(event)
        old_form = [{"function": call}] if (call := delta.pop("function_call", None)) else ()
        for part in delta.pop("tool_calls", None) or old_form:
            self.note_token(event)
            self._add_call(part)
        for key in ("reasoning_details", "thinking_blocks"):
            for part in delta.pop(key, None) or ():
                _add_reasoning(self._message.setdefault(key, []), part)
        _merge(self._message, delta)

    def _add_call(self, part: dict[str, Any]) -> None:
        index, function = part.pop("index", None), part.pop("function", None) or {}
        known = self._call_at.get(index)
        # Gemini gives every call the same index, or none.
        if known is None or (
            function.get("name") and (index is None or part.get("id") not in (None, "", known[0].get("id")))
        ):
            known = self._call_at[index] = ({"function": {"name": ""}}, [])
            self._calls.append(known)
        call, arguments = known
        _merge(call, part)
        # A name may come in pieces too, or again with each piece of the arguments.
        so_far, piece = call["function"]["name"], function.get("name") or ""
        call["function"]["name"] = piece if piece.startswith(so_far) else so_far + piece
        arguments.append(to_text(function.get("arguments") or ""))

    def reply(self, closed_properly: bool) -> Any:
        if not (self.ended or self._choice.get("finish_reason")):
            raise broke_off()
        message: dict[str, Any] = self._message | {key: "".join(pieces) for key, pieces in self._texts.items()}
        for call, arguments in self._calls:
            call["function"]["arguments"] = "".join(arguments)
            message.setdefault("tool_calls", []).append(call)
        # A path into the reply may be written for either form.
        choices = [self._choice | {"message": message, "delta": message}] if message or self._choice else []
        return self._reply | {"choices": choices}


class ResponsesStream(_Stream):
    def __init__(self) -> None:
        super().__init__()
        self._items: list[Any] = []
        self._pieces: list[str] = []

    def _add_chunk(self, chunk: dict[str, Any], event: Event) -> None:
        kind = chunk.get("type") or event.name
        if kind in _LAST_EVENTS:
            self._reply |= chunk["response"]
            self.ended = True
        elif kind == "response.output_item.done":
            self._items.append(chunk["item"])
        elif kind.endswith(".delta") and "reasoning" not in kind:
            self.note_token(event)
            if kind == "response.output_text.delta":
                self._pieces.append(chunk.get("delta") or "")
        elif not kind.startswith("response."):
            _merge(self._reply, chunk)

    def reply(self, closed_properly: bool) -> Any:
        if "status" not in self._reply and not self._reply.get("error"):
            raise broke_off()
        output = self._reply.get("output") or self._items
        if self._pieces and not output:  # a gateway that sends the text only once
            output = [{"type": "message", "content": [{"type": "output_text", "text": "".join(self._pieces)}]}]
        return self._reply | {"output": output}


def _add_reasoning(blocks: list[dict[str, Any]], part: dict[str, Any]) -> None:
    """A block comes in pieces and ends with its signature, which is only valid for the whole."""
    last = blocks[-1] if blocks else None
    if (
        not last
        or last.get("signature")
        or last.get("data")
        or any(last.get(k) != part.get(k) for k in ("type", "index"))
    ):
        blocks.append(part)
        return
    for key in ("text", "thinking", "summary"):
        if key in part:
            last[key] = (last.get(key) or "") + (part.pop(key) or "")
    _merge(last, part)


def _merge(whole: dict[str, Any], part: dict[str, Any]) -> None:
    """Later values win, except that lists grow. Some servers repeat the whole list in every chunk."""
    for key, value in part.items():
        earlier = whole.get(key)
        if isinstance(value, list) and isinstance(earlier, list) and value[: len(earlier)] != earlier:
            earlier.extend(value)
        elif isinstance(value, dict) and isinstance(earlier, dict):
            _merge(earlier, value)
        elif value or earlier is None:
            whole[key] = value
