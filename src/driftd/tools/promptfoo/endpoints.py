"""promptfoo's providers, as driftd's providers, models, params and tools."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from driftd.config.cases.tools import parse_tools
from driftd.config.formats.problems import Invalid, quoted
from driftd.config.models import ProviderConfig
from driftd.config.secrets import refuse_secrets
from driftd.providers import BadProvider, check_provider
from driftd.tools.promptfoo.connections import Environment, connection
from driftd.tools.promptfoo.fields import Fields, reading
from driftd.tools.promptfoo.http_app import http_connection
from driftd.tools.promptfoo.notes import Unsupported
from driftd.tools.promptfoo.params import params_for
from driftd.tools.promptfoo.source import FILE, Source, listed
from driftd.tools.promptfoo.vendors import parse_id


@dataclass
class Endpoint:
    id: str  # as promptfoo names it
    label: str
    vendor: str
    model: str
    connection: dict[str, Any]  # a provider in driftd.yaml
    params: dict[str, Any] = field(default_factory=dict)
    tools: list[Any] = field(default_factory=list)
    lost_tools: bool = False
    transform: Any = None  # JavaScript for its answers
    variables: set[str] = field(default_factory=set)  # those of the tests that its request uses

    @property
    def speaks_chat_completions(self) -> bool:
        kind = self.connection.get("kind", "openai")
        return kind in ("openai", "azure", "litellm", "openrouter") and self.connection.get("api") != "responses"

    @property
    def answers_in_json(self) -> bool:
        """promptfoo parses such an answer before a script sees it."""
        sections = (self.params.get(key) for key in ("text", "output_config"))
        formats = [self.params.get("response_format"), *(it.get("format") for it in sections if isinstance(it, dict))]
        return any(isinstance(it, dict) and it.get("type") == "json_schema" for it in formats)


def provider_entries(source: Source, written: Any) -> Iterator[dict[str, Any]]:
    """Each as a mapping with an id, whichever of promptfoo's spellings it has."""
    for entry in listed(written):
        if isinstance(entry, str) and entry.startswith(FILE) and entry.endswith((".yaml", ".yml", ".json")):
            found = listed(source.data(source.paths(entry)[0]))
            yield from provider_entries(source, [it for it in found if not str(it).startswith(FILE)])
        elif not isinstance(entry, dict):
            yield {"id": str(entry)}
        elif "id" in entry or len(entry) != 1:
            yield entry | {"id": str(entry.get("id"))}
        else:
            ((name, fields),) = entry.items()
            yield source.mapping(fields, name) | {"id": name}


def name_of(entry: dict[str, Any]) -> str:
    """For notes. A URL may carry a key."""
    return "provider " + re.sub(r"(?<=://)[^/@]*@|\?.*", "", entry["id"])


def endpoint(source: Source, entry: dict[str, Any], overrides: dict[str, Any] | None = None) -> Endpoint:
    """`overrides` is a prompt's config."""
    where, notes = name_of(entry), source.notes
    with reading(entry, notes, "a provider", where) as fields:
        fields.take_each("id prompts")  # the caller pairs it with its prompts
        written = source.mapping(fields.take("config"), f"{where}: config") | (overrides or {})
        with (
            reading(written, notes, "a provider's config", where) as config,
            reading(source.mapping(fields.take("env"), f"{where}: env"), notes, "a provider's env", where) as own_env,
        ):
            env = Environment(source, own_env)
            if re.match(r"https?(:|$)", entry["id"]):
                settings, variables = http_connection(source, entry["id"], config, env)
                found = Endpoint(entry["id"], "app", "app", "", settings, variables=variables)
            else:
                found = _model(source, entry["id"], config, env)
        found.label, found.transform = str(fields.take("label", found.label)), fields.take("transform")
        if isinstance(delay := fields.left.get("delay"), int | float) and delay > 0:
            found.connection["requests_per_minute"] = round(60_000 / fields.take("delay"), 3)
    try:
        ProviderConfig(**found.connection)
        # The keys need not be set yet.
        without_keys = {key: it for key, it in found.connection.items() if not key.endswith("_env") and key != "oauth"}
        check_provider(found.vendor, ProviderConfig(**without_keys))
    except (BadProvider, ValidationError) as error:
        cause = f"{error.key}: {error.cause}" if isinstance(error, BadProvider) else error.errors()[0]["msg"]
        raise Unsupported(f"its settings do not fit driftd's provider: {cause}") from None
    return found


def _model(source: Source, written_id: str, config: Fields, env: Environment) -> Endpoint:
    target = parse_id(written_id, str(config.left.get("model", "")))
    if config.left.get("model") == target.model:
        config.take("model")
    settings = connection(source, target, config, env)
    if target.api == "responses":
        settings |= {"api": "responses"} if target.vendor == "azure" else {"kind": "openai-responses"}
    price: dict[str, Any] = {key: config.left.get(f"{key}Cost", config.left.get("cost")) for key in ("input", "output")}
    if all(isinstance(amount, int | float) for amount in price.values()):
        config.take_each("cost inputCost outputCost")
        settings["prices"] = {target.model: {key: round(amount * 1e6, 9) for key, amount in price.items()}}
    found = Endpoint(written_id, target.model, target.vendor, target.model, settings)
    built_in: list[Any] = []
    found.lost_tools = True
    with source.notes.or_lost(config.where, "its tools are left out"):
        found.tools, built_in = _tools(source, config.take("tools"))
        found.lost_tools = not config.left.keys().isdisjoint(("functions", "mcp", "functionToolCallbacks"))
    config.left = dict(_loaded(source, config))
    if not found.tools and not built_in:
        config.skip("tool_choice", "there are no tools")
    for key, value in (params_for(target, config) | ({"tools": built_in} if built_in else {})).items():
        try:
            refuse_secrets({key: value})
        except Invalid:
            source.notes.lost(f"the parameter {quoted(key)}, which looks like a secret", config.where)
        else:
            found.params[key] = value
    found.model = str(found.params.pop("model", found.model))  # from `passthrough`
    return found


def _loaded(source: Source, config: Fields) -> Iterator[tuple[str, Any]]:
    for key, written in config.left.items():
        with source.notes.or_lost(config.where, f"the setting {quoted(key)} is left out"):
            if "{{" in str(value := source.loaded(written)):
                raise Unsupported("a template would give each test its own value")
            yield key, value


def _tools(source: Source, written: Any) -> tuple[list[Any], list[Any]]:
    """The functions, and the tools that the vendor runs itself, such as a web search."""
    functions, built_in = [], []
    for tool in (tool for entry in listed(source.loaded(written)) for tool in listed(entry)):
        if not isinstance(tool, dict) or "{{" in str(tool):
            raise Unsupported("a tool is a template, or is not a mapping")
        if declared := tool.get("functionDeclarations") or tool.get("function_declarations"):
            functions += [_with_json_schema(each) for each in listed(declared)]
        elif isinstance(spec := tool.get("toolSpec"), dict):
            schema = source.mapping(spec.get("inputSchema"), "inputSchema").get("json")
            functions.append({key: it for key, it in spec.items() if key != "inputSchema"} | {"parameters": schema})
        elif tool.get("type", "function") in ("function", "custom") and tool.keys() & {"name", "function"}:
            functions.append(tool)
        else:
            built_in.append(tool)
    try:
        parse_tools(functions)
    except Invalid as error:
        raise Unsupported(f"a tool: {error}") from None
    return functions, built_in


def _with_json_schema(value: Any) -> Any:
    """Gemini's own schemas spell their types in capitals."""
    if not isinstance(value, dict):
        return value
    return {
        key: it.lower() if key == "type" and isinstance(it, str) else _with_json_schema(it) for key, it in value.items()
    }
