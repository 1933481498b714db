"""The schema behind `rflow_journal.cursors`."""

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Serial, Stamp, Tally, WorkflowName


class CursorTable(Base):
    __tablename__ = "cursors"

    workflow_name: Mapped[WorkflowName] = mapped_column(primary_key=True)
    chain_id: Mapped[int] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    active: Mapped[bool]
    events: Mapped[Document]
    block: Mapped[int | None]
    floor: Mapped[int | None]
    version: Mapped[Tally]
    moved_at: Mapped[Stamp]
    untraced_from: Mapped[int | None]
    untraced_to: Mapped[int | None]
