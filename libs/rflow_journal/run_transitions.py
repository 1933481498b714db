"""Every change of a run's status but its leasing. Each is checked against `moves` and the epoch that was read."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict, Unpack
from uuid import UUID

from sqlalchemy import case, func, update

from rflow_journal import bulk, lineage_notes, moves, tallies
from rflow_journal.base import Connection, among, columns_of, rows
from rflow_journal.documents import ErrorRecord, StoredProgress
from rflow_journal.moves import Move
from rflow_journal.runs import Run
from rflow_journal.statuses import RunStatus
from rflow_journal.tables.runs import RunTable
from rflow_values.withheld import LiveCopy

_NOW = func.clock_timestamp()
# Every change of status but a parking raises the epoch, so the same epoch means that the run is as it was read.
_SAME_EPOCH = "old.epoch = new.epoch"
_LEGAL = moves.pairs(moves.RUN_MOVES)


@dataclass(slots=True)
class Parking:
    run: Run
    status: RunStatus
    due_at: datetime | None
    progress: StoredProgress


async def park(db: Connection, parkings: Sequence[Parking]) -> None:
    """Ends leases, leaving each run as a row."""
    for parking in parkings:
        if not parking.run.status == parking.status == RunStatus.ROLLING_BACK:
            moves.PARK.check(parking.run.status, parking.status)
    await bulk.update(
        db,
        RunTable,
        [
            {
                "id": p.run.id,
                "epoch": p.run.epoch,
                "status": p.status,
                "progress": p.progress,
                "due_at": p.due_at,
            }
            for p in parkings
        ],
        f"{_SAME_EPOCH} AND old.lease_owner IS NOT NULL",
        lease_owner="NULL",
        losses="0",
        # What it is about to wait for may have happened while it was leased.
        due_at="CASE WHEN old.woken THEN clock_timestamp() ELSE new.due_at END",
    )


async def wake(db: Connection, run_ids: Collection[UUID]) -> None:
    """Has executors look at these runs again. A step that finds nothing new parks again."""
    is_parked = RunTable.lease_owner.is_(None) & RunTable.settled_at.is_(None) & ~RunTable.blocked
    due_at = case((is_parked, _NOW), else_=RunTable.due_at)
    await db.execute(update(RunTable).where(among(RunTable.id, run_ids)).values(woken=True, due_at=due_at))


_AT_REST = {
    "settled_at": "clock_timestamp()",
    "epoch": "old.epoch + 1",
    "blocked": "false",
    "losses": "0",
    **dict.fromkeys(("lease_owner", "due_at", "progress"), "NULL"),
}


@dataclass(slots=True)
class Settlement:
    run: Run
    status: RunStatus
    error: ErrorRecord | None = None
    output: Any = None
    live_output: LiveCopy | None = None


async def settle(db: Connection, endings: Sequence[Settlement]) -> None:
    """Gives locked runs a final status and an error. One that had a final status gets this one in its place."""
    if not endings:
        return
    for ending in endings:
        if (ending.run.status, ending.status) not in _LEGAL:
            raise moves.IllegalMove(f"a run cannot go from {ending.run.status} to {ending.status}")
    values = [
        {
            "id": ending.run.id,
            "epoch": ending.run.epoch,
            "status": ending.status,
            "error": ending.error,
            "error_kind": ending.error and ending.error["kind"],
            "output": ending.output,
            "live_output": ending.live_output,
        }
        for ending in endings
    ]
    await bulk.update(db, RunTable, values, _SAME_EPOCH, **_AT_REST)
    ended = Counter[tuple[str, str]]((ending.run.workflow_name, ending.status) for ending in endings)
    await _unsettle(db, [ending.run for ending in endings])
    await tallies.add(db, ended, have_just_ended=True)


async def _unsettle(db: Connection, found: Sequence[Run]) -> None:
    """Takes those of these runs that are settled out of the tallies, and keeps when they settled."""
    settled = Counter((run.workflow_name, run.status) for run in found if run.settled_at)
    await tallies.add(db, {key: -count for key, count in settled.items()})
    await lineage_notes.keep_settlements(db, found)


class RunChanges(TypedDict, total=False):
    revision: int
    defined_as: str
    trigger: dict[str, Any]
    life: int
    error: ErrorRecord | None
    error_kind: None


async def reopen(
    db: Connection, found: Sequence[Run], move: Move[RunStatus], **changes: Unpack[RunChanges]
) -> list[Run]:
    """The locked runs after a move that makes them unfinished, and takes them from any executor.

    Their errors stay, unless changed. One that is queued is left blocked, for the caller to give it a concurrency slot.
    """
    (status,) = move.targets
    for run in found:
        move.check(run.status, status)
    await _unsettle(db, found)
    return await _release(db, found, status, changes)


async def begin_new_life(db: Connection, run: Run) -> Run:
    """A locked, settled run with an empty record of steps, and otherwise as it was."""
    statement = update(RunTable).where(RunTable.id == run.id, RunTable.settled_at.is_not(None))
    (renewed,) = await rows(
        db, Run, statement.values(life=run.life + 1).returning(*columns_of(Run, RunTable))
    )
    return renewed


async def take_from_executor(db: Connection, run: Run) -> Run:
    """A locked run that is running or rolling back, with its lease ended so that its next move is worked out again."""
    (released,) = await _release(db, [run], run.status, {})
    return released


async def _release(db: Connection, found: Sequence[Run], status: RunStatus, changes: RunChanges) -> list[Run]:
    is_queued = status == RunStatus.QUEUED
    statement = update(RunTable).where(among(RunTable.id, [run.id for run in found]))
    statement = statement.values(
        status=status,
        settled_at=None,
        epoch=RunTable.epoch + 1,
        lease_owner=None,
        progress=None,
        blocked=is_queued,
        due_at=None if is_queued else _NOW,
        **changes,
    )
    return await rows(db, Run, statement.returning(*columns_of(Run, RunTable)))


async def cut_delay_short(db: Connection, run: Run, state: dict[str, Any] | None = None) -> None:
    """Makes a run that waits for a time due now. `state` replaces what its step had left."""
    assert run.progress is not None
    progress = {**run.progress, "not_before": None, "state": state or run.progress["state"]}
    statement = update(RunTable).where(RunTable.id == run.id, RunTable.lease_owner.is_(None))
    await db.execute(statement.values(epoch=RunTable.epoch + 1, due_at=_NOW, progress=progress))
