"""The schema behind `rflow_journal.source_logs`."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Flag, RunId


class SourceLogTable(Base):
    __tablename__ = "anchors"
    __table_args__ = (
        Index("anchors_present", "chain_id", "block_number", postgresql_where="gone_at IS NULL"),
        Index("anchors_gone", "chain_id", "look_at", postgresql_where="gone_at IS NOT NULL"),
    )

    lineage_id: Mapped[RunId] = mapped_column(primary_key=True)
    identity: Mapped[str] = mapped_column(primary_key=True)
    step_key: Mapped[str | None]
    chain_id: Mapped[int]
    block_number: Mapped[int]
    block_hash: Mapped[str]
    digest: Mapped[str]
    depth: Mapped[Document]
    gone_at: Mapped[datetime | None]
    look_at: Mapped[datetime | None]
    halting: Mapped[Flag]
