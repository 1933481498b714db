"""The schema behind `rflow_journal.presence`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Flag, Stamp, Tally


class HeartbeatTable(Base):
    __tablename__ = "heartbeats"

    instance_id: Mapped[UUID] = mapped_column(primary_key=True)
    service: Mapped[str]
    host: Mapped[str]
    revision: Mapped[int | None]
    reasons: Mapped[Document]
    started_at: Mapped[Stamp]
    seen_at: Mapped[Stamp]
    expires_at: Mapped[datetime]
    version: Mapped[str | None]
    endpoints: Mapped[Document]


class NetworkTable(Base):
    __tablename__ = "networks"

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    head: Mapped[int | None]
    confirmed: Mapped[int | None]
    head_moved_at: Mapped[datetime | None]
    error: Mapped[Document]
    seen_at: Mapped[Stamp]
    watch: Mapped[Document]
    backfill: Mapped[Document]
    halted: Mapped[Document]
    accepts_reorg: Mapped[Flag]
    reorgs: Mapped[Tally]


class BootTable(Base):
    """The first heartbeat after all had lapsed. Silence from before it is not the workflows' own."""

    __tablename__ = "boots"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    booted_at: Mapped[Stamp]
