"""What the detector hands from one run to the next. It holds no finding, so losing it costs only time and calls."""

import msgspec
from msgspec import Struct

from driftd.detection.alpha import AlphaBudget
from driftd.detection.backend_mix import MixState
from driftd.detection.contract import CaseSet
from driftd.detection.failure_kinds import FailureKinds
from driftd.detection.history import History
from driftd.detection.mark_screen import MarkState
from driftd.detection.paused import PausedTest
from driftd.detection.performance import PerformanceState
from driftd.detection.replays import Replays

_VERSION = 10  # raise it when the screen's arrays change their meaning


class DetectorState(Struct, kw_only=True):
    signature: int | None  # of the subjects; None until the first run against a baseline
    version: int = _VERSION
    alpha: AlphaBudget = msgspec.field(default_factory=AlphaBudget)
    screen: list[bytes] = []
    since: dict[int, float] = {}  # by group: when its sums began to rise
    floor_sums: dict[int, float] = {}
    floors_tried: dict[int, float] = {}
    wasted: float = 0.0  # lately, calls that found nothing for each call of a first pass
    # For each known change that the screen has learned to expect: the running log-odds that things are back.
    easing: dict[str, float] = {}
    models: list[str] = []
    histories: dict[CaseSet, bytes] = {}  # of the noise, which outlives a baseline
    paused: dict[int, PausedTest] = {}  # by group
    wavered: set[int] = set()  # subjects with a drift that ended by itself
    mix: MixState = msgspec.field(default_factory=MixState)
    replays: Replays | None = None
    failure_kinds: FailureKinds | None = None
    strange_failures: list[int] = []  # the identities of those that have bought a pass
    performance: PerformanceState = msgspec.field(default_factory=PerformanceState)
    marks: MarkState = msgspec.field(default_factory=MarkState)
    frozen: bytearray = bytearray()  # by case: its baseline is known to take no more answers

    def rewind(self, now: float) -> None:
        """After the clock was set back, times go on from now, rather than from when it has caught up."""
        for times in (self.since, self.floors_tried):
            times.update({key: now for key, at in times.items() if at > now})


class _Lasting(Struct):
    """What outlives a change of version: the false-alarm budget that was already spent."""

    signature: int | None
    version: int
    alpha: AlphaBudget


def decode_state(stored: bytes, signature: int | None) -> DetectorState:
    """Empty if it cannot be read. If it was made for other cases, only what it knows of the endpoint is kept."""
    try:
        lasting = msgspec.msgpack.decode(stored, type=_Lasting)
        if lasting.version != _VERSION:
            return DetectorState(
                signature=signature, alpha=lasting.alpha if lasting.signature == signature else AlphaBudget()
            )
        state = msgspec.msgpack.decode(stored, type=DetectorState)
        if state.signature == signature:
            return state
        histories = {name: History(each).for_new_baseline().stored() for name, each in state.histories.items()}
        return DetectorState(signature=signature, histories=histories, mix=state.mix.for_new_baseline())
    except msgspec.DecodeError:
        return DetectorState(signature=signature)


def for_new_baseline(stored: bytes) -> bytes:
    return msgspec.msgpack.encode(decode_state(stored, None))
