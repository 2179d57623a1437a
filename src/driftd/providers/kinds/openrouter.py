"""OpenRouter, where one model name is served by several upstream providers."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from driftd.answers import Answer, FaultError, FaultKind, Finish, Request
from driftd.providers.kinds.openai import OpenAI
from driftd.providers.rejections import Rejection


class OpenRouter(OpenAI):
    default_url = "https://openrouter.ai/api/v1"

    def headers(self, key: str) -> dict[str, str]:
        return {**super().headers(key), "X-OpenRouter-Metadata": "enabled"}

    def blocked(self, rejection: Rejection) -> Answer | None:
        details = rejection.error.get("metadata")
        if rejection.status == 403 and isinstance(details, dict) and "flagged_input" in details:
            return Answer("", Finish.FILTERED, "moderation")
        return super().blocked(rejection)

    def answer(self, reply: Any, headers: Mapping[str, str], request: Request) -> Answer:
        answer = super().answer(reply, headers, request)
        if answer.text and answer.usage.prompt == 0 and answer.usage.completion == 0:
            raise FaultError(FaultKind.CACHED, "OpenRouter replayed the answer from its cache (no tokens were billed)")
        endpoints = ((reply.get("openrouter_metadata") or {}).get("endpoints") or {}).get("available") or ()
        upstream = next((each.get("provider") for each in endpoints if each.get("selected")), reply.get("provider"))
        return replace(
            answer,
            fingerprint=" ".join(filter(None, [upstream, answer.fingerprint])),
            raw_finish=reply["choices"][0].get("native_finish_reason") or answer.raw_finish,
        )

    def listing_url(self, model: str) -> str:
        return self.at("/models")

    def retirement(self, listing: Any, model: str) -> Any:
        return next((each.get("expiration_date") for each in listing["data"] if each["id"] == model), None)
