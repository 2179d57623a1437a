"""The shape of driftd.yaml. Paths are absolute once loaded."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SecretStr

from driftd.config.quantities import Duration
from driftd.config.schedule import Schedule

Rate = Annotated[float, Field(ge=0, le=1)]
Topic = Literal["incident.opened", "incident.escalated", "incident.resolved", "regression_test.completed"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Price(Section):
    """Per million tokens, in any one currency."""

    input: float = Field(ge=0)
    output: float = Field(default=0, ge=0)
    cached_input: float | None = Field(default=None, ge=0)


class Budget(Section):
    """The most that may be spent in a UTC day, confirmation and judging included."""

    calls: int | None = Field(default=None, ge=0)
    tokens: int | None = Field(default=None, ge=0)
    cost: float | None = Field(default=None, ge=0)


class ProviderConfig(BaseModel):
    """Connection settings. Further keys belong to the kind, which refuses those that it does not know."""

    model_config = ConfigDict(extra="allow", frozen=True)

    kind: str = "openai"
    base_url: str | None = None
    api_key_env: str | None = None
    api_key_file: Path | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, str] = {}  # header name -> the variable that holds its secret value
    concurrency: int = Field(default=8, ge=1, le=1024)
    timeout: Duration = 120.0  # for one whole request
    retries: int = Field(default=2, ge=0, le=10)
    requests_per_minute: float | None = Field(default=None, gt=0)
    prices: dict[str, Price] = {}
    budget: Budget = Budget()


class JudgeConfig(Section):
    provider: str
    model: str
    params: dict[str, Any] = {}


class EmbeddingsConfig(Section):
    provider: str | None = None  # None: a local model
    model: str


class ScheduleConfig(Section):
    canary: str | None = None
    full: str | None = None
    timezone: str = "UTC"
    jitter: Duration = 0.0

    def by_set(self, monitor: str) -> dict[str, Schedule]:
        written = {"canary": self.canary, "full": self.full}
        return {name: Schedule.of(text, self.timezone, self.jitter, monitor) for name, text in written.items() if text}


class BaselineConfig(Section):
    samples: int = Field(default=20, ge=1, le=1000)
    auto: bool = True
    unreliable_below: Rate = 0.75


class ConfirmConfig(Section):
    samples: int = Field(default=3, ge=1, le=1000)
    after: Duration = 600.0
    small_after: Duration = 72000.0


class GateConfig(Section):
    false_alarm_rate: float = Field(default=0.01, gt=0, lt=1)
    auto: bool = True  # the daemon gates edited files once
    auto_accept: bool = False


class TagConfig(Section):
    min_pass_rate: Rate | None = None


class MonitorConfig(Section):
    provider: str
    model: str = ""  # may be empty only for a kind that needs none
    params: dict[str, Any] = {}
    prompt: Path | None = None
    version: str | None = None
    knowledge: list[Path] = []
    tools: Path | None = None
    vars: dict[str, str] = {}
    cases: list[Path]
    judge: JudgeConfig | None = None
    embeddings: EmbeddingsConfig | None = None
    logprobs: bool = False
    schedule: ScheduleConfig = ScheduleConfig()
    baseline: BaselineConfig = BaselineConfig()
    confirm: ConfirmConfig = ConfirmConfig()
    gate: GateConfig = GateConfig()
    false_alarms_per_year: float = Field(default=0.1, gt=0)
    score_drop: Rate = 0.1
    min_pass_rate: Rate | None = None
    tags: dict[str, TagConfig] = {}
    budget: Budget = Budget()
    review_share: Rate = 0.05


class Receiver(Section):
    """Where notifications go. The URL is a secret: write `url_env` or `url_file` rather than `url` where you can."""

    kind: Literal["apprise", "webhook"] = "apprise"
    url: SecretStr | None = None
    url_env: str | None = None
    url_file: Path | None = None
    secret_env: str | None = None  # signs webhooks
    secret_file: Path | None = None
    events: list[Topic] = ["incident.opened", "incident.escalated", "incident.resolved"]
    monitors: list[str] = []  # empty: all


class Heartbeat(Section):
    url: SecretStr | None = None
    url_env: str | None = None
    url_file: Path | None = None
    every: Duration = 60.0


class Config(Section):
    path: Path  # of the file itself; not a key
    listen: str = "127.0.0.1:9797"
    external_url: str | None = None  # for links in alerts and notifications
    database_url: SecretStr = SecretStr("sqlite:///driftd.db")
    api_token: SecretStr | None = None
    api_token_file: Path | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    retention: Duration = 400 * 86400.0  # of run summaries
    answer_retention: Duration = 30 * 86400.0  # of answers that are neither baseline nor evidence
    providers: dict[str, ProviderConfig]
    monitors: dict[str, MonitorConfig]
    notify: dict[str, Receiver] = {}
    heartbeat: Heartbeat | None = None
