"""The schema behind `rflow_journal.runs`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import (
    CheckConstraint,
    ForeignKey,
    Index,
    Text,
    UniqueConstraint,
    Uuid,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import UNFINISHED, RunStatus
from rflow_journal.tables.base import (
    Base,
    Document,
    Flag,
    Serial,
    Stamp,
    Tally,
    Word,
    WorkflowName,
    one_of,
    sql_list,
)

PRUNABLE = (
    "settled_at IS NOT NULL AND NOT pruned AND status NOT IN ('dead_letter', 'orphaned', 'rollback_failed')"
)
SHORT_ID = '"right"(id::text, 8)'
UNDECODABLE = "status = 'dead_letter' AND error_kind = 'undecodable' AND trigger_kind = 'event'"


class RunTable(Base):
    __tablename__ = "workflow_runs"
    __table_args__ = (
        UniqueConstraint("workflow_name", "trigger_key"),
        one_of("runs_status", "status", RunStatus),
        CheckConstraint(f"(settled_at IS NULL) = (status IN {sql_list(UNFINISHED)})", name="runs_settled"),
        CheckConstraint(
            "settled_at IS NULL OR (due_at IS NULL AND lease_owner IS NULL)", name="runs_at_rest"
        ),
        Index("runs_newest", "seq"),
        Index("runs_of_workflow", "workflow_name", "seq"),
        Index("runs_by_status", "status", "workflow_name", "seq"),
        Index(
            "runs_ready", "workflow_name", "seq", postgresql_where="status = 'queued' AND due_at IS NOT NULL"
        ),
        Index(
            "runs_due",
            "workflow_name",
            "due_at",
            postgresql_where="status <> 'queued' AND due_at IS NOT NULL",
        ),
        Index("runs_prunable", "workflow_name", "settled_at", postgresql_where=PRUNABLE),
        # Only settled runs, so that it is written once for each and not at every step.
        Index("runs_by_short_id", text(SHORT_ID), postgresql_where="settled_at IS NOT NULL"),
        Index("runs_undecodable", "workflow_name", postgresql_where=UNDECODABLE),
        Index("runs_superseded", "superseded_by", postgresql_where="superseded_by IS NOT NULL"),
        Index("runs_replays", "lineage_id", postgresql_where="parent_run_id IS NOT NULL"),
        Index("runs_one_replay", "parent_run_id", unique=True, postgresql_where="parent_run_id IS NOT NULL"),
        Index(
            "runs_concurrent",
            *("workflow_name", "concurrency_key", "blocked", "seq"),
            postgresql_where="concurrency_key IS NOT NULL AND settled_at IS NULL",
        ),
    )

    # Version 7, which rises with time, so that new rows keep to a few pages of each index however long history is.
    id: Mapped[UUID] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    workflow_name: Mapped[WorkflowName]
    trigger_key: Mapped[str] = mapped_column(Text(collation="C"))
    trigger_kind: Mapped[str]
    trigger: Mapped[Document]
    live_trigger: Mapped[Document]
    matrix: Mapped[Document]
    lineage_id: Mapped[UUID]
    parent_run_id: Mapped[UUID | None] = mapped_column(Uuid, ForeignKey("workflow_runs.id"))
    replay_metadata: Mapped[Document]
    revision: Mapped[int]
    defined_as: Mapped[str]
    status: Mapped[RunStatus] = mapped_column(Word(RunStatus))
    error: Mapped[Document]
    error_kind: Mapped[str | None]
    life: Mapped[Tally]
    pruned: Mapped[Flag]
    was_partly_paid: Mapped[bool | None]
    progress: Mapped[Document]
    concurrency_key: Mapped[str | None]
    blocked: Mapped[Flag]
    epoch: Mapped[Tally]
    lease_owner: Mapped[UUID | None]
    due_at: Mapped[datetime | None]
    woken: Mapped[Flag]
    triggered_at: Mapped[datetime]
    moved_to: Mapped[int | None]
    created_at: Mapped[Stamp]
    settled_at: Mapped[datetime | None]
    superseded_by: Mapped[UUID | None]
    losses: Mapped[Tally]
    given_key: Mapped[Document]
    output: Mapped[Document]
    live_output: Mapped[Document]
    key_space: Mapped[UUID | None]
