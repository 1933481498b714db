"""Each time that a run was asked to roll back, and how that ended."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import bindparam, func, insert, update

from rflow_journal.base import Connection, among, rows, select_record
from rflow_journal.documents import ErrorRecord
from rflow_journal.run_transitions import Settlement
from rflow_journal.runs import Run
from rflow_journal.statuses import RollbackCause, RunStatus
from rflow_journal.tables.rollbacks import RollbackTable


@dataclass(frozen=True, slots=True)
class RollbackRequest:
    cause: RollbackCause
    reason: str | None
    actor: str = "rflow"
    details: Any = None  # the caller's metadata
    allow_partial: bool = False


@dataclass(frozen=True, slots=True)
class Rollback:
    id: int
    run_id: UUID
    cause: RollbackCause
    reason: str | None
    actor: str
    details: Any
    allow_partial: bool
    from_status: RunStatus
    after_attempt: int  # the run's attempts up to this number came before it
    status: RunStatus
    error: ErrorRecord | None
    requested_at: datetime
    finished_at: datetime | None
    left_something: bool | None  # noted when retention removes the steps that show it


async def add(db: Connection, run: Run, request: RollbackRequest, after_attempt: int) -> None:
    statement = insert(RollbackTable).values(
        run_id=run.id, from_status=run.status, after_attempt=after_attempt
    )
    await db.execute(statement.values(asdict(request)))


async def of_runs(db: Connection, run_ids: Collection[UUID]) -> Sequence[Rollback]:
    """The rollbacks of these runs, oldest first."""
    return await rows(
        db,
        Rollback,
        select_record(Rollback, RollbackTable)
        .where(among(RollbackTable.run_id, run_ids))
        .order_by(RollbackTable.id),
    )


async def finish(db: Connection, endings: Sequence[Settlement]) -> None:
    """Closes each run's open rollback. One that succeeded has no error, whatever made its run fail."""
    statement = update(RollbackTable).where(
        RollbackTable.run_id == bindparam("run"), RollbackTable.finished_at.is_(None)
    )
    await db.execute(
        statement.values(finished_at=func.clock_timestamp()),
        [
            {
                "run": ending.run.id,
                "status": ending.status,
                "error": None if ending.status == RunStatus.ROLLED_BACK else ending.error,
            }
            for ending in endings
        ],
    )


async def note_left(db: Connection, run_id: UUID, left_something: bool) -> None:
    await db.execute(
        update(RollbackTable).where(RollbackTable.run_id == run_id).values(left_something=left_something)
    )
