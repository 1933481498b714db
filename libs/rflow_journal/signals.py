"""The signals that have come for each lineage. One is kept whether or not its wait has begun."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import delete

from rflow_journal import bulk
from rflow_journal.base import Connection, row, rows, select_record
from rflow_journal.tables.signals import SignalTable
from rflow_values.withheld import LiveCopy


@dataclass(frozen=True, slots=True)
class Signal:
    lineage_id: UUID
    name: str
    source: str  # token or url
    body: Any  # redacted
    live_body: LiveCopy | None
    digest: str  # of the body


async def add(db: Connection, signal: Signal) -> None:
    """The caller holds the lineage's lock."""
    await bulk.insert(db, SignalTable, Signal, [signal])


async def get(db: Connection, lineage_id: UUID, name: str, source: str) -> Signal | None:
    query = select_record(Signal, SignalTable).filter_by(lineage_id=lineage_id, name=name, source=source)
    return await row(db, Signal, query)


async def of_lineage(db: Connection, lineage_id: UUID) -> list[Signal]:
    return await rows(db, Signal, select_record(Signal, SignalTable).filter_by(lineage_id=lineage_id))


async def forget(db: Connection, lineage_id: UUID) -> None:
    await db.execute(delete(SignalTable).where(SignalTable.lineage_id == lineage_id))
