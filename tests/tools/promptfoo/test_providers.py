"""What a provider's id and settings become. The expected parameters are those that promptfoo 0.123.1 sends."""

import pytest

from driftd.answers import Answer, ToolCall
from driftd.tools.promptfoo.vendors import VENDORS
from tests.support.grading import graded
from tests.support.user_files import empty_folder  # noqa: F401
from tests.tools.promptfoo.test_import import Imported, asserting, bare_environment  # noqa: F401

AZURE = {"apiHost": "a.example.com"}
SCHEMA = {"type": "json_schema", "json_schema": {"name": "r", "schema": {"type": "object"}}}


@pytest.mark.parametrize(
    ("name", "config", "params"),
    [
        (
            "openai:responses:gpt-5",
            {"reasoning_effort": "low", "verbosity": "high", "response_format": SCHEMA},
            {
                "reasoning": {"effort": "low"},
                "text": {
                    "format": {"type": "json_schema", **SCHEMA["json_schema"], "strict": True},
                    "verbosity": "high",
                },
            },
        ),
        ("openai:gpt-6-astra", {"reasoning_effort": "low"}, {"reasoning": {"effort": "low"}}),
        ("openai:chat:gpt-6-astra", {"temperature": 0}, {}),
        ("openai:gpt-4.1", {"omitDefaults": True}, {}),
        ("openai:gpt-4.1", {"temperature": "0.5", "max_tokens": "9"}, {"temperature": 0.5, "max_tokens": 9}),
        ("openrouter:openai/gpt-5", {}, {}),
        ("anthropic:claude-opus-4-7", {"temperature": 1}, {"max_tokens": 1024}),
        ("anthropic:claude-haiku-6", {}, {"max_tokens": 1024}),
        ("anthropic:claude-3-5-haiku-20241022", {}, {"temperature": 0, "max_tokens": 1024}),
        ("anthropic:claude-sonnet-4-5", {"top_p": 0.5}, {"top_p": 0.5, "max_tokens": 1024}),
        ("azure:chat:gpt-35-turbo", AZURE, {"temperature": 0, "max_tokens": 1024}),
        ("azure:chat:my-o3", AZURE | {"max_tokens": 9}, {"max_completion_tokens": 9, "reasoning_effort": "medium"}),
        ("ai21:jamba-mini", {"top_p": 0.5}, {"temperature": 0.1, "top_p": 0.5, "max_tokens": 1024}),
        ("cohere:command-a", {"p": 0.5}, {"temperature": 0.3, "top_p": 0.5}),
        ("vercel:openai/gpt-4o", {"maxTokens": 9}, {"max_tokens": 9}),
        ("meta:muse-spark-1.1", {"max_tokens": 9}, {"max_output_tokens": 9, "temperature": 0}),
        ("meta:chat:muse-spark-1.1", {"max_tokens": 9}, {"max_completion_tokens": 9, "temperature": 0}),
        ("bedrock:openai.gpt-5.5", {"reasoning_effort": "low"}, {"reasoning": {"effort": "low"}}),
        ("bedrock:xai.grok-4.3", {"temperature": 1}, {"temperature": 1}),
        ("perplexity:sonar", {"return_images": True}, {"return_images": True, "temperature": 0, "max_tokens": 1024}),
        ("ollama:chat:llama:8b", {"num_predict": 9}, {"max_tokens": 9}),
        ("togetherai:a/b", {"top_k": 3}, {"top_k": 3, "temperature": 0, "max_tokens": 1024}),
        (
            "bedrock:amazon.nova-lite-v1:0",
            {"interfaceConfig": {"max_new_tokens": 9}},
            {"max_tokens": 9, "temperature": 0},
        ),
    ],
)
def test_parameters(name, config, params):
    imported = Imported(providers=[{"id": name, "config": config}])
    assert imported.pin.target.params == params
    assert imported.project.notes.as_data()["not_carried_over"] == []


@pytest.mark.parametrize(
    "name",
    [
        "google:live:gemini-2",
        "bedrock:kb:ABC",
        "bedrock:agents:ABC",
        "openai:codex-sdk",
        "openai:tts-1",
        "openai:not-yet-invented:model",
        "anthropic:claude-agent-sdk",
        "azure:foundry-agent:a",
        "huggingface:text-generation:gpt2",
        "xai:voice:grok-3",
        "openai:text-embedding-3-small",
        "mistral:embedding:mistral-embed",
        "openai:omni-moderation-latest",
    ],
)
def test_another_api_is_not_taken_for_a_model(name):
    assert Imported(providers=[name, "openai:a"]).named("not_carried_over", "cannot call") == [f"provider {name}"]


def test_every_vendor_gives_a_valid_provider_and_names_a_setting_that_it_does_not_know(monkeypatch):
    monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", "shop")
    monkeypatch.setenv("DATABRICKS_WORKSPACE_URL", "https://shop.example.com/")
    monkeypatch.setenv("AZURE_API_HOST", "a.example.com")
    monkeypatch.setenv("CDP_DOMAIN", "c.example.com")
    monkeypatch.setenv("ENVOY_API_BASE_URL", "https://e.example.com/v1/")
    monkeypatch.setenv("CLOUDFLARE_GATEWAY_ID", "main")
    monkeypatch.setenv("MLFLOW_GATEWAY_URL", "https://m.example.com")
    monkeypatch.setenv("SNOWFLAKE_ACCOUNT_IDENTIFIER", "shop")
    names = [f"{name}:{vendor.apis.split()[0]}:gemini-1" for name, vendor in VENDORS.items()]
    imported = Imported(providers=[{"id": name, "config": {"newSetting": 1}} for name in names])
    assert [pin.target.model for pin in imported.pins.values()] == ["gemini-1"] * len(names)
    assert imported.named("not_carried_over", "newSetting") == [f"provider {name}" for name in names]
    assert imported.config.providers["databricks"].base_url == "https://shop.example.com/serving-endpoints"
    assert imported.config.providers["envoy"].base_url == "https://e.example.com/v1"


MANTLE, BEDROCK_KEY = "https://bedrock-mantle.{}.api.aws/{}".format, "AWS_BEARER_TOKEN_BEDROCK"


@pytest.mark.parametrize(
    ("name", "config", "kind", "url", "key"),
    [
        (
            "cloudera:a",
            {"domain": "c.test", "namespace": "n"},
            "openai",
            "https://c.test/namespaces/n/endpoints/a/v1",
            "CDP_TOKEN",
        ),
        ("helicone:a/b", {}, "openai", "http://localhost:8080/ai", None),
        ("helicone:a/b", {"baseUrl": "https://h.test/", "router": "r"}, "openai", "https://h.test/router/r", None),
        ("mlflow-gateway:a", {"gatewayUrl": "https://m.test"}, "openai", "https://m.test/gateway/mlflow/v1", None),
        ("portkey:@a/b", {}, "openai", "https://api.portkey.ai/v1", None),
        ("portkey:a", {"portkeyProvider": "openai"}, "openai", "https://api.portkey.ai/v1", "OPENAI_API_KEY"),
        ("bedrock:openai.gpt-5.5", {}, "openai-responses", MANTLE("us-east-2", "openai/v1"), BEDROCK_KEY),
        ("bedrock:mantle:zai.glm", {"region": "eu-west-1"}, "openai", MANTLE("eu-west-1", "v1"), BEDROCK_KEY),
        ("bedrock:openai.gpt-oss-20b-1:0", {}, "bedrock", None, None),
        (
            "cloudflare-gateway:anthropic:a",
            {"accountId": "{{env.ACCOUNT}}", "gatewayId": "g"},
            "anthropic",
            "https://gateway.ai.cloudflare.com/v1/shop/g/anthropic",
            "ANTHROPIC_API_KEY",
        ),
    ],
)
def test_connections(name, config, kind, url, key, monkeypatch):
    monkeypatch.setenv("ACCOUNT", "shop")
    for variable in ("AWS_BEDROCK_REGION", "AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(variable, raising=False)
    imported = Imported(providers=[{"id": name, "config": config}])
    (provider,) = imported.config.providers.values()
    assert (provider.kind, provider.base_url, provider.api_key_env) == (kind, url, key)
    assert imported.project.notes.as_data()["not_carried_over"] == []


def test_portkeys_settings_become_headers_and_its_keys_stay_behind():
    config = {"portkeyApiKey": "pk-written-out", "portkeyVirtualKey": "{{env.VIRTUAL}}", "portkeyDebug": False}
    imported = Imported(providers=[{"id": "portkey:gpt-4o", "config": config}])
    provider = imported.config.providers["portkey"]
    assert provider.headers_env == {"x-portkey-api-key": "PORTKEY_API_KEY", "x-portkey-virtual-key": "VIRTUAL"}
    assert (provider.headers, provider.api_key_env) == ({"x-portkey-debug": "false"}, None)
    assert imported.named("not_carried_over", "put it in PORTKEY_API_KEY")
    assert "pk-written-out" not in str(imported.project.files)


def test_a_test_that_needs_an_earlier_answer_is_left_out():
    first = {"vars": {"q": "A fruit?"}, "options": {"storeOutputAs": "fruit"}}
    imported = Imported(tests=[first, {"description": "why", "vars": {"q": "Why {{fruit}}?"}}])
    assert [case.turns for case in imported.pin.cases] == [("A fruit?",)]
    assert imported.named("not_carried_over", "another test's answer") == ["why"]


def test_a_tools_name_is_looked_for_in_the_calls():
    provider = {"id": "openai:responses:a", "config": {"tools": [{"type": "function", "name": "weather"}]}}
    tests = [{"vars": {"q": "Hi"}, "assert": [{"type": "contains", "value": "weather"}]}]
    (check,) = Imported(providers=[provider], tests=tests).case.checks
    calling = Answer("", tool_calls=(ToolCall("weather", {}),))
    assert [graded(answer, check).passed for answer in (calling, Answer("No."))] == [True, False]


@pytest.mark.parametrize(("text", "name"), [("Gebu\u0308hr?", "gebühr"), ("नमस्ते दुनिया", "नमस्ते-दुनिया")])
def test_an_id_keeps_accents_and_vowel_signs(text, name):
    assert Imported(tests=[{"vars": {"q": text}}]).case.id == name


def test_an_unknown_key_is_named_wherever_it_stands():
    check = {"type": "contains", "value": "x", "k1": 1}
    test = {"assert": [{"type": "assert-set", "assert": [check], "k2": 1}], "options": {"k3": 1}, "k4": 1}
    imported = Imported(
        prompts=[{"raw": "{{q}}", "k5": 1, "config": {"k6": 1}}],
        providers=[{"id": "openai:a", "k7": 1, "env": {"k8": 1}}],
        scenarios=[{"tests": [test], "k9": 1}],
        evaluateOptions={"k10": 1, "maxConcurrency": 2},
        env={"OPENAI_TEMPERATURE": 1},
        k11=1,
    )
    assert [number for number in range(1, 12) if not imported.named("not_carried_over", f"'k{number}'")] == []
    assert imported.named("not_carried_over", "under env") == ["OPENAI_TEMPERATURE"]
    assert imported.config.providers["openai"].concurrency == 2


@pytest.mark.parametrize(
    "provider",
    [
        "huggingface:sentence-similarity:a/b",
        "voyage:voyage-3",
        {"embedding": {"id": "file://embed.py"}},
        "cohere:embedding:a",
    ],
)
def test_a_threshold_is_never_moved_to_another_embedding_model(provider):
    imported = asserting({"type": "similar", "value": "x", "threshold": 0.4, "provider": provider})
    assert (imported.case.checks, imported.pin.embeddings) == ((), None)
    assert imported.named("not_carried_over", "its own embedding model") == ["one"]


def test_a_named_embedding_model_is_kept_and_a_second_one_is_not():
    models = ("mistral:embedding", "openai:embedding:other")
    imported = asserting(*({"type": "similar", "value": "x", "provider": model} for model in models))
    assert (len(imported.case.checks), imported.pin.embeddings.model) == (1, "mistral-embed")
    assert imported.named("not_carried_over", "one embedding model") == ["one"]


def test_an_http_provider():
    config = {
        "headers": {"Content-Type": "application/json", "Authorization": "Bearer {{env.APP_TOKEN}}"},
        "body": {"question": "{{ prompt }}", "model": "{{model}}"},
        "transformResponse": "json.choices[0]?.text",
    }
    provider = {"id": "https://app.example.com/ask", "config": config}
    imported = Imported(providers=[provider], tests=[{"vars": {"q": "Hi", "model": "small"}}])
    app = imported.config.providers["app"]
    assert (app.kind, app.api_key_env, app.answer_path) == ("http", "APP_TOKEN", "choices[0].text")
    assert (app.body, imported.case.vars) == (
        {"question": "{{input}}", "model": "{{var_model}}"},
        {"var_model": "small"},
    )
    assert imported.project.notes.as_data()["not_carried_over"] == []


def test_client_credentials_come_along_without_their_secret():
    auth = {"type": "oauth", "grantType": "client_credentials", "tokenUrl": "https://login.example.com/token"}
    auth |= {"clientId": "shop", "clientSecret": "written-out", "scopes": ["a", "b"]}
    entra = {"azureTenantId": "t", "azureClientId": "c", "azureClientSecret": "{{env.ENTRA_SECRET}}"}
    imported = Imported(
        providers=[
            {"id": "https://app.example.com/ask", "config": {"body": {"q": "{{prompt}}"}, "auth": auth}},
            {"id": "azure:chat:shop", "config": AZURE | entra},
        ]
    )
    assert imported.project.variables == ["APP_CLIENT_SECRET", "ENTRA_SECRET"]
    assert imported.config.providers["app"].oauth.scope == ["a", "b"]
    assert imported.config.providers["azure"].oauth.token_url == "https://login.microsoftonline.com/t/oauth2/v2.0/token"
    assert "written-out" not in str(imported.project.files)
