"""The schema behind `rflow_journal.callbacks`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import Index, UniqueConstraint, func
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Stamp, Tally, WorkflowName


class CallbackTable(Base):
    __tablename__ = "callbacks"
    __table_args__ = (
        UniqueConstraint("lineage_id", "number"),
        Index("callbacks_due", "workflow_name", "due_at", postgresql_where="due_at IS NOT NULL"),
        Index("callbacks_given_up", "given_up_at", postgresql_where="given_up_at IS NOT NULL"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    lineage_id: Mapped[UUID]
    number: Mapped[int]
    workflow_name: Mapped[WorkflowName]
    revision: Mapped[int]
    defined_as: Mapped[str]
    result: Mapped[Document]
    attempts: Mapped[Tally]
    due_at: Mapped[datetime | None] = mapped_column(server_default=func.clock_timestamp())
    error: Mapped[Document]
    queued_at: Mapped[Stamp]
    given_up_at: Mapped[datetime | None]
