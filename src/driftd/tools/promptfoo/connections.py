"""Where a provider's calls go, and with which credentials. A key is never copied."""

import os
import re
from collections import ChainMap
from typing import Any
from urllib.parse import urlsplit

from driftd.config.formats.problems import quoted
from driftd.tools.cases.naming import ascii_slug
from driftd.tools.promptfoo.fields import Fields
from driftd.tools.promptfoo.notes import Unsupported
from driftd.tools.promptfoo.nunjucks import dump
from driftd.tools.promptfoo.source import Source, is_secret, listed
from driftd.tools.promptfoo.vendors import VENDORS, ModelId, Vendor

_FROM_ENV = re.compile(r"(?:Bearer )?(?:\{\{\s*env\.(\w+)\s*\}\}|\$\{(\w+)\})")
_PART_OF_URL = re.compile(r"<([\w|]+)(?:=([^>]*))?>")
_SETS_A_DEFAULT = r"_(TEMPERATURE|TOP_P|MAX_(COMPLETION_)?TOKENS|(PRESENCE|FREQUENCY)_PENALTY|STOP)"


class Environment:
    """As a provider sees it: its own `env`, over the config's, over the process's."""

    def __init__(self, source: Source, own: Fields) -> None:
        self._source, self._own = source, own
        self.written = ChainMap(dict(own.left), source.mapping(source.config.get("env"), "env"))

    def get(self, name: str) -> Any:
        self._own.take(name)
        self._source.env_read.add(name)
        return self.written.get(name) or os.environ.get(name)


def connection(source: Source, target: ModelId, config: Fields, env: Environment) -> dict[str, Any]:
    """A provider in driftd.yaml. Takes its keys out of `config`."""
    name, vendor = target.vendor, VENDORS[target.vendor]
    if vendor.difference:
        source.notes.changed(vendor.difference, config.where)
    if name == "portkey":
        _portkey(source, target, config, env)
    if name == "helicone" and "router" in config.left:
        config.left["router"] = f"router/{config.left['router']}"
    written = _written_url(name, config, env)
    url = filled_url(written, env, config) if written else _usual_url(target, config, env)
    found: dict[str, Any] = {"kind": vendor.kind, "base_url": url}
    if name == "azure":
        found["api_version"] = config.take("apiVersion")
    if name == "bedrock":
        found |= {"region": config.take("region") or env.get("AWS_BEDROCK_REGION") or "us-east-1"}
        found |= config.take_each("profile")
    found["api_key_env"] = _key_variable(source, vendor, config, env, url if written else None)
    if name == "vertex":
        found |= _vertex(config, env)
    if name == "azure" and (tenant := config.take("azureTenantId")):
        found |= {"api_key_env": None, "oauth": _entra(source, tenant, config, env)}
    found |= headers(source, config)
    if organization := config.take("organization"):
        found.setdefault("headers", {})["OpenAI-Organization"] = str(organization)
    if name == "anthropic" and (features := list(listed(config.take("beta")))):
        found.setdefault("headers", {})["anthropic-beta"] = ",".join(map(str, features))
    if isinstance(config.left.get("maxRetries"), int):
        found["retries"] = min(config.take("maxRetries"), 10)
    prefix = {"openai": "OPENAI", "azure": "OPENAI", "anthropic": "ANTHROPIC", "bedrock": "AWS_BEDROCK"}.get(
        vendor.kind
    )
    for variable in os.environ:
        if re.fullmatch(f"{prefix}{_SETS_A_DEFAULT}", variable):
            source.notes.lost(f"{variable} from the environment; write it in params", config.where)
    return {key: value for key, value in found.items() if value or value == 0}


def _portkey(source: Source, target: ModelId, config: Fields, env: Environment) -> None:
    """Puts its settings as those of any provider: each is a header."""
    usual = "PORTKEY_API_KEY"
    secret = config.take("portkeyApiKey") or (env.get(usual) if usual in env.written else None)
    found = {"x-portkey-api-key": f"${{{secret_variable(source, secret, usual, config.where)}}}"}
    for key in [key for key in config.left if key.startswith("portkey") and key != "portkeyApiBaseUrl"]:
        header, value = "x-" + re.sub("(?<=[a-z])(?=[A-Z])", "-", key).lower(), config.take(key)
        found[header] = value if isinstance(value, str) else dump(value)
    behind = found.get("x-portkey-provider", "")
    portkey_has_the_key = "x-portkey-virtual-key" in found or behind.startswith("@") or target.model.startswith("@")
    config.left["apiKeyRequired"] = not portkey_has_the_key and bool(behind or env.get("OPENAI_API_KEY"))
    config.left["headers"] = found | source.mapping(config.take("headers"), f"{config.where}: headers")


def _vertex(config: Fields, env: Environment) -> dict[str, Any]:
    region = config.take("region") or env.get("VERTEX_REGION") or env.get("GOOGLE_CLOUD_LOCATION") or "global"
    project = config.take("projectId") or env.get("VERTEX_PROJECT_ID") or env.get("GOOGLE_CLOUD_PROJECT")
    api = f"https://{'' if region == 'global' else f'{region}-'}aiplatform.googleapis.com/v1"
    express = config.take("expressMode", not project or bool(env.get("VERTEX_API_KEY")))
    if express:
        config.notes.changed("Vertex is called in express mode, with an API key", config.where)
        return {"base_url": f"{api}/publishers/google"}
    if not project:
        raise Unsupported("it names no projectId")
    note = "Google's default credentials; keep an access token fresh in the provider's api_key_file"
    config.notes.lost(note, config.where)
    url = filled_url(f"{api}/projects/{project}/locations/{region}/publishers/google", env, config)
    return {"base_url": url, "auth": "bearer", "api_key_env": "VERTEX_ACCESS_TOKEN"}


def _entra(source: Source, tenant: str, config: Fields, env: Environment) -> dict[str, Any]:
    authority = str(config.take("azureAuthorityHost", "https://login.microsoftonline.com")).rstrip("/")
    secret = config.take("azureClientSecret")
    return {
        "token_url": filled_url(f"{authority}/{tenant}/oauth2/v2.0/token", env, config),
        "client_id": filled_url(config.take("azureClientId", "${AZURE_CLIENT_ID}"), env, config),
        "client_secret_env": secret_variable(source, secret, "AZURE_CLIENT_SECRET", config.where),
        "scope": config.take("azureTokenScope", "https://cognitiveservices.azure.com/.default"),
    }


def secret_variable(source: Source, written: Any, otherwise: str, where: str) -> str:
    """The variable that the config names for a secret. One that is written out is left behind."""
    if named := _FROM_ENV.fullmatch(str(written)):
        return named[1] or named[2]
    if written:
        source.notes.secret(written)
        source.notes.lost(f"a key that is written in the config; put it in {otherwise}", where)
    return otherwise


def _written_url(name: str, config: Fields, env: Environment) -> str | None:
    places = config.take_each("apiBaseUrl apiHost") | {key: env.get(key) for key in VENDORS[name].url_variables}
    for key, value in places.items():
        if value and key.lower().endswith("host"):
            address = str(value) if "://" in str(value) else f"https://{value}"
            return address + "/v1" * (VENDORS[name].kind == "openai")
        if value:
            return str(value)
    return f"https://{config.take('region')}.api.x.ai/v1" if name == "xai" and "region" in config.left else None


def _usual_url(target: ModelId, config: Fields, env: Environment) -> str | None:
    if not (template := VENDORS[target.vendor].url):
        return None

    def value(part: re.Match[str]) -> str:
        names, default = part[1].split("|"), part[2]
        variables = [name for name in names if name.isupper()]
        variable = next(filter(env.get, variables), None if default else variables[0])
        return str(config.take(names[0], f"${{{variable}}}" if variable else default)).rstrip("/")

    url = filled_url(_PART_OF_URL.sub(value, template.replace("<model>", target.model)), env, config)
    return url.removesuffix("/v1") if url.endswith("/v1/v1") else url  # the variable may end with it already


def _key_variable(source: Source, vendor: Vendor, config: Fields, env: Environment, own_url: str | None) -> str | None:
    literal, variable = config.take("apiKey"), config.take("apiKeyEnvar")
    if literal and (named := _FROM_ENV.fullmatch(str(literal))):
        literal, variable = None, named[1] or named[2]
    usual = str(variable or vendor.key)
    is_set, in_config = env.get(usual), env.written.get(usual)
    literal = literal or (None if _FROM_ENV.fullmatch(str(in_config)) else in_config)
    try:
        server = urlsplit(own_url or "").hostname or ""
    except ValueError:
        raise Unsupported("its URL is not valid") from None
    local = server in ("localhost", "127.0.0.1", "::1")
    if config.take("apiKeyRequired", bool(is_set or literal) or not vendor.key_is_optional) and not variable:
        # A server that had a key of its own must not be sent the vendor's.
        own = None if local else ascii_slug(server, "llm").upper().replace("-", "_").lstrip("0123456789_") + "_API_KEY"
        variable = own if literal and server else vendor.key if not local or is_set else None
    if literal:
        source.notes.secret(literal)
        advice = f"put it in {variable}" if variable else "if the server needs it, set the provider's api_key_env"
        source.notes.lost(f"a key that is written in the config; {advice}", config.where)
    return str(variable) if variable else None


def headers(source: Source, config: Fields) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for header, written in source.mapping(config.take("headers"), f"{config.where}: headers").items():
        value = str(written)
        named, bearer = _FROM_ENV.fullmatch(value), value.startswith("Bearer ")
        if named and bearer and header.lower() == "authorization":
            found["api_key_env"] = named[1] or named[2]
        elif named and not bearer:
            found.setdefault("headers_env", {})[header] = named[1] or named[2]
        elif (header.lower(), value) == ("content-type", "application/json"):
            continue  # driftd sends it
        elif _is_harmless(header, value):
            found.setdefault("headers", {})[header] = value
        else:
            source.notes.secret(value)
            note = f"the header {quoted(header)}, which may be secret; name it under headers_env"
            source.notes.lost(note, config.where)
    return found


def _is_harmless(header: str, value: str) -> bool:
    secret_name = is_secret(header.upper(), value) or re.search(
        r"(?i)auth|(?<!port)key|token|secret|sig|cookie", header
    )
    return not (secret_name or re.search(r"\{|\w{20}", value))


def filled_url(written: Any, env: Environment, config: Fields) -> str:
    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if not (text := env.get(name)) or is_secret(name, text):
            raise Unsupported(f"its URL needs the variable {name}, which is not set or may be secret")
        return str(text).rstrip("/")

    url = _FROM_ENV.sub(value, str(written))
    if "{{" in url:
        raise Unsupported("its URL is a template")
    if (bare := re.sub(r"(?<=://)[^/@]*@|\?.*", "", url)) != url:
        config.notes.lost("the password or the query in the provider's URL", config.where)
    return bare
