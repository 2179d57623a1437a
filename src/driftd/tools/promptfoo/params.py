"""The parameters that promptfoo sends to each API. It does not send every setting, and it adds defaults."""

import re
from collections.abc import Callable
from typing import Any

from driftd.tools.promptfoo.fields import Fields
from driftd.tools.promptfoo.notes import Unsupported
from driftd.tools.promptfoo.vendors import VENDORS, ModelId, gpt_version

Params = dict[str, Any]

_SAMPLING = "temperature top_p top_k"
_NUMERIC = re.compile(r"(?i)(temperature|top_?[pk]|tokens|penalty|seed|num_predict)$")
_NOT_SENT = "promptfoo does not send it to this model either"
_O_SERIES = re.compile(r"(?:^|[/:-])o[134](?![a-z0-9])")
_REASONS = {
    "azure": r"deepseek[-_]r1|phi-4-(mini-)?reasoning|mai-(thinking|ds-r1|reasoning)|grok.*reasoning",
    "bedrock-grok": "grok",
    "groq": r"gpt-oss|qwen",
    "meta": ".",
    "openai": r"gpt-daybreak|^codex-mini",
    "xai": r"grok-(3-mini|[4-9]|code|build|latest)(?!.*non-reasoning)",
}
_SAMPLE_WHILE_REASONING = ("bedrock-grok", "groq", "meta", "xai")
# Claude refuses sampling parameters from Opus 4.7 on.
_FIXED_SAMPLING = re.compile(r"claude-(opus-4[-.][7-9]|[a-z]+-([5-9]|[1-9]\d))(?![a-z0-9])|claude-mythos")


def params_for(target: ModelId, config: Fields) -> Params:
    """Takes the keys that it knows out of `config`."""
    if target.api == "embedding":
        return {}
    config.skip("showThinking", "driftd never grades a model's reasoning")
    config.skip("stream", "it does not change the answer; to time the first token, put it in params")
    for key, value in config.left.items():
        if _NUMERIC.search(key) and isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]+)?", value):
            config.left[key] = float(value) if "." in value else int(value)  # written in quotes, which APIs refuse
    translate = _BY_VENDOR.get(target.vendor, _chat_or_responses)
    params, defaults = translate(target, config)
    if _FIXED_SAMPLING.search(target.model.lower()):
        defaults.pop("temperature", None)
    if config.take("omitDefaults", target.vendor in ("bedrock-grok", "litellm")):
        defaults = {}
    if (own := VENDORS[target.vendor].settings) == "*":
        own = " ".join(
            key for key in config.left if key.islower() and key not in ("mcp", "cost")
        )  # not promptfoo's own
    params |= dict(sorted(config.take_each(own).items()))
    if added := {key: value for key, value in defaults.items() if key not in params}:
        values = " and ".join(f"{key}: {value}" for key, value in added.items())
        note = f"promptfoo's default {values} is now written in params; use your app's own"
        config.notes.changed(note, config.where)
    return params | added


def _mapping(config: Fields, key: str) -> Params:
    if not isinstance(value := config.take(key, {}), dict):
        raise Unsupported(f"its {key} is not a mapping")
    return value


def _reasons(target: ModelId, config: Fields) -> bool:
    model = target.model.lower()
    if target.vendor == "azure":  # a deployment's name need not tell
        model = str(config.take("modelName", model)).lower()
        if any(config.take_each("isReasoningModel o1").values()):
            return True
    own = _REASONS.get(target.vendor)
    return bool(gpt_version(model) >= (5, 0) or _O_SERIES.search(model) or (own and re.search(own, model)))


def _renamed(config: Fields, **names: str) -> Params:
    return {names[key]: value for key, value in config.take_each(" ".join(names)).items()}


def _chat_or_responses(target: ModelId, config: Fields) -> tuple[Params, Params]:
    return (_responses if target.api == "responses" else _chat)(target, config)


def _chat(target: ModelId, config: Fields) -> tuple[Params, Params]:
    vendor, reasons = target.vendor, _reasons(target, config)
    defaults: Params = {} if reasons else {"temperature": 0, "max_tokens": 1024}
    if reasons and vendor in _SAMPLE_WHILE_REASONING:
        defaults["temperature"] = 0
    elif reasons and vendor == "azure":
        defaults = {"max_completion_tokens": config.take("max_tokens", 1024), "reasoning_effort": "medium"}
    elif vendor == "minimax" or target.model.startswith("kimi-"):
        defaults, reasons = {}, False
        if limit := config.take("max_tokens"):
            config.left.setdefault("max_completion_tokens", limit)
    elif vendor == "localai":
        defaults = {"temperature": 0.7}
    if vendor == "azure" and (config.take("isClaudeOpus47OrLater") or _FIXED_SAMPLING.search(target.model)):
        config.skip(_SAMPLING, _NOT_SENT)
        defaults.pop("temperature", None)
    if vendor == "xai" and target.model.startswith("grok-4"):
        config.skip("presence_penalty frequency_penalty stop", _NOT_SENT)
    if VENDORS[vendor].settings != "*":
        if vendor == "azure" or gpt_version(target.model) < (5, 0):
            config.skip("verbosity", _NOT_SENT)
        if reasons:
            config.skip("max_tokens" if "temperature" in defaults else "max_tokens temperature", _NOT_SENT)
        elif "max_tokens" in defaults:
            effort = "gpt-oss" not in target.model and "reasoning_effort" not in VENDORS[vendor].settings
            config.skip("max_completion_tokens" + " reasoning_effort" * effort, _NOT_SENT)
    params = config.take_each(
        "temperature max_tokens max_completion_tokens reasoning_effort verbosity top_p presence_penalty "
        "frequency_penalty seed stop response_format tool_choice service_tier user metadata store prompt_cache_key "
        "prompt_cache_retention prompt_cache_options" + " data_sources" * (vendor == "azure")
    )
    if _O_SERIES.search(target.model) and vendor != "azure":
        params |= config.take_each("reasoning")
    params |= _mapping(config, "passthrough")
    if "max_completion_tokens" in params:  # servers refuse the two together
        defaults.pop("max_tokens", None)
    return params, defaults


def _responses(target: ModelId, config: Fields) -> tuple[Params, Params]:
    reasons = _reasons(target, config)
    samples = not reasons or target.vendor in _SAMPLE_WHILE_REASONING
    config.skip("max_tokens max_completion_tokens" + " temperature" * (not samples), _NOT_SENT)
    if not reasons:
        config.skip("reasoning reasoning_effort verbosity", _NOT_SENT)
    elif target.vendor != "azure" and gpt_version(target.model) < (5, 0):
        config.skip("verbosity", _NOT_SENT)
    reasoning = {"effort": config.take("reasoning_effort")} | _mapping(config, "reasoning")
    if reasoning["effort"] not in (None, "none"):
        config.skip("top_p", _NOT_SENT)
    text = {"format": _text_format(_mapping(config, "response_format")), "verbosity": config.take("verbosity")}
    params = config.take_each(
        "temperature top_p max_output_tokens instructions tool_choice max_tool_calls include truncation metadata "
        "parallel_tool_calls store user service_tier prompt_cache_key prompt_cache_retention prompt_cache_options"
    )
    for key, section in (("reasoning", reasoning), ("text", text)):
        if written := {name: value for name, value in section.items() if value is not None}:
            params[key] = written
    if name := _forced_tool(params.get("tool_choice")):
        params["tool_choice"] = {"type": "function", "name": name}
    defaults = {} if reasons else {"temperature": 0, "max_output_tokens": 1024}
    return params | _mapping(config, "passthrough"), defaults


def _text_format(written: Params) -> Params | None:
    if written.get("type") != "json_schema":
        return {"type": "json_object"} if written.get("type") == "json_object" else None
    inner = written["json_schema"] if isinstance(written.get("json_schema"), dict) else {}
    name, schema = inner.get("name") or written.get("name"), written.get("schema") or inner.get("schema")
    return {"type": "json_schema", "name": name or "response_schema", "schema": schema, "strict": True}


def _forced_tool(choice: Any) -> str | None:
    """The name in OpenAI's form of `tool_choice`, which promptfoo takes for every vendor."""
    function = choice.get("function") if isinstance(choice, dict) else None
    return function.get("name") if isinstance(function, dict) else None


def _anthropic(target: ModelId, config: Fields) -> tuple[Params, Params]:
    fixed, thinking = _FIXED_SAMPLING.search(target.model), _mapping(config, "thinking")
    if fixed and thinking.get("type") == "enabled":
        thinking = {key: value for key, value in thinking.items() if key == "display"} | {"type": "adaptive"}
        config.notes.changed("a thinking budget became adaptive thinking, as in promptfoo", config.where)
    elif re.search("fable|mythos", target.model) and thinking.get("type") == "disabled":
        thinking = {}
        config.notes.changed(f"'thinking' is left out: {_NOT_SENT}", config.where)
    thinks = thinking.get("type") in ("enabled", "adaptive")
    config.skip(_SAMPLING if fixed else "temperature top_k" * thinks, _NOT_SENT)
    if "top_p" in config.left:
        config.skip("temperature", _NOT_SENT)
    params = config.take_each(f"{_SAMPLING} max_tokens stop_sequences metadata service_tier cache_control tool_choice")
    if thinks and isinstance(params.get("top_p"), int | float):
        params["top_p"] = max(0.95, params["top_p"])
    if name := _forced_tool(choice := params.get("tool_choice")):
        params["tool_choice"] = {"type": "tool", "name": name}
    elif isinstance(choice, str):
        params["tool_choice"] = {"type": "any" if choice == "required" else choice}
    output = {"format": config.take("output_format"), "effort": config.take("effort")}
    sections = {"thinking": thinking, "output_config": {key: value for key, value in output.items() if value}}
    params |= {key: section for key, section in sections.items() if section}

    by_default = not thinking and re.search("claude-(opus-5|sonnet-5|fable|mythos)", target.model)
    defaults: Params = {} if thinks or "top_p" in params else {"temperature": 0}
    defaults["max_tokens"] = 2048 if thinks or by_default else 1024
    budget, limit = thinking.get("budget_tokens"), params.get("max_tokens", defaults["max_tokens"])
    if isinstance(budget, int) and isinstance(limit, int) and limit <= budget:
        params.pop("max_tokens", None)
        defaults["max_tokens"] = budget + 1024
    return params | _mapping(config, "extra_body"), defaults


def _gemini(target: ModelId, config: Fields) -> tuple[Params, Params]:
    params = config.take_each("temperature topP topK stopSequences maxOutputTokens safetySettings toolConfig")
    params |= _mapping(config, "generationConfig")
    if schema := config.take("responseSchema"):
        params |= {"responseSchema": schema, "responseMimeType": "application/json"}
    config.skip("max_tokens top_p top_k stop", _NOT_SENT)
    return params, {}


def _bedrock(target: ModelId, config: Fields) -> tuple[Params, Params]:
    params, defaults = dict[str, Any](), dict[str, Any]()
    if _FIXED_SAMPLING.search(target.model):
        config.skip(f"{_SAMPLING} topP", _NOT_SENT)
    if target.api != "converse":
        note = "driftd calls Bedrock's Converse API, where promptfoo calls InvokeModel with defaults of its own"
        config.notes.changed(note, config.where)
        config.skip("anthropic_version", "Converse needs none")
        if "claude" in target.model:
            defaults = {"max_tokens": 1024} if "thinking" in config.left else {"temperature": 0, "max_tokens": 1024}
        elif "nova" in target.model:
            defaults = {"temperature": 0}
            config.left |= _mapping(config, "interfaceConfig")
    params |= config.take_each("temperature top_p max_tokens stop thinking reasoningConfig")
    limits = dict.fromkeys(("maxTokens", "max_new_tokens", "max_gen_len"), "max_tokens")
    params |= _renamed(config, **limits, topP="top_p", stopSequences="stop")
    params |= config.take_each("additionalModelRequestFields performanceConfig serviceTier")
    if guardrail := config.take("guardrailIdentifier"):
        version = str(config.take("guardrailVersion", "DRAFT"))
        params["guardrailConfig"] = {"guardrailIdentifier": str(guardrail), "guardrailVersion": version}
    return params, defaults


def _mistral(target: ModelId, config: Fields) -> tuple[Params, Params]:
    params = config.take_each(
        "temperature top_p max_tokens frequency_penalty presence_penalty stop safe_prompt random_seed prompt_mode "
        "reasoning_effort prompt_cache_key prediction metadata guardrails tool_choice parallel_tool_calls "
        "response_format"
    )
    return params, {"top_p": 1, "max_tokens": 1024}


def _ai21(target: ModelId, config: Fields) -> tuple[Params, Params]:
    params = config.take_each("temperature top_p max_tokens response_format")
    return params, {"temperature": 0.1, "top_p": 1, "max_tokens": 1024}


def _cohere(target: ModelId, config: Fields) -> tuple[Params, Params]:
    params = config.take_each("temperature max_tokens seed frequency_penalty presence_penalty")
    return params | _renamed(config, p="top_p", stop_sequences="stop"), {"temperature": 0.3, "top_p": 0.75}


def _vercel(target: ModelId, config: Fields) -> tuple[Params, Params]:
    penalties = _renamed(config, frequencyPenalty="frequency_penalty", presencePenalty="presence_penalty")
    params = _renamed(config, temperature="temperature", maxTokens="max_tokens", topP="top_p", stopSequences="stop")
    return params | penalties, {}


def _meta(target: ModelId, config: Fields) -> tuple[Params, Params]:
    """Any spelling of the limit counts, the API's own first."""
    limit = "max_output_tokens" if target.api == "responses" else "max_completion_tokens"
    own = _renamed(config, **dict.fromkeys(("max_tokens", "max_completion_tokens", limit), limit))
    own |= config.take_each("top_p")
    return own | _chat_or_responses(target, config)[0], {"temperature": 0}


def _anthropic_behind_cloudflare(target: ModelId, config: Fields) -> tuple[Params, Params]:
    return _anthropic(target, Fields(config.take_each(f"{_SAMPLING} max_tokens"), config.notes, config.where))


def _ollama(target: ModelId, config: Fields) -> tuple[Params, Params]:
    """Only these options have a name in Ollama's OpenAI-compatible API."""
    if target.api != "chat":
        config.notes.changed("driftd calls Ollama's chat API, where promptfoo calls `generate`", config.where)
    config.skip("max_tokens", _NOT_SENT)
    params = config.take_each("temperature top_p seed stop presence_penalty frequency_penalty")
    if isinstance(limit := config.take("num_predict"), int) and limit > 0:  # below 0 there is no limit
        params["max_tokens"] = limit
    return params, {}


# Each gives the parameters that are written, and promptfoo's defaults.
_BY_VENDOR: dict[str, Callable[[ModelId, Fields], tuple[Params, Params]]] = {
    "ai21": _ai21,
    "anthropic": _anthropic,
    "bedrock": _bedrock,
    "cloudflare-anthropic": _anthropic_behind_cloudflare,
    "cohere": _cohere,
    "google": _gemini,
    "meta": _meta,
    "mistral": _mistral,
    "ollama": _ollama,
    "vercel": _vercel,
    "vertex": _gemini,
}
