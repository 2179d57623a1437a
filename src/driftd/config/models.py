"""The shape of driftd.yaml. Paths are absolute once loaded."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationInfo, field_validator, model_validator

from driftd.config.fields import (
    Address,
    Command,
    DatabaseUrl,
    File,
    Files,
    JsonPath,
    LogLevel,
    Many,
    Name,
    OriginPattern,
    Params,
    PublicHeaders,
    PublicUrl,
    Rate,
    ScheduleText,
    TimeZone,
    Tools,
    VariableName,
    Vars,
    WebUrl,
    file_path,
    split_address,
)
from driftd.config.formats.problems import Invalid, quoted, suggestion
from driftd.config.formats.values import as_data, is_null
from driftd.config.ignore import IgnoreRules
from driftd.config.labels import Labels, Matchers, matches
from driftd.config.quantities import Duration, PositiveDuration
from driftd.config.schedule import Schedule
from driftd.errors import UserError

Topic = Literal[
    "incident.opened", "incident.escalated", "incident.downgraded", "incident.resolved", "regression_test.completed"
]

_NOT_FOR_PROBES = (
    *("cases", "prompt", "version", "knowledge", "tools", "vars", "logprobs"),
    *("judge", "embeddings", "min_pass_rate", "tags", "ignore"),
)
_SET_BY_PROBES = ("temperature", "max_tokens", "max_completion_tokens", "max_output_tokens", "logprobs")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, written: Any) -> Any:
        """A key without a value has its default. A key that is no field, such as a provider kind's, holds JSON."""
        if not isinstance(written, dict):
            return {} if is_null(written) else written
        fields = cls.model_fields
        return {
            key: value if key in fields else as_data(value)
            for key, value in written.items()
            if key not in fields or not is_null(value)
        }

    def _one_of(self, *keys: str, required: bool = False) -> Self:
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"has both {given[0]} and {given[1]}; keep one")
        if required and not given:
            raise ValueError(f"needs one of {', '.join(keys)}")
        return self


class Price(Section):
    """Per million tokens, in the config's `currency`."""

    input: float = Field(ge=0)
    output: float = Field(default=0, ge=0)
    cached_input: float | None = Field(default=None, ge=0)


class Budget(Section):
    """The most that may be spent in a UTC day, confirmation and judging included."""

    calls: int | None = Field(default=None, ge=0)
    tokens: int | None = Field(default=None, ge=0)
    cost: float | None = Field(default=None, ge=0)


class OAuthConfig(Section):
    """Client credentials, which driftd exchanges for access tokens."""

    token_url: str
    client_id: str = Field(min_length=1, coerce_numbers_to_str=True)
    client_secret_env: VariableName | None = None
    client_secret_file: File | None = None
    scope: Many[str] = []
    audience: str = ""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        return self._one_of("client_secret_env", "client_secret_file", required=True)


class ProviderConfig(Section):
    """Connection settings. Further keys belong to the kind, which refuses those that it does not know."""

    model_config = ConfigDict(extra="allow")

    kind: str = "openai"
    base_url: str | None = None
    api_key_env: VariableName | None = None
    api_key_file: File | None = None
    oauth: OAuthConfig | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, VariableName] = {}  # header name -> the variable that holds its secret value
    preview_urls: Many[OriginPattern] = []  # other deployments, which a gate may send these credentials to
    concurrency: int = Field(default=8, ge=1, le=1024)
    timeout: PositiveDuration = 120.0  # for one whole request
    retries: int = Field(default=2, ge=0, le=10)
    requests_per_minute: float | None = Field(default=None, gt=0)
    prices: dict[str, Price] = {}
    budget: Budget = Budget()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        return self._one_of("api_key_env", "api_key_file")

    @property
    def destination(self) -> str:
        """All that may decide where a call ends up. A gateway can route by a header."""
        parts = (self.kind.lower(), (self.base_url or "").rstrip("/"), self.headers, self.headers_env, self.model_extra)
        return json.dumps(parts, sort_keys=True, default=str)


class JudgeConfig(Section):
    provider: str
    model: str
    params: Params = {}


class EmbeddingsConfig(Section):
    provider: str | None = None  # None: a local model
    model: str


class UpstreamConfig(Section):
    """The model behind an app. It is never called for this monitor: it ties it to the others on that model."""

    provider: str
    model: str = Field(min_length=1)


class ScheduleConfig(Section):
    canary: ScheduleText | None = None
    full: ScheduleText | None = None
    timezone: TimeZone = "UTC"
    jitter: Duration = 0.0

    def by_set(self, monitor: str) -> dict[str, Schedule]:
        written = {"canary": self.canary, "full": self.full}
        return {name: Schedule.of(text, self.timezone, self.jitter, monitor) for name, text in written.items() if text}

    @property
    def canary_only(self) -> bool:
        """If so, the other cases run only when someone asks."""
        return bool(self.canary and not self.full)


class BaselineConfig(Section):
    samples: int = Field(default=20, ge=1, le=1000)
    auto: bool = True
    unreliable_below: Rate = 0.75
    search_calls: int = Field(default=4000, ge=200, le=20000)  # the most that a search for probes makes


class ConfirmConfig(Section):
    samples: int = Field(default=3, ge=1, le=1000)
    after: Duration = 600.0
    small_after: Duration = 72000.0


class GateConfig(Section):
    false_alarm_rate: float = Field(default=0.01, gt=0, lt=1)
    samples: int = Field(default=2, ge=1, le=1000)  # of every case in each arm, before suspects are rerun
    auto: bool = True  # the daemon gates edited files once
    auto_accept: bool = False


class TagConfig(Section):
    min_pass_rate: Rate | None = None


class PromptSource(Section):
    """Where a prompt is kept, if not in a file: a registry's URL, or a command that prints it."""

    url: PublicUrl | None = None
    command: Command | None = None
    url_env: VariableName | None = None
    url_file: File | None = None
    api_key_env: VariableName | None = None  # sent as a bearer token
    api_key_file: File | None = None
    headers: PublicHeaders = {}
    headers_env: dict[str, VariableName] = {}
    text_path: JsonPath | None = None  # where the prompt is, in JSON
    timeout: PositiveDuration = Field(default=20.0, le=600)
    every: PositiveDuration = 300.0  # between the daemon's fetches

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.command and (self.api_key_env or self.api_key_file or self.headers or self.headers_env):
            raise ValueError("keys and headers go with a URL; a command gets driftd's environment")
        return self._one_of("url", "command", "url_env", "url_file", required=True)._one_of(
            "api_key_env", "api_key_file"
        )


class MonitorConfig(Section):
    provider: str
    model: str = ""  # may be empty only for a kind that needs none
    params: Params = {}
    prompt: Path | PromptSource | None = None
    version: str | None = None
    knowledge: Files = []
    tools: Tools = None  # a file, or the list itself
    vars: Vars = {}
    probes: bool = False  # driftd finds the cases
    cases: Files = Field(default=[], min_length=1)  # required without probes
    labels: Labels = {}
    renamed_from: str | None = None
    upstream: UpstreamConfig | None = None
    related_runs: int = Field(default=3, ge=0, le=1000)  # the most that other monitors may start in a day
    judge: JudgeConfig | None = None
    embeddings: EmbeddingsConfig | None = None
    logprobs: bool = False
    schedule: ScheduleConfig = ScheduleConfig()
    baseline: BaselineConfig = BaselineConfig()
    confirm: ConfirmConfig = ConfirmConfig()
    gate: GateConfig = GateConfig()
    false_alarms_per_year: float = Field(default=0.1, gt=0)
    score_drop: Rate = 0.1
    ignore: IgnoreRules = ()
    min_pass_rate: Rate | None = None
    tags: dict[str, TagConfig] = {}
    budget: Budget = Budget()
    review_share: Rate = 0.05

    @model_validator(mode="after")
    def _only_what_probes_use(self) -> Self:
        if not self.probes:
            if not self.cases:
                raise Invalid("is required, unless the monitor has `probes: true`", "cases")
            return self
        for key in _NOT_FOR_PROBES:
            if getattr(self, key):
                raise Invalid("does not go with `probes: true`, which asks the bare model prompts of its own", key)
        for key in self.params:
            if key in _SET_BY_PROBES:
                raise Invalid("is chosen by the search for probes; remove it", "params", key)
        return self

    @field_validator("prompt", mode="wrap")
    @classmethod
    def _file_or_source(cls, written: object, _: object, info: ValidationInfo) -> Path | PromptSource:
        """Chosen here, since a union would report the problems of both."""
        if isinstance(written, str) and written.startswith(("http://", "https://")):
            written = {"url": written}
        if isinstance(written, dict | PromptSource):
            return PromptSource.model_validate(written, context=info.context)
        return file_path(written, info)


class Receiver(Section):
    """Where notifications go. The URL is a secret: write `url_env` or `url_file` rather than `url` where you can."""

    kind: Literal["apprise", "webhook"] = "apprise"
    url: SecretStr | None = None
    url_env: VariableName | None = None
    url_file: File | None = None
    secret_env: VariableName | None = None  # signs webhooks
    secret_file: File | None = None
    events: Many[Topic] = ["incident.opened", "incident.escalated", "incident.downgraded", "incident.resolved"]
    monitors: Many[str] = []  # empty: all
    labels: Matchers = {}
    group: bool = True  # one message or page for a change that hits many monitors

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        return self._one_of("url", "url_env", "url_file", required=True)._one_of("secret_env", "secret_file")

    def wants(self, topic: Topic) -> bool:
        """A downgrade resolves a page, so chats and pagers that hear of resolutions hear of it too."""
        resolves = topic == "incident.downgraded" and self.kind == "apprise"
        return topic in self.events or (resolves and "incident.resolved" in self.events)

    def covers(self, monitor: str, labels: dict[str, str]) -> bool:
        return (not self.monitors or monitor in self.monitors) and matches(self.labels, labels)


class Heartbeat(Section):
    url: SecretStr | None = None
    url_env: VariableName | None = None
    url_file: File | None = None
    every: PositiveDuration = 60.0

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        return self._one_of("url", "url_env", "url_file", required=True)


class Config(Section):
    path: Path  # of the file itself; not a key
    listen: Address = "127.0.0.1:9797"
    external_url: WebUrl | None = None  # for links in alerts and notifications
    database_url: DatabaseUrl = Field(default=SecretStr("sqlite:///driftd.db"), validate_default=True)
    api_token: SecretStr | None = None
    api_token_file: File | None = None
    log_level: LogLevel = "info"
    currency: str = Field(default="USD", pattern=r"^[A-Za-z]{1,12}$")  # of all prices; nothing is converted
    retention: PositiveDuration = 400 * 86400.0  # of run summaries
    answer_retention: PositiveDuration = 30 * 86400.0  # of answers that are neither baseline nor evidence
    providers: dict[Name, ProviderConfig]
    monitors: dict[Name, MonitorConfig]
    notify: dict[Name, Receiver] = {}
    heartbeat: Heartbeat | None = None

    @property
    def address(self) -> tuple[str, int]:
        return split_address(self.listen)

    @cached_property
    def endpoints(self) -> dict[str, str]:
        """For each provider, the first in use that differs from it in nothing but credentials, limits and prices."""
        used = {source.provider for each in self.monitors.values() for source in (each, each.upstream) if source}
        first: dict[str, str] = {}
        names = sorted(self.providers, key=lambda name: name not in used)
        return {name: first.setdefault(self.providers[name].destination, name) for name in names}

    def monitor(self, name: str) -> MonitorConfig:
        if name not in self.monitors:
            raise UserError(f"there is no monitor {quoted(name)}; {suggestion(name, self.monitors, 'monitors')}")
        return self.monitors[name]
