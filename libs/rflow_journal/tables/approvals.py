"""The schema behind `rflow_journal.approvals`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import ApprovalStatus
from rflow_journal.tables.base import Base, Document, RunId, Serial, Stamp, Word, one_of


class ApprovalTable(Base):
    __tablename__ = "approvals"
    __table_args__ = (
        one_of("approvals_status", "status", ApprovalStatus),
        Index("approvals_one_pending", "run_id", unique=True, postgresql_where="status = 'pending'"),
        Index("approvals_by_status", "status", "seq"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    run_id: Mapped[RunId]
    lineage_id: Mapped[UUID] = mapped_column(index=True)
    step_key: Mapped[str]
    call: Mapped[Document]
    call_digest: Mapped[str]
    totals: Mapped[Document]
    required: Mapped[int]
    approvers: Mapped[Document]
    on_timeout: Mapped[str]
    expires_at: Mapped[datetime | None]
    status: Mapped[ApprovalStatus] = mapped_column(
        Word(ApprovalStatus), server_default=ApprovalStatus.PENDING
    )
    decided_by: Mapped[str | None]
    reason: Mapped[str | None]
    created_at: Mapped[Stamp]
    decided_at: Mapped[datetime | None]
    item_keys: Mapped[Document]
    badges: Mapped[Document]
