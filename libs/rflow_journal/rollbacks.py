"""Each time that a run was asked to roll back, and how that ended."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import Index, bindparam, func, insert, select, update
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, Document, Flag, RunId, Serial, Stamp, among, rows


class Rollback(Base):
    __tablename__ = "rollbacks"
    __table_args__ = (
        Index("rollbacks_one_open", "run_id", unique=True, postgresql_where="finished_at IS NULL"),
    )

    id: Mapped[Serial] = mapped_column(primary_key=True)
    run_id: Mapped[RunId] = mapped_column(index=True)
    cause: Mapped[str]  # operator, failure or reorg
    actor: Mapped[str]
    reason: Mapped[Document]
    details: Mapped[Document]  # the caller's metadata
    allow_partial: Mapped[Flag]
    from_status: Mapped[str]
    after_attempt: Mapped[int]  # the run's attempts up to this number came before it
    status: Mapped[str] = mapped_column(server_default="rolling_back")
    error: Mapped[Document]
    requested_at: Mapped[Stamp]
    finished_at: Mapped[datetime | None]


async def add(db: Connection, **values: Any) -> None:
    await db.execute(insert(Rollback).values(**values))


async def of_runs(db: Connection, run_ids: Collection[UUID]) -> Sequence[Rollback]:
    """Oldest first."""
    return await rows(
        db, Rollback, select(Rollback).where(among(Rollback.run_id, run_ids)).order_by(Rollback.id)
    )


async def finish(db: Connection, endings: Sequence[tuple[UUID, str, Any]]) -> None:
    statement = update(Rollback).where(Rollback.run_id == bindparam("run"), Rollback.finished_at.is_(None))
    await db.execute(
        statement.values(finished_at=func.clock_timestamp()),
        [{"run": run_id, "status": status, "error": error} for run_id, status, error in endings],
    )
