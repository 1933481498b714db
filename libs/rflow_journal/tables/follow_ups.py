"""The schema behind `rflow_journal.follow_ups`."""

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Serial, WorkflowName


class FollowUpTable(Base):
    __tablename__ = "follow_ups"

    id: Mapped[Serial] = mapped_column(primary_key=True)
    workflow_name: Mapped[WorkflowName]
    concurrency_keys: Mapped[Document]
    claimed: Mapped[Document]
    failed: Mapped[Document]
