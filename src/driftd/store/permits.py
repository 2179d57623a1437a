"""The line of calls to each provider, from all processes. PostgreSQL only."""

from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Column, Connection, Table, Text

from driftd.store.columns import SERVER_TIME, Json, metadata, upsert

LEASE_SECONDS = 5.0


class Line(Struct):
    """First come, first served. Those at the head are the calls in flight."""

    tickets: list[tuple[str, int]] = []  # each is its holder's name and number
    leases: dict[str, float] = {}  # when each holder was last heard from
    last_heard: float = 0.0
    next_start: float = 0.0  # that the rate allows

    def renew(self, holder: str, calling: Sequence[int], waiting: Sequence[int], now: float) -> None:
        """These are all of the holder's tickets now. Those of holders that fell silent go."""
        if now < self.last_heard:  # the clock was set back
            self.leases = dict.fromkeys(self.leases, now)
            self.next_start -= self.last_heard - now
        self.last_heard = now
        self.leases = {name: at for name, at in self.leases.items() if now - at < LEASE_SECONDS} | {holder: now}
        own = {*calling, *waiting}
        kept = [
            (name, number)
            for name, number in self.tickets
            if (number in own if name == holder else name in self.leases)
        ]
        known = {number for name, number in kept if name == holder}
        lapsed = [(holder, number) for number in calling if number not in known]
        self.tickets = lapsed + kept + [(holder, number) for number in waiting if number not in known]

    def admit(self, holder: str, waiting: Sequence[int], concurrency: int, spacing: float) -> dict[int, float]:
        """Those of the waiting tickets whose turn has come, each with the seconds until it may start."""
        head = {number for name, number in self.tickets[:concurrency] if name == holder}
        delays = {}
        for number in waiting:
            if number in head:
                start = max(self.next_start, self.last_heard) if spacing else self.last_heard
                delays[number], self.next_start = start - self.last_heard, start + spacing
        return delays


permits = Table(
    "permits",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("line", Json(Line), nullable=False),
)


def take(tx: Connection, provider: str) -> tuple[Line, float]:
    """The line, locked until the transaction ends, and the time."""
    touch = permits.update().where(permits.c.provider == provider).values(provider=provider)
    while (row := tx.execute(touch.returning(permits.c.line, SERVER_TIME)).first()) is None:
        upsert(tx, permits, [{"provider": provider, "line": Line()}], keep="line")
    return row[0], row[1]


def put(tx: Connection, provider: str, line: Line) -> None:
    tx.execute(permits.update().where(permits.c.provider == provider), {"line": line})
