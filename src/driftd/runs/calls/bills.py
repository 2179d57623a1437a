"""What calls have used that the store has yet to hear of. It outlives work that fails, and writes that do."""

import threading
from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection

from driftd.config.schedule import DAY
from driftd.store import counters, monitors
from driftd.store.counters import Spent
from driftd.store.database import unless_stored


class Bill:
    """One monitor's. Hold `guard` to add to it."""

    def __init__(self, monitor: str) -> None:
        self._monitor = monitor
        self.guard = threading.Lock()
        self.calls = 0  # ever, in this process
        self.counts: defaultdict[tuple[str, str], float] = defaultdict(float)
        self.spending: defaultdict[str, Spent] = defaultdict(Spent)

    def store(self, tx: Connection, now: float, locking: Collection[str] = ()) -> None:
        """Also locks these accounts, in the same statement, so that all transactions take theirs in one order."""
        with self.guard:
            counts, self.counts = self.counts, defaultdict(float)
            spending, self.spending = self.spending, defaultdict(Spent)

        def put_back() -> None:
            with self.guard:
                for key, amount in counts.items():
                    self.counts[key] += amount
                for account, spent in spending.items():
                    total = self.spending[account]
                    total.calls += spent.calls
                    total.tokens += spent.tokens
                    total.cost += spent.cost

        unless_stored(tx, put_back)
        if counts or spending or locking:
            monitors.lock(tx, self._monitor, now)  # always before the accounts, which monitors share
            counters.spend(tx, int(now // DAY), {account: Spent() for account in locking} | spending)
            counters.add(tx, self._monitor, counts)


class Bills:
    def __init__(self) -> None:
        self._bills: dict[str, Bill] = {}

    def of(self, monitor: str) -> Bill:
        return self._bills.setdefault(monitor, Bill(monitor))
