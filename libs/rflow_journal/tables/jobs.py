"""The schema behind `rflow_journal.jobs`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import Index, func
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import JobKind, JobStatus
from rflow_journal.tables.base import Base, Document, Serial, Stamp, Tally, Word


class JobTable(Base):
    __tablename__ = "chain_jobs"
    __table_args__ = (
        Index("jobs_due", "due_at", postgresql_where="due_at IS NOT NULL"),
        Index("jobs_of_subject", "kind", "subject", "seq"),
        Index("jobs_one_running", "kind", "subject", unique=True, postgresql_where="status = 'running'"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    kind: Mapped[JobKind] = mapped_column(Word(JobKind))
    subject: Mapped[str | None]
    actor: Mapped[str]
    request: Mapped[Document]
    status: Mapped[JobStatus] = mapped_column(Word(JobStatus), server_default=JobStatus.RUNNING)
    percent: Mapped[Tally]
    result: Mapped[Document]
    error: Mapped[Document]
    epoch: Mapped[Tally]
    due_at: Mapped[datetime | None] = mapped_column(server_default=func.clock_timestamp())
    created_at: Mapped[Stamp]
