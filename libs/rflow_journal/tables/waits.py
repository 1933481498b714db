"""The schema behind `rflow_journal.waits`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import WaitStatus
from rflow_journal.tables.base import (
    Base,
    Document,
    Flag,
    RunId,
    Serial,
    Stamp,
    Word,
    WorkflowName,
    one_of,
)


class WaitTable(Base):
    __tablename__ = "waits"
    __table_args__ = (
        one_of("waits_status", "status", WaitStatus),
        Index(
            "waits_by_match",
            "chain_id",
            "shape",
            "match_digest",
            postgresql_where="status = 'open' AND joined",
        ),
        Index("waits_looking_back", "chain_id", "seq", postgresql_where="status = 'open' AND NOT joined"),
        Index("waits_by_deadline", "chain_id", "deadline", postgresql_where="status = 'open' AND joined"),
        Index(
            "waits_timed_out_in",
            "chain_id",
            "timed_out_block",
            postgresql_where="timed_out_block IS NOT NULL",
        ),
        Index("waits_timed_out_of", "lineage_id", postgresql_where="timed_out_block IS NOT NULL"),
        Index("waits_newest", "seq", postgresql_where="status = 'open'"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    run_id: Mapped[RunId] = mapped_column(index=True)
    lineage_id: Mapped[UUID]
    step_key: Mapped[str]
    revision: Mapped[int]
    chain_id: Mapped[int]
    event: Mapped[Document]
    match: Mapped[Document]
    shape: Mapped[str]
    match_digest: Mapped[str]
    condition: Mapped[Document]
    shared: Mapped[bool]
    since_time: Mapped[datetime | None]
    scanned_block: Mapped[int | None]
    joined: Mapped[Flag]
    deadline: Mapped[datetime | None]
    status: Mapped[WaitStatus] = mapped_column(Word(WaitStatus), server_default=WaitStatus.OPEN)
    output: Mapped[Document]
    created_at: Mapped[Stamp]
    timed_out_block: Mapped[int | None]
    timed_out_hash: Mapped[str | None]


class WaitScanTable(Base):
    __tablename__ = "wait_scans"

    chain_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    block: Mapped[int]
    block_time: Mapped[datetime]


class LogClaimTable(Base):
    __tablename__ = "wait_claims"

    log_identity: Mapped[str] = mapped_column(primary_key=True)
    workflow_name: Mapped[WorkflowName] = mapped_column(primary_key=True)
    step_key: Mapped[str] = mapped_column(primary_key=True)
    lineage_id: Mapped[UUID] = mapped_column(index=True)
