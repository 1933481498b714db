"""The schema behind `rflow_journal.steps`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import RESULTS, Outcome
from rflow_journal.tables.base import Base, Document, Flag, Stamp, Word, one_of, sql_list


class StepAttemptTable(Base):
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

    # It has no foreign key: runs stay, and this is the busiest table.
    run_id: Mapped[UUID] = mapped_column(primary_key=True)
    life: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    step_key: Mapped[str]
    action: Mapped[str]
    outcome: Mapped[Outcome] = mapped_column(Word(Outcome))
    output: Mapped[Document]
    live_output: Mapped[Document]
    error: Mapped[Document]
    inherited: Mapped[Flag]
    is_pure: Mapped[Flag]
    revision: Mapped[int]
    steps_revision: Mapped[int]
    defined_as: Mapped[str]
    started_at: Mapped[datetime]
    finished_at: Mapped[Stamp]
