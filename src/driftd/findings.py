"""Verdicts, and the findings that they rest on. A finding is data: `driftd.reports.findings` puts it into words.

These are stored as JSON: add fields with defaults, and migrate before renaming or removing one.
"""

from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from driftd.answers import FaultKind

Scope = Literal["case", "tag", "overall"]
PROBES_SIGNAL = "probes"
PERFORMANCE_SIGNALS = ("latency", "cost", "timeouts")  # drift in how answers come, and not in what they say
# Of notices. Users are hurt now: a retired model means that production is down.
CRITICAL_KINDS = ("regression", "retired")


class Status(StrEnum):
    OK = "ok"
    SUSPECTED = "suspected"
    DRIFT = "drift"
    REGRESSION = "regression"
    INCONCLUSIVE = "inconclusive"


class Kind(StrEnum):
    """What a finding or an incident is, the gravest first."""

    REGRESSION = "regression"
    DRIFT = "drift"
    JUDGE = "judge"
    ERRORS = "errors"

    @property
    def subject(self) -> str:
        """A monitor has at most one open incident for each subject."""
        return "model" if self in (Kind.REGRESSION, Kind.DRIFT) else self.value


def status_of(kinds: Iterable[Kind]) -> Status:
    """Of a monitor with open findings of these kinds."""
    gravest = min(kinds, key=list(Kind).index)
    return {Kind.REGRESSION: Status.REGRESSION, Kind.ERRORS: Status.INCONCLUSIVE}.get(gravest, Status.DRIFT)


class _Detail(Struct, frozen=True, tag_field="type", omit_defaults=True):
    """One thing that was seen to differ."""


class TraitChange(_Detail, frozen=True, tag="trait"):
    """The share of answers in which a trait, such as the finish reason or the script, has the value `new`."""

    trait: str
    old: str  # the value that it replaced; empty if no single one
    new: str
    before: float
    after: float
    cases: int = 0  # in how many, where several were compared


class SizeChange(_Detail, frozen=True, tag="size"):
    of: Literal["answers", "reasoning"]
    ratio: float  # new over old
    interval: tuple[float, float]


class FirstTokenChange(_Detail, frozen=True, tag="first_token"):
    moved: float  # total variation


class WordingChange(_Detail, frozen=True, tag="wording"):
    """The share of an answer's wording that the closest baseline answer lacks."""

    before: float
    after: float
    interval: tuple[float, float]


class LessVariety(_Detail, frozen=True, tag="less_variety"):
    """Answers are more like their case's typical ones, as at a lower temperature."""


class Outliers(_Detail, frozen=True, tag="outliers"):
    """The share of answers that are far less typical of their case than the rest."""

    before: float
    after: float


class MarkChange(_Detail, frozen=True, tag="mark"):
    """The share of answers that have some formatting, field, call or flaw."""

    mark: str  # such as bold, script, loop, field or order
    name: str  # which script, field or tool; several parts are joined by tabs
    before: float
    after: float
    cases: int = 0  # where the shares are of just a few cases, how many


class PhraseChange(_Detail, frozen=True, tag="phrase"):
    """The share of answers that have a phrase."""

    text: str
    before: float
    after: float
    cases: int = 0


class RetrievalChange(_Detail, frozen=True, tag="retrieval"):
    """The app's answers rest on other sources than they did. The ids are those that moved in most cases."""

    cases: int
    came: tuple[str, ...] = ()
    went: tuple[str, ...] = ()
    rewritten: tuple[str, ...] = ()  # still retrieved, with other text


class SameSources(_Detail, frozen=True, tag="same_sources"):
    """The app retrieves what it did, so the change is in what is made of that."""


class PassRate(_Detail, frozen=True, tag="pass_rate"):
    """Beside a drift, which is not about grades."""

    before: float
    after: float
    interval: tuple[float, float]


class IgnoreOffer(_Detail, frozen=True, tag="ignore"):
    """With this rule in the monitor's `ignore`, the same samples show no change."""

    rule: str


class Example(_Detail, frozen=True, tag="example"):
    case: str
    old: str
    new: str


class ProbeAnswer(_Detail, frozen=True, tag="probe_answer"):
    """The share of a probe's answers that are `new`."""

    prompt: str
    old: str  # the answer that lost most
    new: str
    before: float
    after: float


class ProbeToken(_Detail, frozen=True, tag="probe_token"):
    """The probability of one first token of a probe's answer."""

    prompt: str
    token: str
    before: float
    after: float | None  # None: the endpoint no longer gives log-probabilities


class FailedCheck(_Detail, frozen=True, tag="failed_check"):
    check: str
    reason: str


class Regraded(_Detail, frozen=True, tag="regraded"):
    answers: int  # stored ones that the judge graded again


class CommonestError(_Detail, frozen=True, tag="error"):
    kind: FaultKind
    message: str


class WithinNoise(_Detail, frozen=True, tag="within_noise"):
    """The fall is real, but so far no more than a bad day of this endpoint's."""


class Recurrence(_Detail, frozen=True, tag="recurrence"):
    """The change came and went."""

    times: int
    kind: Kind  # of the change, each time


Detail = (
    TraitChange
    | SizeChange
    | FirstTokenChange
    | WordingChange
    | LessVariety
    | Outliers
    | MarkChange
    | PhraseChange
    | RetrievalChange
    | SameSources
    | PassRate
    | IgnoreOffer
    | Example
    | ProbeAnswer
    | ProbeToken
    | FailedCheck
    | Regraded
    | CommonestError
    | Recurrence
    | WithinNoise
)


class Finding(Struct, frozen=True, kw_only=True):
    kind: Kind
    signal: str  # what moved, such as pass_rate, score, floor, wording or length
    scope: Scope
    subject: str = ""  # the case id or the tag
    # Filled in when the finding is shown. Only version 0.1 stored it, and its findings have no `compared`.
    summary: str = ""
    cases: tuple[str, ...] = ()  # the cases that moved, most first
    regressed: tuple[str, ...] = ()  # those of them that are shown to have got worse
    tags: tuple[str, ...] = ()
    compared: int = 0  # cases behind the figures
    sampled_from: int = 0  # cases in the group, where only some were compared
    before: float | None = None
    after: float | None = None
    interval: tuple[float, float] | None = None  # 95%, for after - before
    currency: str = ""  # of the figures, if they are money
    p_value: float | None = None
    large: bool = False
    since: float | None = None  # about when it began, in seconds since the epoch
    details: tuple[Detail, ...] = ()  # the most telling first

    @property
    def rank(self) -> tuple[int, int]:
        """Sorts the gravest and widest first."""
        return list(Kind).index(self.kind), ("overall", "tag", "case").index(self.scope)

    @property
    def is_of_answers(self) -> bool:
        """Of what the answers say, or how they are graded."""
        return self.kind is not Kind.ERRORS and self.signal not in PERFORMANCE_SIGNALS

    @property
    def is_of_model(self) -> bool:
        """It may show that the monitored model has changed. A floor may never have been met."""
        return self.is_of_answers and self.kind is not Kind.JUDGE and self.signal != "floor"

    @property
    def notice_kind(self) -> str:
        """Its kind, except that a retired model is told apart from other errors."""
        return "retired" if self.signal == "model_not_found" else self.kind.value

    @property
    def is_critical(self) -> bool:
        return self.notice_kind in CRITICAL_KINDS


def is_downgrade(before: Iterable[Finding], after: Collection[Finding]) -> bool:
    """Of an incident's findings: what was worth a page is over, and the rest goes on."""
    return bool(after) and any(each.is_critical for each in before) and not any(each.is_critical for each in after)
