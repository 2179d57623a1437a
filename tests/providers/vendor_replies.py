"""Replies as vendors send them. The contract tests parse each with its vendor's own types."""

from tests.providers.loopback import chat

CHAT_USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 30,
    "total_tokens": 130,
    "prompt_tokens_details": {"cached_tokens": 60},
    "completion_tokens_details": {"reasoning_tokens": 20},
}
CHAT_CALL = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": '{"order":"A1"}'}}
CHAT = {
    "text": chat("Done.", usage=CHAT_USAGE),
    "tool": chat(None, "tool_calls", {"tool_calls": [CHAT_CALL]}, usage=CHAT_USAGE),
    "length": chat(None, "length"),
    "refusal": chat(None, "stop", {"refusal": "No."}),
    "filtered": chat(None, "content_filter"),
}


def response(*output, incomplete=None):
    return {
        "id": "r1",
        "object": "response",
        "created_at": 1,
        "model": "m-1",
        "status": "incomplete" if incomplete else "completed",
        "incomplete_details": {"reason": incomplete} if incomplete else None,
        "error": None,
        "output": list(output),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 100,
            "output_tokens": 30,
            "total_tokens": 130,
            "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 20},
        },
    }


def said(text, **more):
    part = text if isinstance(text, dict) else {"type": "output_text", "text": text, "annotations": []}
    return {"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": [part], **more}


REASONING = {"type": "reasoning", "id": "rs1", "summary": [], "encrypted_content": "opaque"}
RESPONSES = {
    "text": response(REASONING, said("Let me see.", phase="commentary"), said("Done.", phase="final_answer")),
    "tool": response(
        REASONING, {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": '{"order":"A1"}'}
    ),
    "length": response(REASONING, incomplete="max_output_tokens"),
    "refusal": response(said({"type": "refusal", "refusal": "No."})),
    "filtered": response(incomplete="content_filter"),
    "other": response(incomplete="max_messages"),
}


def message(reason, *content):
    return {
        "id": "m1",
        "type": "message",
        "role": "assistant",
        "model": "m-1",
        "stop_reason": reason,
        "content": list(content),
        "usage": {
            "input_tokens": 30,
            "cache_read_input_tokens": 60,
            "cache_creation_input_tokens": 10,
            "output_tokens": 30,
            "output_tokens_details": {"thinking_tokens": 20},
        },
    }


THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "opaque"}
ANTHROPIC = {
    "text": message("end_turn", THINKING, {"type": "text", "text": "Done."}),
    "tool": message("tool_use", THINKING, {"type": "tool_use", "id": "c1", "name": "refund", "input": {"order": "A1"}}),
    "length": message("max_tokens", THINKING),
    "refusal": message("refusal", {"type": "text", "text": "No."}),
    "other": message("schema_enforcement_failed", {"type": "text", "text": "{broken"}),
}


def generated(reason, *parts):
    content = {"content": {"role": "model", "parts": list(parts)}} if parts else {}
    return {
        "candidates": [{"finishReason": reason, **content}],
        "modelVersion": "m-1",
        "usageMetadata": {
            "promptTokenCount": 100,
            "cachedContentTokenCount": 60,
            "candidatesTokenCount": 10,
            "thoughtsTokenCount": 20,
        },
    }


GEMINI = {
    "text": generated("STOP", {"text": "Hm.", "thought": True}, {"text": "Done."}),
    "tool": generated(
        "STOP", {"functionCall": {"name": "refund", "args": {"order": "A1"}}, "thoughtSignature": "c2ln"}
    ),
    "length": generated("MAX_TOKENS"),
    "filtered": generated("SAFETY"),
    "filtered prompt": {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}},
    "other": generated("MALFORMED_FUNCTION_CALL"),
}


def conversed(reason, *content):
    return {
        "output": {"message": {"role": "assistant", "content": list(content)}},
        "stopReason": reason,
        "metrics": {"latencyMs": 5},
        "usage": {
            "inputTokens": 30,
            "outputTokens": 30,
            "totalTokens": 130,
            "cacheReadInputTokens": 60,
            "cacheWriteInputTokens": 10,
        },
    }


REASONED = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "opaque"}}}
BEDROCK = {
    "text": conversed("end_turn", REASONED, {"text": "Done."}),
    "tool": conversed(
        "tool_use", REASONED, {"toolUse": {"toolUseId": "c1", "name": "refund", "input": {"order": "A1"}}}
    ),
    "length": conversed("max_tokens"),
    "filtered": conversed("guardrail_intervened"),
    "other": conversed("malformed_tool_use"),
}
BY_KIND = {"openai": CHAT, "openai-responses": RESPONSES, "anthropic": ANTHROPIC, "gemini": GEMINI, "bedrock": BEDROCK}
