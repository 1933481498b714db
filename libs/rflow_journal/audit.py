"""The audit log. The database refuses to update, delete or truncate it."""

from enum import StrEnum
from typing import Any

from sqlalchemy import Index, insert, select
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, Document, Serial, Stamp, one_of


class AuditKind(StrEnum):
    CHANGE = "change"
    READ = "read"


class AuditEntry(Base):
    __tablename__ = "operator_audit"
    __table_args__ = (
        one_of("audit_kind", "kind", AuditKind),
        # Inspections read changes through this index, and so do not conflict with each other's rows.
        Index("audit_changes", "id", postgresql_where="kind = 'change'"),
        Index("audit_plan_used_once", "plan_id", unique=True, postgresql_where="plan_id IS NOT NULL"),
    )

    id: Mapped[Serial] = mapped_column(primary_key=True)
    kind: Mapped[str]
    action: Mapped[str]
    target: Mapped[str]
    workflow_name: Mapped[str | None]
    args: Mapped[Document]
    reason: Mapped[str | None]
    actor: Mapped[str]
    summary: Mapped[Document]  # of the plan
    plan_id: Mapped[str | None]
    created_at: Mapped[Stamp]


async def record(
    db: Connection, kind: AuditKind, *, actor: str, action: str, target: str, **details: Any
) -> None:
    await db.execute(
        insert(AuditEntry).values(kind=kind, actor=actor, action=action, target=target, **details)
    )


async def has_plan(db: Connection, plan_id: str) -> bool:
    return await db.scalar(select(AuditEntry.id).where(AuditEntry.plan_id == plan_id)) is not None
