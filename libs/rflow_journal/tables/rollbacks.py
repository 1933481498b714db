"""The schema behind `rflow_journal.rollbacks`."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import RollbackCause, RunStatus
from rflow_journal.tables.base import Base, Document, Flag, RunId, Serial, Stamp, Word


class RollbackTable(Base):
    __tablename__ = "rollbacks"
    __table_args__ = (
        Index("rollbacks_one_open", "run_id", unique=True, postgresql_where="finished_at IS NULL"),
    )

    id: Mapped[Serial] = mapped_column(primary_key=True)
    run_id: Mapped[RunId] = mapped_column(index=True)
    cause: Mapped[RollbackCause] = mapped_column(Word(RollbackCause))
    actor: Mapped[str]
    reason: Mapped[Document]
    details: Mapped[Document]
    allow_partial: Mapped[Flag]
    from_status: Mapped[RunStatus] = mapped_column(Word(RunStatus))
    after_attempt: Mapped[int]
    status: Mapped[RunStatus] = mapped_column(Word(RunStatus), server_default="rolling_back")
    error: Mapped[Document]
    requested_at: Mapped[Stamp]
    finished_at: Mapped[datetime | None]
    left_something: Mapped[bool | None]
