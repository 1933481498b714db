"""The logs that each lineage rests on, for as long as a reorg could take them away."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from sqlalchemy import ColumnElement, bindparam, delete, exists, func, select, update

from rflow_journal import bulk
from rflow_journal.base import Connection, among, among_given, rows, select_record
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.source_logs import SourceLogTable


@dataclass(frozen=True, slots=True)
class LogPlace:
    """Where a log was seen, and what it said there."""

    block_number: int
    block_hash: str
    digest: str


@dataclass(frozen=True, slots=True)
class WatchedLog(LogPlace):
    identity: str
    chain_id: int
    depth: int | Literal["safe", "finalized"]  # the confirmations that it needs


@dataclass(frozen=True, slots=True)
class NewSourceLog(WatchedLog):
    lineage_id: UUID
    step_key: str | None  # the wait that took it, or None for the trigger


@dataclass(frozen=True, slots=True)
class SourceLog(NewSourceLog):
    gone_at: datetime | None  # since when it has been away, or has said something else
    look_at: datetime | None  # when to look for it next
    halting: bool  # its workflow is halted on its account


def _present(chain_id: int | ColumnElement[int]) -> ColumnElement[bool]:
    return (SourceLogTable.chain_id == chain_id) & SourceLogTable.gone_at.is_(None)


def _halting(workflow: str) -> ColumnElement[bool]:
    return SourceLogTable.halting & exists().where(
        RunTable.id == SourceLogTable.lineage_id, RunTable.workflow_name == workflow
    )


def held_by(log: WatchedLog, lineage_id: UUID, step_key: str | None = None) -> NewSourceLog:
    """The log as the source of one lineage's trigger, or of the wait with this key."""
    return NewSourceLog(
        log.block_number,
        log.block_hash,
        log.digest,
        log.identity,
        log.chain_id,
        log.depth,
        lineage_id,
        step_key,
    )


async def add(db: Connection, new_logs: Sequence[NewSourceLog]) -> None:
    await bulk.insert(db, SourceLogTable, NewSourceLog, new_logs, "ON CONFLICT DO NOTHING")


_OF_LINEAGES = select_record(SourceLog, SourceLogTable).where(
    among_given(SourceLogTable.lineage_id, "lineage_ids")
)


async def of_lineages(db: Connection, lineage_ids: Collection[UUID]) -> dict[UUID, list[SourceLog]]:
    found: dict[UUID, list[SourceLog]] = {lineage_id: [] for lineage_id in lineage_ids}
    if lineage_ids:
        for source_log in await rows(db, SourceLog, _OF_LINEAGES, {"lineage_ids": list(lineage_ids)}):
            found[source_log.lineage_id].append(source_log)
    return found


async def above(db: Connection, chain_id: int, block: int) -> Sequence[SourceLog]:
    """The logs that stand in blocks above this one."""
    return await rows(
        db,
        SourceLog,
        select_record(SourceLog, SourceLogTable).where(
            _present(chain_id), SourceLogTable.block_number > block
        ),
    )


IS_TO_LOOK_FOR = (
    SourceLogTable.chain_id == bindparam("chain_id"),
    SourceLogTable.gone_at.is_not(None),
    SourceLogTable.look_at <= func.now(),
)
_TO_LOOK_FOR = (
    select_record(SourceLog, SourceLogTable)
    .where(*IS_TO_LOOK_FOR)
    .order_by(SourceLogTable.look_at)
    .limit(bindparam("limit"))
)


async def to_look_for(db: Connection, chain_id: int, limit: int) -> Sequence[SourceLog]:
    """The logs that are away and due to be looked for, longest due first."""
    return await rows(db, SourceLog, _TO_LOOK_FOR, {"chain_id": chain_id, "limit": limit})


async def note_moved(db: Connection, moved: Mapping[SourceLog, LogPlace]) -> None:
    """Records that these logs are on the chain as before, in other blocks."""
    await _change(db, {log: asdict(place) for log, place in moved.items()})


async def note_gone(db: Connection, logs: Iterable[SourceLog], moment: datetime) -> None:
    """Records that these logs have left the chain, or changed."""
    await _change(db, {log: {"gone_at": moment, "look_at": moment} for log in logs})


async def note_back(db: Connection, log: SourceLog, place: LogPlace, *, halting: bool) -> None:
    await _change(db, {log: {**asdict(place), "gone_at": None, "look_at": None, "halting": halting}})


async def halt_for(db: Connection, logs: Iterable[SourceLog]) -> None:
    """Records that these logs' workflows are halted on their account."""
    await _change(db, {log: {"halting": True} for log in logs})


async def look_again_at(db: Connection, times: Mapping[SourceLog, datetime]) -> None:
    await _change(db, {log: {"look_at": moment} for log, moment in times.items()})


async def _change(db: Connection, changes: Mapping[SourceLog, Mapping[str, object]]) -> None:
    if changes:
        statement = update(SourceLogTable).where(
            SourceLogTable.lineage_id == bindparam("lineage"), SourceLogTable.identity == bindparam("log")
        )
        await db.execute(
            statement,
            [{"lineage": log.lineage_id, "log": log.identity, **values} for log, values in changes.items()],
        )


_FORGET_FINAL = delete(SourceLogTable).where(
    _present(bindparam("chain")), SourceLogTable.block_number <= bindparam("block"), ~SourceLogTable.halting
)


async def forget_final(db: Connection, chain_id: int, block: int) -> None:
    await db.execute(_FORGET_FINAL, {"chain": chain_id, "block": block})


async def forget_awaited(db: Connection, lineage_id: UUID, but: Collection[str] = ()) -> None:
    """Forgets the logs that a lineage's waits took, but for these steps', since the waits will be made again."""
    is_awaited = SourceLogTable.step_key.is_not(None) & ~among(SourceLogTable.step_key, but)
    await db.execute(delete(SourceLogTable).where(SourceLogTable.lineage_id == lineage_id, is_awaited))


async def any_halting(db: Connection, workflow: str) -> bool:
    return await db.scalar(select(SourceLogTable.identity).where(_halting(workflow)).limit(1)) is not None


async def stop_halting(db: Connection, workflow: str) -> None:
    await db.execute(update(SourceLogTable).where(_halting(workflow)).values(halting=False))
