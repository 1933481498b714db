"""The schema behind `rflow_journal.audit`."""

from uuid import UUID

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import AuditKind
from rflow_journal.tables.base import Base, Document, Serial, Stamp, Word, one_of


class AuditTable(Base):
    __tablename__ = "operator_audit"
    __table_args__ = (
        one_of("audit_kind", "kind", AuditKind),
        # Inspections read changes through this index, and so do not conflict with each other's rows.
        Index("audit_changes", "id", postgresql_where="kind = 'change'"),
        Index("audit_of_workflow", "workflow_name", "kind", "id"),
        Index("audit_by_actor", "actor", "id", postgresql_where="kind = 'change'"),
        Index("audit_by_action", "action", "id", postgresql_where="kind = 'change'"),
        Index("audit_by_target", "target", postgresql_where="kind = 'change'"),
        Index("audit_by_time", "created_at", postgresql_where="kind = 'change'"),
        Index("audit_plan_used_once", "plan_id", unique=True, postgresql_where="plan_id IS NOT NULL"),
    )

    id: Mapped[Serial] = mapped_column(primary_key=True)
    kind: Mapped[AuditKind] = mapped_column(Word(AuditKind))
    action: Mapped[str]
    target: Mapped[str]
    workflow_name: Mapped[str | None]
    args: Mapped[Document]
    reason: Mapped[str | None]
    actor: Mapped[str]
    summary: Mapped[Document]
    plan_id: Mapped[str | None]
    created_at: Mapped[Stamp]


class AuditedRunTable(Base):
    """The runs that each change started or acted on. Neither they nor audit rows are ever deleted."""

    __tablename__ = "audited_runs"

    audit_id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[UUID] = mapped_column(primary_key=True, index=True)
