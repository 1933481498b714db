"""Finished attempts at steps. Rows are only ever added, and checkpoints are derived from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import Index, select
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal import bulk
from rflow_journal.base import Base, Connection, Document, Flag, Stamp, among, one_of, rows, sql_list
from rflow_journal.runs import Run


class Outcome(StrEnum):
    COMPLETED = "completed"
    SKIPPED = "skipped"
    CONTINUED = "continued"  # it failed, and the run went on
    FAILED = "failed"


RESULTS = frozenset({Outcome.COMPLETED, Outcome.SKIPPED, Outcome.CONTINUED})


class StepAttempt(Base):
    __tablename__ = "step_attempts"
    __table_args__ = (
        one_of("steps_outcome", "outcome", Outcome),
        Index(
            "steps_one_result",
            "run_id",
            "life",
            "step_key",
            unique=True,
            postgresql_where=f"outcome IN {sql_list(RESULTS)}",
        ),
    )

    run_id: Mapped[UUID] = mapped_column(
        primary_key=True
    )  # no foreign key: runs stay, and this is the busiest table
    life: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)  # its place in the run, from 1
    step_key: Mapped[str]  # the step's id, or a path below it such as pay/undo/refund
    action: Mapped[str]
    outcome: Mapped[str]
    output: Mapped[Document]
    error: Mapped[Document]
    inherited: Mapped[Flag]  # a replay took it from the record
    # The revision whose vars and contracts it used, then where the step itself was written.
    revision: Mapped[int]
    steps_revision: Mapped[int]
    defined_as: Mapped[str]
    started_at: Mapped[datetime]
    finished_at: Mapped[Stamp]


@dataclass
class NewAttempt:
    run_id: UUID
    life: int
    number: int
    step_key: str
    action: str
    outcome: str
    output: Any
    error: Any
    revision: int
    steps_revision: int
    defined_as: str
    started_at: datetime
    inherited: bool = False


async def add(db: Connection, attempts: Sequence[NewAttempt]) -> None:
    # A commit whose reply was lost is sent again, and must then change nothing.
    await bulk.insert(
        db, StepAttempt, [vars(new) for new in attempts], "ON CONFLICT (run_id, life, number) DO NOTHING"
    )


async def of_runs(db: Connection, run_ids: Collection[UUID]) -> dict[UUID, list[StepAttempt]]:
    """Each run's attempts since it last started over, oldest first."""
    found: dict[UUID, list[StepAttempt]] = {run_id: [] for run_id in run_ids}
    if run_ids:
        query = (
            select(StepAttempt)
            .join(Run, Run.id == StepAttempt.run_id)
            .where(among(Run.id, run_ids), StepAttempt.life == Run.life)
        )
        query = query.order_by(StepAttempt.number)
        for attempt in await rows(db, StepAttempt, query):
            found[attempt.run_id].append(attempt)
    return found


async def of_every_life(db: Connection, run_ids: Collection[UUID]) -> list[dict[str, Any]]:
    query = select(StepAttempt).where(among(StepAttempt.run_id, run_ids))
    found = await db.execute(query.order_by(StepAttempt.run_id, StepAttempt.life, StepAttempt.number))
    return [dict(attempt) for attempt in found.mappings()]
