"""Moving a monitor's whole record to another name."""

from sqlalchemy import Connection, select

from driftd.store.counters import spending
from driftd.store.monitors import lock, monitors, update
from driftd.store.replicas import versions
from driftd.store.schema import metadata


def rename_monitor(tx: Connection, old: str, new: str, now: float) -> None:
    """`new` must never have had a baseline. What it has logged is kept, and its state gives way to the old one's."""
    # A daemon that has reloaded may be creating the new name right now. The locks put it before or after.
    for name in sorted((old, new)):
        lock(tx, name, now)
    # `versions` describes config files, not the record.
    tables = [table for table in metadata.sorted_tables if "monitor" in table.c and table is not versions]
    for table in reversed(tables):
        if table.c.monitor.primary_key:
            tx.execute(table.delete().where(table.c.monitor == new))
    state = select(*(column for column in monitors.c if not column.primary_key)).where(monitors.c.name == old)
    update(tx, new, **tx.execute(state).one()._asdict())
    for table in tables:
        tx.execute(table.update().where(table.c.monitor == old).values(monitor=new))
    tx.execute(monitors.delete().where(monitors.c.name == old))

    accounts = tx.scalars(select(spending.c.account).where(spending.c.account.endswith(f":{old}", autoescape=True)))
    for kind in {account.partition(":")[0] for account in accounts} - {"provider"}:
        tx.execute(spending.delete().where(spending.c.account == f"{kind}:{new}"))
        tx.execute(spending.update().where(spending.c.account == f"{kind}:{old}").values(account=f"{kind}:{new}"))
