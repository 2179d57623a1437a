"""OpenAI Chat Completions, and any server that speaks it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote

from driftd.answers import Answer, Attachment, FaultKind, Finish, Message, Request, ToolCall, Usage
from driftd.providers import outcomes
from driftd.providers.details import DetailOptions, with_details
from driftd.providers.documents import first_tokens, to_text, tokens, tool_arguments
from driftd.providers.kind import IMAGES, PDF, Kind
from driftd.providers.kinds.openai_streams import ChatStream
from driftd.providers.params import TOP_LOGPROBS, data_url, streaming_params, written_params
from driftd.providers.streams import StreamReader

# What reasoning models need back in a conversation with tools.
_CARRIED = ("reasoning_content", "reasoning_details", "thinking_blocks", "tool_calls")


class OpenAI(Kind):
    default_url = "https://api.openai.com/v1"
    path = "/chat/completions"
    media_types = IMAGES | {PDF}

    class Options(DetailOptions):
        pass

    def at(self, path: str, query: str = "") -> str:
        # People paste the whole endpoint as the base URL.
        return super().at(path, query).replace(self.path + path, path, 1)

    @cached_property
    def _endpoint(self) -> str:
        return self.at(self.path)

    def url(self, request: Request) -> str:
        return self._endpoint

    def body(self, request: Request) -> dict[str, Any]:
        body = written_params(request) | streaming_params(request)
        if body.get("stream") and "stream_options" not in request.params:
            body["stream_options"] = {"include_usage": True}  # or costs and budgets would see no tokens
        system = [{"role": "system", "content": request.system}] if request.system else []
        body.update(model=request.model, messages=[*system, *map(_message, request.messages)])
        if request.tools:
            body["tools"] = [*body.get("tools", ()), *({"type": "function", "function": t} for t in request.tools)]
        if request.logprobs:
            return {"logprobs": True, "top_logprobs": TOP_LOGPROBS, **body}
        return body

    def error_in(self, reply: Any) -> Any:
        if reply.get("object") == "error":
            return reply
        choice = (reply.get("choices") or [{}])[0]
        minimax = reply.get("base_resp")
        if isinstance(minimax, dict) and minimax.get("status_code"):
            return {"message": minimax.get("status_msg")}
        return reply.get("error") or choice.get("error")

    def stream_reader(self) -> StreamReader:
        return ChatStream()

    def answer(self, reply: Any, headers: Mapping[str, str], request: Request) -> Answer:
        choice = reply["choices"][0]
        reason = _reason(choice)
        unusual = reason.partition(":")[0].lower() in outcomes.UNUSUAL_ENDINGS
        message = choice.get("message") or {} if unusual else choice["message"]
        text, refusal = message.get("content"), message.get("refusal")
        if isinstance(text, list):
            refusal = refusal or "".join(part["refusal"] for part in text if part.get("type") == "refusal")
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        calls = _tool_calls(message)
        finish = outcomes.finish_of(reason, outcomes.OPENAI, has_output=bool(text or calls or refusal))
        if refusal:
            text, finish = text or refusal, Finish.REFUSAL
        uses_tools = calls or request.tools or "tools" in request.params
        answer = Answer(
            text="" if text is None else text,
            finish=finish,
            raw_finish=reason,
            tool_calls=calls,
            model=reply.get("model"),
            fingerprint=reply.get("system_fingerprint"),
            usage=usage_in(reply, "prompt_tokens", "completion_tokens"),
            logprobs=logprobs_in((choice.get("logprobs") or {}).get("content")),
            native=_carried(message) if uses_tools else None,
        )
        return with_details(answer, self.options, reply, headers)

    def embeddings_url(self, model: str) -> str | None:
        return self.at("/embeddings")

    def listing_url(self, model: str) -> str | None:
        return self.at(f"/models/{quote(model, safe=':')}")

    def retirement(self, listing: Any, model: str) -> Any:
        return listing.get("shutdown_date")


def _reason(choice: dict[str, Any]) -> str:
    """A router's word for the ending, unless the vendor's own puts it on the other side of answer and fault."""
    reason, native = choice.get("finish_reason") or "", choice.get("native_finish_reason") or ""
    meaning = outcomes.ending(native)
    if isinstance(meaning, FaultKind) or (reason == "error" and meaning):
        return native
    return reason


def _carried(message: dict[str, Any]) -> dict[str, Any]:
    # DeepSeek wants its reasoning back even where that was empty.
    return {key: message[key] for key in _CARRIED if message.get(key) or message.get(key) == ""}


def usage_in(reply: Any, prompt: str, completion: str) -> Usage:
    usage = reply.get("usage")
    if not isinstance(usage, dict):
        return Usage()
    return Usage(
        prompt=tokens(usage.get(prompt)),
        completion=tokens(usage.get(completion)),
        cached=tokens((usage.get(f"{prompt}_details") or {}).get("cached_tokens")),
        reasoning=tokens((usage.get(f"{completion}_details") or {}).get("reasoning_tokens")),
    )


def logprobs_in(positions: Any) -> dict[str, float]:
    return first_tokens(positions[0].get("top_logprobs") or positions[:1]) if positions else {}


def _message(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": message.text}
    if message.attachments:
        text = [{"type": "text", "text": message.text}] if message.text else []
        return {"role": message.role, "content": [*map(_file, message.attachments), *text]}
    native = message.native or {}
    if not message.tool_calls:
        return {**native, "role": message.role, "content": message.text}
    # Gemini's compatible endpoint signs each call in extra_content.
    extras = {call.get("id"): call.get("extra_content") for call in native.get("tool_calls", ())}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": to_text(call.arguments)}}
        | ({"extra_content": extras[call.id]} if extras.get(call.id) else {})
        for call in message.tool_calls
    ]
    return {**native, "role": "assistant", "content": message.text or None, "tool_calls": calls}


def _file(attachment: Attachment) -> dict[str, Any]:
    if attachment.media_type == PDF:
        return {
            "type": "file",
            "file": {"filename": attachment.name or "document.pdf", "file_data": data_url(attachment)},
        }
    return {"type": "image_url", "image_url": {"url": data_url(attachment)}}


def _tool_calls(message: dict[str, Any]) -> tuple[ToolCall, ...]:
    calls = message.get("tool_calls") or ([{"function": old}] if (old := message.get("function_call")) else ())
    return tuple(
        ToolCall(call["function"]["name"], tool_arguments(call["function"].get("arguments")), call.get("id"))
        for call in calls
    )
