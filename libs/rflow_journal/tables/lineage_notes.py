"""The schema behind `rflow_journal.lineage_notes`."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, RunId, Serial, Stamp


class FlagTable(Base):
    __tablename__ = "lineage_flags"

    id: Mapped[Serial] = mapped_column(primary_key=True)
    lineage_id: Mapped[RunId] = mapped_column(index=True)
    why: Mapped[Document]
    stops_lineage: Mapped[bool]
    raised_at: Mapped[Stamp]


class ClosureTable(Base):
    __tablename__ = "lineage_closures"

    lineage_id: Mapped[RunId] = mapped_column(primary_key=True)
    actor: Mapped[str]
    reason: Mapped[Document]
    closed_at: Mapped[Stamp]


class SettlementTable(Base):
    __tablename__ = "run_settlements"

    id: Mapped[Serial] = mapped_column(primary_key=True)
    run_id: Mapped[RunId] = mapped_column(index=True)
    settled_at: Mapped[datetime]
    ended_at: Mapped[Stamp]
