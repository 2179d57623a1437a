"""Running totals for metrics and budgets. They outlive the runs that retention removes."""

from collections.abc import Mapping

from msgspec import Struct
from sqlalchemy import BigInteger, Column, Connection, Double, Integer, Table, Text, select

from driftd.store.columns import columns_of, first_record, metadata, upsert

LATENCY_BUCKETS = (0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, float("inf"))

# name              label
# calls             model, judge or embeddings
# tokens            prompt, completion, cached or reasoning
# cost
# errors            a FaultKind
# latency_bucket    the bucket's upper bound; each call counts in one bucket only
# latency_sum
# runs              the verdict
# dismissed
# missed_slots      the set
# incidents         their kind
# requests          the year, for the false-alarm budget of runs on request
counters = Table(
    "counters",
    metadata,
    Column("monitor", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("value", Double, nullable=False),
)

spending = Table(
    "spending",
    metadata,
    Column("day", Integer, primary_key=True),  # UTC days since the epoch
    Column("account", Text, primary_key=True),  # monitor:NAME, provider:NAME, or scheduled:NAME for the default cap
    Column("calls", BigInteger, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("cost", Double, nullable=False),
)


class Spent(Struct):
    calls: int = 0
    tokens: int = 0
    cost: float = 0.0


def add(tx: Connection, monitor: str, amounts: Mapping[tuple[str, str], float]) -> None:
    rows = [{"monitor": monitor, "name": name, "label": label, "value": v} for (name, label), v in amounts.items() if v]
    upsert(tx, counters, rows, add=True)


def value(tx: Connection, monitor: str, name: str, label: str = "") -> float:
    column = counters.c
    query = select(column.value).where(column.monitor == monitor, column.name == name, column.label == label)
    return tx.scalar(query) or 0.0


def spend(tx: Connection, day: int, amounts: Mapping[str, Spent]) -> None:
    """This also locks the accounts until the transaction ends."""
    rows = [
        {"day": day, "account": account, "calls": spent.calls, "tokens": spent.tokens, "cost": spent.cost}
        for account, spent in amounts.items()
    ]
    upsert(tx, spending, rows, add=True)


def spent(tx: Connection, day: int, account: str) -> Spent:
    query = select(*columns_of(spending, Spent)).where(spending.c.day == day, spending.c.account == account)
    return first_record(tx, Spent, query) or Spent()
