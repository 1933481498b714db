"""Rehearsals and their reports. Nothing that is live reads these tables, or is referred to by them."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import delete, func, insert, select, update

from rflow_journal.base import Connection, among, columns_of, row, rows, select_record
from rflow_journal.documents import RunReport, TokenTotal
from rflow_journal.leases import LeaseLost
from rflow_journal.statuses import RehearsalStatus
from rflow_journal.tables.rehearsals import RehearsalTable, RehearsedRunTable

_NOW = func.clock_timestamp()


@dataclass(frozen=True, slots=True)
class RehearsalSummary:
    id: UUID
    seq: int
    workflow_name: str
    actor: str
    status: RehearsalStatus
    percent: int
    error: str | None
    notes: list[str] | None
    totals: list[TokenTotal] | None
    epoch: int
    due_at: datetime | None  # when another executor may start it anew
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Rehearsal(RehearsalSummary):
    request: dict[str, Any]


@dataclass(frozen=True, slots=True)
class RehearsalProgress:
    status: RehearsalStatus = RehearsalStatus.RUNNING
    percent: int = 0
    error: str | None = None
    notes: list[str] | None = None
    totals: list[TokenTotal] | None = None


async def add(db: Connection, rehearsal_id: UUID, workflow: str, actor: str, request: dict[str, Any]) -> None:
    await db.execute(
        insert(RehearsalTable).values(id=rehearsal_id, workflow_name=workflow, actor=actor, request=request)
    )


async def get(db: Connection, rehearsal_id: UUID) -> Rehearsal | None:
    return await row(
        db, Rehearsal, select_record(Rehearsal, RehearsalTable).where(RehearsalTable.id == rehearsal_id)
    )


async def reports(db: Connection, rehearsal_id: UUID) -> Sequence[RunReport]:
    query = select(RehearsedRunTable.report).where(RehearsedRunTable.rehearsal_id == rehearsal_id)
    return list(await db.scalars(query.order_by(RehearsedRunTable.number)))


_FIRST_DUE = (
    select(RehearsalTable.id)
    .where(RehearsalTable.due_at <= func.now())
    .order_by(RehearsalTable.seq)
    .limit(1)
    .with_for_update(skip_locked=True)
)


async def take(db: Connection, hold: timedelta) -> Rehearsal | None:
    if (rehearsal_id := await db.scalar(_FIRST_DUE)) is None:
        return None
    await db.execute(delete(RehearsedRunTable).where(RehearsedRunTable.rehearsal_id == rehearsal_id))
    statement = (
        update(RehearsalTable)
        .where(RehearsalTable.id == rehearsal_id)
        .values(epoch=RehearsalTable.epoch + 1, due_at=_NOW + hold)
    )
    return await row(db, Rehearsal, statement.returning(*columns_of(Rehearsal, RehearsalTable)))


async def record(
    db: Connection,
    rehearsal: Rehearsal,
    new_reports: Sequence[RunReport],
    hold: timedelta | None,
    progress: RehearsalProgress,
) -> None:
    """Stores a rehearsal's progress, and holds it for longer. `hold` is None the last time.

    Raises LeaseLost if it was removed or taken over.
    """
    statement = update(RehearsalTable).where(
        RehearsalTable.id == rehearsal.id, RehearsalTable.epoch == rehearsal.epoch
    )
    statement = statement.values(due_at=_NOW + hold if hold else None, **asdict(progress))
    if not (await db.execute(statement)).rowcount:
        raise LeaseLost
    if new_reports:
        await db.execute(
            insert(RehearsedRunTable),
            [{"rehearsal_id": rehearsal.id, "report": report} for report in new_reports],
        )


async def list_all(db: Connection, workflow: str | None) -> list[RehearsalSummary]:
    query = select_record(RehearsalSummary, RehearsalTable).order_by(RehearsalTable.seq)
    if workflow:
        query = query.where(RehearsalTable.workflow_name == workflow)
    return await rows(db, RehearsalSummary, query)


async def remove(db: Connection, rehearsal_ids: Collection[UUID]) -> None:
    await db.execute(delete(RehearsalTable).where(among(RehearsalTable.id, rehearsal_ids)))
