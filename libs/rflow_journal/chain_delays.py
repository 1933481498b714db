"""Delays that go by a chain's clock. Their runs sleep without end, and the chain's indexer wakes them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy import delete, func, select

from rflow_journal import bulk
from rflow_journal.base import Connection, among, rows, select_record
from rflow_journal.runs import Run
from rflow_journal.tables.chain_delays import ChainDelayTable
from rflow_journal.tables.runs import RunTable

NEVER = datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class ChainDelay:
    run_id: UUID
    chain_id: int
    until: datetime


def awaited_by(run: Run) -> tuple[str, datetime] | None:
    """The network and the time of the delay that the run is asleep in, if it is in such a one."""
    progress = run.progress
    if run.settled_at or not (progress and progress["not_before"] and "block_time" in progress["state"]):
        return None
    return progress["state"]["network"], datetime.fromisoformat(progress["state"]["block_time"])


async def add(db: Connection, delays: Sequence[ChainDelay]) -> None:
    on_conflict = "ON CONFLICT (run_id) DO UPDATE SET chain_id = excluded.chain_id, until = excluded.until"
    await bulk.insert(db, ChainDelayTable, ChainDelay, delays, on_conflict)


async def count_asleep(db: Connection) -> dict[int, int]:
    """For each chain, how many runs it has yet to wake."""
    query = select(ChainDelayTable.chain_id, func.count()).join(RunTable)
    query = query.where(RunTable.settled_at.is_(None), RunTable.due_at >= NEVER)
    return dict((await db.execute(query.group_by(ChainDelayTable.chain_id))).all())


async def due(db: Connection, chain_id: int, block_time: datetime, limit: int) -> list[ChainDelay]:
    query = select_record(ChainDelay, ChainDelayTable).where(
        ChainDelayTable.chain_id == chain_id, ChainDelayTable.until <= block_time
    )
    return await rows(db, ChainDelay, query.order_by(ChainDelayTable.until).limit(limit))


async def forget(db: Connection, run_ids: Collection[UUID]) -> None:
    await db.execute(delete(ChainDelayTable).where(among(ChainDelayTable.run_id, run_ids)))
