"""Markers: a person's word that something changed, such as a deploy. They are events in the monitor's log."""

from msgspec import Struct

from driftd.config.schedule import DAY
from driftd.errors import UserError
from driftd.runs.runtime import Runtime
from driftd.store import events, monitors
from driftd.store.events import MARKER, Event
from driftd.text import printable, storable

LONGEST_TEXT = 200
FURTHEST_BACK = 7 * DAY


class BadMarkerError(UserError):
    """Its text or its time is out of bounds."""


class Marker(Struct, frozen=True):
    monitor: str
    text: str
    at: float
    author: str


def mark(runtime: Runtime, name: str, text: str, author: str, ago: float = 0.0) -> Marker:
    runtime.config.monitor(name)
    if not text.strip():
        raise BadMarkerError('a marker needs a text, such as "deploy 1.42"')
    if len(text) > LONGEST_TEXT:
        raise BadMarkerError(f"a marker's text may have at most {LONGEST_TEXT} characters, and this has {len(text):,}")
    if ago > FURTHEST_BACK:
        raise BadMarkerError(f"a marker can be dated back by at most {FURTHEST_BACK // DAY:.0f}d")
    now = runtime.now()
    marker = Marker(name, storable(text, LONGEST_TEXT), now - ago, printable(author))
    with runtime.database.write() as tx:
        monitors.lock(tx, name, now)
        events.add(tx, Event(name, marker.at, MARKER, marker.text, marker.author))
    return marker


def can_run(runtime: Runtime, name: str) -> bool:
    """A marker is kept even if there is no baseline to run against."""
    with runtime.database.read() as tx:
        state = monitors.find(tx, name)
    return state is not None and state.baseline_id is not None
