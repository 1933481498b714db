"""Requests for a person's yes to one exact call."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import Index, func, insert, select, update
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, Document, RunId, Serial, Stamp, among, one_of, row, rows


class ApprovalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"  # its run ended, or its call changed


class ApprovalRequest(Base):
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
    totals: Mapped[Document]  # what the call moves, with each token's decimals
    required: Mapped[int]
    approvers: Mapped[Document]
    on_timeout: Mapped[str]
    expires_at: Mapped[datetime | None]
    status: Mapped[str] = mapped_column(server_default=ApprovalStatus.PENDING)
    decided_by: Mapped[str | None]
    reason: Mapped[str | None]
    created_at: Mapped[Stamp]
    decided_at: Mapped[datetime | None]


_PENDING = update(ApprovalRequest).where(ApprovalRequest.status == ApprovalStatus.PENDING)
_NOW = func.clock_timestamp()


async def add(db: Connection, **values: Any) -> None:
    await db.execute(insert(ApprovalRequest).values(approvers=[], **values))


async def get(db: Connection, approval_id: UUID) -> ApprovalRequest | None:
    return await row(db, ApprovalRequest, select(ApprovalRequest).where(ApprovalRequest.id == approval_id))


async def of_lineages(db: Connection, lineage_ids: Collection[UUID]) -> dict[UUID, list[ApprovalRequest]]:
    """Oldest first."""
    found: dict[UUID, list[ApprovalRequest]] = {}
    if lineage_ids:
        query = select(ApprovalRequest).where(among(ApprovalRequest.lineage_id, lineage_ids))
        for request in await rows(db, ApprovalRequest, query.order_by(ApprovalRequest.seq)):
            found.setdefault(request.lineage_id, []).append(request)
    return found


async def count_vote(db: Connection, approval_id: UUID, approvers: list[str]) -> None:
    await db.execute(_PENDING.where(ApprovalRequest.id == approval_id).values(approvers=approvers))


async def decide(
    db: Connection, approval_id: UUID, status: ApprovalStatus, actor: str, reason: str | None
) -> None:
    statement = _PENDING.where(ApprovalRequest.id == approval_id)
    await db.execute(statement.values(status=status, decided_by=actor, reason=reason, decided_at=_NOW))


async def expire_overdue(db: Connection, run_ids: Collection[UUID]) -> None:
    statement = _PENDING.where(among(ApprovalRequest.run_id, run_ids), ApprovalRequest.expires_at <= _NOW)
    await db.execute(statement.values(status=ApprovalStatus.EXPIRED, decided_at=_NOW))


async def withdraw(db: Connection, run_ids: Collection[UUID]) -> None:
    statement = _PENDING.where(among(ApprovalRequest.run_id, run_ids))
    await db.execute(statement.values(status=ApprovalStatus.WITHDRAWN, decided_at=_NOW))
