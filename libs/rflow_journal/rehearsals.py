"""Rehearsals and their reports. Nothing that is live reads these tables, or is referred to by them."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import ForeignKey, delete, func, insert, select, update
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, Document, Serial, Stamp, Tally, among, one_of, row
from rflow_journal.leases import LeaseLost

_NOW = func.clock_timestamp()


class RehearsalStatus(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"  # the rehearsal itself, and not one of its runs


class Rehearsal(Base):
    __tablename__ = "rehearsals"
    __table_args__ = (one_of("rehearsals_status", "status", RehearsalStatus),)

    id: Mapped[UUID] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    workflow_name: Mapped[str]
    actor: Mapped[str]
    request: Mapped[Document]
    status: Mapped[str] = mapped_column(server_default=RehearsalStatus.RUNNING)
    percent: Mapped[Tally]
    error: Mapped[Document]
    notes: Mapped[Document]
    totals: Mapped[Document]
    epoch: Mapped[Tally]
    due_at: Mapped[datetime | None] = mapped_column(
        server_default=_NOW
    )  # when another executor may start it anew
    created_at: Mapped[Stamp]


class RehearsedRun(Base):
    __tablename__ = "rehearsed_runs"

    rehearsal_id: Mapped[UUID] = mapped_column(
        ForeignKey("rehearsals.id", ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[Serial] = mapped_column(primary_key=True)
    report: Mapped[Document]


async def add(db: Connection, **values: Any) -> None:
    await db.execute(insert(Rehearsal).values(**values))


async def get(db: Connection, rehearsal_id: UUID) -> Rehearsal | None:
    return await row(db, Rehearsal, select(Rehearsal).where(Rehearsal.id == rehearsal_id))


async def reports(db: Connection, rehearsal_id: UUID) -> Sequence[Any]:
    query = select(RehearsedRun.report).where(RehearsedRun.rehearsal_id == rehearsal_id)
    return list(await db.scalars(query.order_by(RehearsedRun.number)))


async def take(db: Connection, hold: timedelta) -> Rehearsal | None:
    due = select(Rehearsal.id).where(Rehearsal.due_at <= func.now()).order_by(Rehearsal.seq).limit(1)
    if (rehearsal_id := await db.scalar(due.with_for_update(skip_locked=True))) is None:
        return None
    await db.execute(delete(RehearsedRun).where(RehearsedRun.rehearsal_id == rehearsal_id))
    statement = (
        update(Rehearsal)
        .where(Rehearsal.id == rehearsal_id)
        .values(epoch=Rehearsal.epoch + 1, due_at=_NOW + hold)
    )
    return await row(db, Rehearsal, statement.returning(Rehearsal))


async def record(
    db: Connection,
    rehearsal: Rehearsal,
    new_reports: Sequence[Any],
    hold: timedelta | None,
    values: dict[str, Any],
) -> None:
    """`hold` is None for the last time. Raises if it was removed or taken over."""
    statement = update(Rehearsal).where(Rehearsal.id == rehearsal.id, Rehearsal.epoch == rehearsal.epoch)
    if not (await db.execute(statement.values(due_at=_NOW + hold if hold else None, **values))).rowcount:
        raise LeaseLost
    if new_reports:
        await db.execute(
            insert(RehearsedRun), [{"rehearsal_id": rehearsal.id, "report": report} for report in new_reports]
        )


async def lock_all(db: Connection, workflow: str | None) -> list[tuple[UUID, str]]:
    query = select(Rehearsal.id, Rehearsal.status).order_by(Rehearsal.seq).with_for_update()
    return [
        (found, status)
        for found, status in await db.execute(
            query.where(Rehearsal.workflow_name == workflow) if workflow else query
        )
    ]


async def remove(db: Connection, rehearsal_ids: Collection[UUID]) -> None:
    await db.execute(delete(Rehearsal).where(among(Rehearsal.id, rehearsal_ids)))
