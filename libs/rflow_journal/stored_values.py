"""The values that outlast runs: one row for each state and each counter."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import func, update
from sqlalchemy.dialects.postgresql import insert

from rflow_journal import listings
from rflow_journal.base import Connection, columns_of, row, rows, select_record
from rflow_journal.listings import Page, Window
from rflow_journal.tables.memory import StoredValueTable
from rflow_values.withheld import LiveCopy


@dataclass(frozen=True, slots=True)
class Address:
    """Where a value is kept. It belongs to a workflow or to a namespace."""

    workflow_name: str | None
    namespace: str | None
    kind: str  # counter or state
    key: str  # in the form of every stored key
    shown_key: str


@dataclass(frozen=True, slots=True)
class StoredValue(Address):
    id: int
    value: Any  # a state's, redacted
    live_value: LiveCopy | None
    per: timedelta | None  # the window that a counter was last used with
    added: int  # the sum of all of a counter's additions, given back or not
    generation: int  # how often an operator has set a counter. Earlier additions no longer count
    changed_at: datetime


async def get(db: Connection, address: Address) -> StoredValue | None:
    query = select_record(StoredValue, StoredValueTable).filter_by(
        key=address.key, kind=address.kind, workflow_name=address.workflow_name, namespace=address.namespace
    )
    return await row(db, StoredValue, query)


async def lock(db: Connection, address: Address) -> StoredValue:
    """The value's row, which is made empty if there is none. Lock it after any run."""
    statement = insert(StoredValueTable).values(asdict(address))
    statement = statement.on_conflict_do_update(
        index_elements=["key", "kind", "workflow_name", "namespace"],
        set_={"changed_at": func.clock_timestamp()},
    )
    (locked,) = await rows(db, StoredValue, statement.returning(*columns_of(StoredValue, StoredValueTable)))
    return locked


async def lock_by_id(db: Connection, value_id: int) -> StoredValue:
    statement = update(StoredValueTable).filter_by(id=value_id).values(changed_at=func.clock_timestamp())
    (locked,) = await rows(db, StoredValue, statement.returning(*columns_of(StoredValue, StoredValueTable)))
    return locked


async def write(db: Connection, locked: StoredValue, value: Any, live: LiveCopy | None) -> None:
    await db.execute(update(StoredValueTable).filter_by(id=locked.id).values(value=value, live_value=live))


async def page(db: Connection, window: Window, namespace: str | None, key: str | None) -> Page[StoredValue]:
    query = select_record(StoredValue, StoredValueTable)
    if namespace is not None:
        query = query.filter_by(namespace=namespace)
    if key is not None:
        query = query.filter_by(key=key)
    return await listings.page(
        db, StoredValue, query, StoredValueTable.id, StoredValueTable.workflow_name, window
    )
