"""OpenAI Chat Completions, and any server that speaks it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote

from driftd.answers import Answer, Finish, Message, Request, ToolCall, Usage
from driftd.providers.documents import first_tokens, to_text, tokens, tool_arguments
from driftd.providers.kind import Kind
from driftd.providers.params import TOP_LOGPROBS, written_params
from driftd.providers.rejections import Rejection

FINISH = {
    "": Finish.STOP,  # simple servers send no reason
    "stop": Finish.STOP,
    "eos": Finish.STOP,
    "eos_token": Finish.STOP,
    "length": Finish.LENGTH,
    "tool_calls": Finish.TOOL_CALLS,
    "function_call": Finish.TOOL_CALLS,
    "content_filter": Finish.FILTERED,
}
_FILTERS = ("content_filter", "content_policy_violation", "responsibleaipolicyviolation")
# What reasoning models need back with a tool's result.
_CARRIED = ("reasoning_content", "reasoning_details", "thinking_blocks", "tool_calls")


class OpenAI(Kind):
    default_url = "https://api.openai.com/v1"
    path = "/chat/completions"

    def at(self, path: str, query: str = "") -> str:
        # People paste the whole endpoint as the base URL.
        return super().at(path, query).replace(self.path + path, path, 1)

    @cached_property
    def _endpoint(self) -> str:
        return self.at(self.path)

    def url(self, request: Request) -> str:
        return self._endpoint

    def body(self, request: Request) -> dict[str, Any]:
        body = written_params(request)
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
        stopped = choice.get("finish_reason") in ("error", "abort") and "the model stopped with an error"
        return reply.get("error") or choice.get("error") or stopped

    def blocked(self, rejection: Rejection) -> Answer | None:
        flagged = "invalid_prompt" in rejection.codes and "flagged" in rejection.message
        wrapped = "ContentPolicyViolationError" in rejection.message  # by LiteLLM
        filtered = flagged or wrapped or any(f'"{code}"' in rejection.codes for code in _FILTERS)
        return Answer("", Finish.FILTERED, "content_filter") if filtered and rejection.status < 500 else None

    def answer(self, reply: Any, headers: Mapping[str, str], request: Request) -> Answer:
        choice = reply["choices"][0]
        reason = choice.get("finish_reason") or ""
        finish = FINISH.get(reason, Finish.OTHER)
        message = choice.get("message") or {} if finish is Finish.FILTERED else choice["message"]
        text = message.get("content")
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        calls = _tool_calls(message)
        if message.get("refusal"):
            text, finish = text or message["refusal"], Finish.REFUSAL
        return Answer(
            text="" if text is None else text,
            finish=finish,
            raw_finish=reason,
            tool_calls=calls,
            model=reply.get("model"),
            fingerprint=reply.get("system_fingerprint"),
            usage=usage_in(reply, "prompt_tokens", "completion_tokens"),
            logprobs=logprobs_in((choice.get("logprobs") or {}).get("content")),
            native={key: message[key] for key in _CARRIED if message.get(key)} if calls else None,
        )

    def embeddings_url(self, model: str) -> str | None:
        return self.at("/embeddings")

    def listing_url(self, model: str) -> str | None:
        return self.at(f"/models/{quote(model, safe=':')}")

    def retirement(self, listing: Any, model: str) -> Any:
        return listing.get("shutdown_date")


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
    if not message.tool_calls:
        return {"role": message.role, "content": message.text}
    native = message.native or {}
    # Gemini's compatible endpoint signs each call in extra_content.
    extras = {call.get("id"): call.get("extra_content") for call in native.get("tool_calls", ())}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": to_text(call.arguments)}}
        | ({"extra_content": extras[call.id]} if extras.get(call.id) else {})
        for call in message.tool_calls
    ]
    return {**native, "role": "assistant", "content": message.text or None, "tool_calls": calls}


def _tool_calls(message: dict[str, Any]) -> tuple[ToolCall, ...]:
    calls = message.get("tool_calls") or ([{"function": old}] if (old := message.get("function_call")) else ())
    return tuple(
        ToolCall(call["function"]["name"], tool_arguments(call["function"].get("arguments")), call.get("id"))
        for call in calls
    )
