"""Verdicts and what they rest on.

`Finding` is stored as JSON: add fields with defaults, and migrate before renaming or removing one.
"""

from enum import StrEnum
from typing import Literal

from msgspec import Struct


class Status(StrEnum):
    OK = "ok"
    SUSPECTED = "suspected"
    DRIFT = "drift"
    REGRESSION = "regression"
    INCONCLUSIVE = "inconclusive"


class Kind(StrEnum):
    """What a finding or an incident is. A monitor has at most one open incident of the model and one of the judge."""

    DRIFT = "drift"
    REGRESSION = "regression"
    JUDGE = "judge"


class Finding(Struct, frozen=True, kw_only=True):
    kind: Kind
    signal: str  # what moved, such as pass_rate, score, floor, wording or length
    scope: Literal["case", "tag", "overall"]
    subject: str = ""  # the case id or the tag
    summary: str  # one sentence that an on-call engineer can act on
    cases: tuple[str, ...] = ()  # the cases that moved, most first
    tags: tuple[str, ...] = ()
    before: float | None = None
    after: float | None = None
    interval: tuple[float, float] | None = None  # 95%, for after - before
    p_value: float | None = None
    large: bool = False
    since: float | None = None  # about when it began, in seconds since the epoch
