"""The schema behind `rflow_journal.signals`."""

from uuid import UUID

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Stamp


class SignalTable(Base):
    __tablename__ = "signals"

    lineage_id: Mapped[UUID] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    source: Mapped[str] = mapped_column(primary_key=True)
    body: Mapped[Document]
    live_body: Mapped[Document]
    digest: Mapped[str]
    received_at: Mapped[Stamp]
