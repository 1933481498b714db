"""What a lineage's steps and sends do not say: its flags, its closure, and the times that it settled before."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import delete, insert, select, union

from rflow_journal import bulk
from rflow_journal.base import Connection, among, among_given, rows, select_record
from rflow_journal.runs import Run
from rflow_journal.tables.lineage_notes import ClosureTable, FlagTable, SettlementTable
from rflow_journal.tables.source_logs import SourceLogTable


@dataclass(frozen=True, slots=True)
class Flag:
    """Something that a lineage has done, and that the chain no longer justifies."""

    lineage_id: UUID
    why: str
    stops_lineage: bool  # it rests on a fact that has changed, so it cannot go on
    raised_at: datetime


@dataclass(frozen=True, slots=True)
class Closure:
    """An operator's word that a lineage was settled outside rflow."""

    lineage_id: UUID
    actor: str
    reason: str
    closed_at: datetime


@dataclass(frozen=True, slots=True)
class _NewSettlement:
    run_id: UUID
    settled_at: datetime


@dataclass(frozen=True, slots=True)
class EarlierSettlement(_NewSettlement):
    ended_at: datetime  # when the run was reopened, or given another status


async def flag(db: Connection, lineage_id: UUID, why: str, *, stops_lineage: bool) -> None:
    await db.execute(insert(FlagTable).values(lineage_id=lineage_id, why=why, stops_lineage=stops_lineage))


_FLAGS = (
    select_record(Flag, FlagTable)
    .where(among_given(FlagTable.lineage_id, "lineage_ids"))
    .order_by(FlagTable.id)
)


async def flags_of(db: Connection, lineage_ids: Collection[UUID]) -> list[Flag]:
    return await rows(db, Flag, _FLAGS, {"lineage_ids": list(lineage_ids)})


async def clear_notices(db: Connection, lineage_ids: Collection[UUID]) -> None:
    """Drops the flags that only asked for an operator's attention, which a repair shows that they have had."""
    await db.execute(
        delete(FlagTable).where(among(FlagTable.lineage_id, lineage_ids), ~FlagTable.stops_lineage)
    )


async def possibly_flagged(db: Connection) -> list[UUID]:
    """The lineages that have a flag, or that rest on a log which is away. Only their accounts can tell which matter."""
    away = select(SourceLogTable.lineage_id).where(SourceLogTable.gone_at.is_not(None))
    return list(await db.scalars(union(away, select(FlagTable.lineage_id))))


async def close(db: Connection, lineage_ids: Collection[UUID], actor: str, reason: str) -> None:
    """Closes lineages, and forgets their flags and the logs that they rest on."""
    for table in (FlagTable, SourceLogTable, ClosureTable):
        await db.execute(delete(table).where(among(table.lineage_id, lineage_ids)))
    await db.execute(
        insert(ClosureTable), [{"lineage_id": each, "actor": actor, "reason": reason} for each in lineage_ids]
    )


async def closures_of(db: Connection, lineage_ids: Collection[UUID]) -> list[Closure]:
    query = select_record(Closure, ClosureTable).where(among(ClosureTable.lineage_id, lineage_ids))
    return await rows(db, Closure, query)


async def keep_settlements(db: Connection, found: Iterable[Run]) -> None:
    """Keeps the time at which each of these runs had settled, if it had, since that is about to be overwritten."""
    settled = [_NewSettlement(run.id, run.settled_at) for run in found if run.settled_at]
    await bulk.insert(db, SettlementTable, _NewSettlement, settled)


async def settlements_of(db: Connection, run_ids: Collection[UUID]) -> list[EarlierSettlement]:
    query = select_record(EarlierSettlement, SettlementTable).where(among(SettlementTable.run_id, run_ids))
    return await rows(db, EarlierSettlement, query.order_by(SettlementTable.id))
