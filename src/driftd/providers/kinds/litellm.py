"""The LiteLLM proxy, which may cache answers and hides the served model behind an alias."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from driftd.answers import Answer, Request
from driftd.providers.kinds.openai import OpenAI


class LiteLLM(OpenAI):
    default_url = "http://localhost:4000"

    def body(self, request: Request) -> dict[str, Any]:
        return {**super().body(request), "cache": {"no-cache": True, "no-store": True}}

    def answer(self, reply: Any, headers: Mapping[str, str], request: Request) -> Answer:
        answer = super().answer(reply, headers, request)
        behind_alias = headers.get("x-litellm-model-name") if answer.model == request.model else None
        return replace(
            answer,
            model=behind_alias or answer.model,
            fingerprint=answer.fingerprint or headers.get("x-litellm-model-id", ""),
        )
