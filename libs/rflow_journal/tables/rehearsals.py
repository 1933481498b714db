"""The schema behind `rflow_journal.rehearsals`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, Uuid, func
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import RehearsalStatus
from rflow_journal.tables.base import Base, Document, Serial, Stamp, Tally, Word, one_of


class RehearsalTable(Base):
    __tablename__ = "rehearsals"
    __table_args__ = (one_of("rehearsals_status", "status", RehearsalStatus),)

    id: Mapped[UUID] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    workflow_name: Mapped[str]
    actor: Mapped[str]
    request: Mapped[Document]
    status: Mapped[RehearsalStatus] = mapped_column(
        Word(RehearsalStatus), server_default=RehearsalStatus.RUNNING
    )
    percent: Mapped[Tally]
    error: Mapped[Document]
    notes: Mapped[Document]
    totals: Mapped[Document]
    epoch: Mapped[Tally]
    due_at: Mapped[datetime | None] = mapped_column(server_default=func.clock_timestamp())
    created_at: Mapped[Stamp]


class RehearsedRunTable(Base):
    __tablename__ = "rehearsed_runs"

    rehearsal_id: Mapped[UUID] = mapped_column(
        Uuid, ForeignKey("rehearsals.id", ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[Serial] = mapped_column(primary_key=True)
    report: Mapped[Document]
