"""What the detector is given for one run, and what it may ask for."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from driftd.answers import Sample

CaseSet = Literal["canary", "full"]
Trigger = Literal["schedule", "request", "recheck", "related"]  # `related`: another monitor's finding started it
# What samples are for: a run's own pass, a change that looks large, or anything else. See `Allowance`.
Priority = Literal["pass", "urgent", "ordinary"]


class Source(Protocol):
    """The world outside the detector: the provider, the judge, the record and the clock."""

    def now(self) -> float: ...

    def draw(self, wanted: Mapping[str, int], priority: Priority) -> list[Sample]:
        """Make fresh, paid calls, so many per case. Faults, a spent budget among them, come back as samples."""

    def is_short(self) -> bool:
        """Is there little left to spend today, beyond what is kept for passes and for one large change?"""

    def regrade(self, samples: Sequence[Sample]) -> list[Sample]:
        """Grade stored answers with today's judge, in order."""

    def profiles(self, case_ids: Collection[str]) -> Mapping[str, bytes]:
        """What `build_profile` made of each case's baseline. Cheap. A case with no baseline is left out."""

    def baseline(self, case_ids: Collection[str]) -> Mapping[str, Sequence[Sample]]:
        """The baseline's samples, oldest first. Too slow for a quiet run."""

    def baseline_at(self, at: float, case_ids: Collection[str]) -> Mapping[str, Sequence[Sample]]:
        """The samples of the newest baseline at that time, for the cases that it asked just as they are asked now."""

    def samples_of_run(self, run_id: str, case_ids: Collection[str]) -> Sequence[Sample]:
        """What an earlier run drew, as far as that is still stored."""


class RunContext(Struct, frozen=True):
    run_id: str
    case_set: CaseSet
    trigger: Trigger
    requests_this_year: int = 0  # earlier runs on request, which share a reserved part of the false-alarm budget
    erred_before: frozenset[str] = frozenset()  # cases that got no answer in the last run that asked them

    @property
    def on_request(self) -> bool:
        return self.trigger == "request"
