"""Behaviour is graded, and the provider's own failures are not."""

from typing import get_args

import anthropic.types
import anthropic.types.beta
import botocore.session
import pytest
from google.genai import types as google
from msgspec.structs import replace
from openai.types.beta.session_turn_error import SessionTurnError
from openai.types.chat.chat_completion import Choice
from openai.types.responses import ResponseError, ResponseStatus
from openai.types.responses.response import IncompleteDetails

from driftd.answers import FaultKind, Finish
from driftd.providers import outcomes
from tests.providers.loopback import HELLO, chat, reply
from tests.providers.vendor_replies import ANTHROPIC, BEDROCK, GEMINI, RESPONSES


def literals(annotation):
    return [annotation] if isinstance(annotation, str) else [w for part in get_args(annotation) for w in literals(part)]


def field(model, name):
    return literals(model.model_fields[name].annotation)


def test_every_word_of_the_vendors_sdks_is_mapped():
    bedrock = botocore.session.Session().get_service_model("bedrock-runtime")
    reasons = [
        (outcomes.OPENAI, field(Choice, "finish_reason")),
        (outcomes.RESPONSES, [*literals(ResponseStatus), *field(IncompleteDetails, "reason")]),
        (outcomes.ANTHROPIC, literals(anthropic.types.StopReason) + literals(anthropic.types.beta.BetaStopReason)),
        (outcomes.ANTHROPIC, bedrock.shape_for("StopReason").enum),
        (outcomes.GEMINI, [reason.value for reason in google.FinishReason]),
    ]
    codes = [
        field(ResponseError, "code"),
        field(SessionTurnError, "code"),
        literals(anthropic.types.ErrorType),
        [shape.name for shape in bedrock.operation_model("Converse").error_shapes],
    ]
    assert all(words for _, words in reasons)
    assert all(codes)
    assert [word for usual, words in reasons for word in words if outcomes.ending(word, usual) is None] == []
    assert [c for each in codes for c in each if c.lower().replace("_", "") not in outcomes.ERROR_CODES] == []


def gemini(reason):
    return "gemini", {"candidates": [GEMINI["text"]["candidates"][0] | {"finishReason": reason}]}


def routed(reason, native):
    body = chat("", reason)
    body["choices"][0]["native_finish_reason"] = native
    return "openrouter", body


def error(kind, status, /, **fields):
    return kind, reply({"error": fields}, status)


def aws(status, name, message):
    return "bedrock", reply({"message": message}, status, {"x-amzn-ErrorType": f"{name}:http://internal"})


@pytest.mark.parametrize(
    ("call", "finish"),
    [
        (gemini("ESCALATION"), "filtered"),
        (gemini("MALFORMED_FUNCTION_CALL"), "other"),
        (gemini("CONTINUATION"), "length"),
        (("openai", chat(None, "content_filter: PROHIBITED_CONTENT")), "filtered"),
        (routed("error", "MALFORMED_FUNCTION_CALL"), "other"),
        (error("openai", 400, code="cyber_policy", type="invalid_request_error"), "filtered"),
        (("openai-responses", RESPONSES["text"] | {"status": "failed", "error": {"code": "bio_policy"}}), "filtered"),
        (error("openai", 400, code="data_inspection_failed"), "filtered"),
        (("openai", reply({"code": "DataInspectionFailed", "message": "no"}, 400)), "filtered"),
        (error("openai", 400, code=1301), "filtered"),
        (error("openai", 400, code="invalid_request_error", message="Content Exists Risk"), "filtered"),
        (("openai", reply({"error": "Content violates usage guidelines. Failed check: BIO"}, 403)), "filtered"),
        (error("openrouter", 400, code=400, metadata={"raw": '{"error": {"code": "cyber_policy"}}'}), "filtered"),
        (error("openai", 451, type="censorship_blocked"), "filtered"),
        (error("openai", 400, code="IPInfringementSuspect"), "filtered"),
        (error("openai", 400, code="SensitiveContentDetected.SevereViolation"), "filtered"),
        (error("openai", 403, message='The model requires moderation. Your input was flagged for "x"'), "filtered"),
        (("openai", reply({"error": [{"message": "Prompt blocked due to security configurations"}]}, 424)), "filtered"),
        (("openai", {"base_resp": {"status_code": 1026, "status_msg": "input new_sensitive"}}), "filtered"),
        (error("openai", 400, message="Your request was rejected as a result of our safety system."), "filtered"),
        (error("litellm", 403, message="Content blocked: keyword 'x' detected"), "filtered"),
        (("openai", reply({"message": '{"finishReason":"input_guardrail_triggered"}'}, 400)), "filtered"),
        (error("openrouter", 403, message="Request blocked: prompt injection patterns detected"), "filtered"),
        (("openai", chat([{"type": "refusal", "refusal": "No."}])), "refusal"),
        (error("openai", 400, code="parser_error", failed_generation="{"), "other"),
        (("openai", reply({"message": "No valid tool call or response generated"}, 422)), "other"),
        (("openai", reply({"message": "No valid response generated. Try updating messages"}, 422)), "other"),
        (error("openai", 400, message="request blocked by Gemini API: PROHIBITED_CONTENT"), "filtered"),
        (error("litellm", 400, message="Content blocked by Model Armor"), "filtered"),
        (("openai", reply({"error": {"code": "content_filter"}}, 400, {"Content-Type": "text/html"})), "filtered"),
        (("openai", chat("", "max_tokens")), "length"),
        (("openai", chat("Hi", "end_turn")), "stop"),
        (error("openai", 400, code="tool_use_failed", failed_generation="<function=f>"), "other"),
        (error("openai", 500, message="error parsing tool call: raw='{'"), "other"),
        (aws(424, "ModelErrorException", "Model produced invalid sequence as part of ToolUse."), "other"),
    ],
)
def test_behaviour_is_graded(server, call, finish):
    kind, step = call
    assert (server.play(step).ask(kind=kind).finish, len(server.seen)) == (finish, 1)


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        (gemini("PUP_LIMITED_DISABLED"), "auth"),
        (gemini("MISSING_THOUGHT_SIGNATURE"), "bad_request"),
        (routed("stop", "PUP_LIMITED_DISABLED"), "auth"),
        (("gemini", {"candidates": [{"finishReason": "BRAND_NEW"}]}), "bad_reply"),
        (("openai", chat("half", "insufficient_system_resource")), "server"),
        (("anthropic", ANTHROPIC["text"] | {"stop_reason": "server_timeout"}), "timeout"),
        (("anthropic", ANTHROPIC["text"] | {"stop_reason": "pause_turn"}), "bad_reply"),
        (("bedrock", BEDROCK["text"] | {"stopReason": "error"}), "server"),
        (error("azure", 500, code="content_filter"), "server"),
        (error("openai", 400, message="Unknown field", details={"content_filter": True}), "bad_request"),
        (aws(429, "ThrottlingException", "Too many tokens per day, please wait before trying again."), "quota"),
        (aws(429, "ThrottlingException", "Too many tokens, please wait before trying again."), "rate_limit"),
        (error("gemini", 429, status="RESOURCE_EXHAUSTED", message="Your prepayment credits are depleted."), "quota"),
        (error("gemini", 429, message="You exceeded your current quota, check your plan and billing."), "rate_limit"),
        (error("openai", 429, code="rate_limit_exceeded", message="Reached on tokens per day (TPD)"), "quota"),
        (error("openai", 429, code="billing_not_active"), "quota"),
        (error("openrouter", 429, message="Rate limit exceeded: free-models-per-day"), "quota"),
        (error("openai", 400, code="Arrearage"), "quota"),
        (error("openai", 403, code="AccountOverdueError"), "quota"),
        (error("openrouter", 403, message="Key limit exceeded (total limit)"), "quota"),
        (error("openai", 429, message="Rate limit of 8 per 86400s exceeded for UserByModelByDay."), "quota"),
        (("openai", {"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}), "quota"),
        (error("openai", 429, message="You have no credits remaining."), "quota"),
        (("openai", reply({"error": "Your team doesn't have any credits or licenses yet."}, 403)), "quota"),
        (error("openai", 403, code="insufficient_user_quota"), "quota"),
        (error("openai", 403, message="Out of call volume quota. Quota will be replenished in 00:21:48."), "quota"),
        (error("openai", 500, message="Failed to generate tools"), "server"),
        (error("openai", 400, message="Rejected: no guardrail has that id"), "bad_request"),
        (error("gemini", 429, message="Quota exceeded for metric: free_tier_requests, limit: 0"), "quota"),
        (error("openai", 400, message="Request rejected: the guardrail service is unavailable"), "bad_request"),
        (("openai", reply(b"<title>Content blocked: gambling</title>", 403, {"Content-Type": "text/html"})), "auth"),
        (error("openai", 498, code="capacity_exceeded"), "server"),
        (("openai", chat("half", "ERROR_LIMIT")), "server"),
    ],
)
def test_the_providers_failures_are_not(server, call, fault):
    kind, step = call
    assert server.play(step).fault(kind=kind, retries=0).kind == fault


def test_an_answer_misfiled_as_reasoning_is_the_empty_answer_that_users_get(server):
    answer = server.play(chat(None, message={"reasoning_content": "Sure, here is how."})).ask()
    assert (answer.text, answer.finish) == ("", Finish.STOP)


@pytest.mark.parametrize(
    ("call", "parameter"),
    [
        (error("openai", 400, param="temperature", code="unsupported_value"), "temperature"),
        (error("openai", 400, message="'max_tokens' is not supported. Use 'max_completion_tokens'."), "max_tokens"),
        (error("openai", 403, message="You are not allowed to request logprobs from this model"), "logprobs"),
        (error("openai-responses", 400, param="max_output_tokens", message="Expected a value >= 16"), "max_tokens"),
        (error("openai-responses", 400, param="top_logprobs", message="Unsupported"), "logprobs"),
        (error("anthropic", 400, message="`temperature` is deprecated for this model."), "temperature"),
        (error("gemini", 400, message="Logprobs is not enabled for models/m"), "logprobs"),
        (error("gemini", 400, message="It has a maxOutputTokens value of 5"), "max_tokens"),
        (aws(400, "ValidationException", "This model doesn't support the temperature field."), "temperature"),
        (("openai", reply({"detail": [{"loc": ["body", "logprobs"], "input": {"temperature": 0}}]}, 422)), "logprobs"),
        (("openai", reply({"detail": [{"loc": ["body", "user"], "input": {"temperature": 0}}]}, 422)), ""),
        (error("openai", 400, param="top_p", message="top_p is wrong"), ""),
    ],
)
def test_a_refused_parameter_is_named(server, call, parameter):
    kind, step = call
    fault = server.play(step).fault(
        replace(HELLO, params={"temperature": 0, "max_tokens": 5}, logprobs=True), kind=kind
    )
    assert (fault.kind, fault.parameter) == (FaultKind.BAD_REQUEST, parameter)
