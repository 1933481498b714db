"""The schema behind `rflow_journal.tallies`."""

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, WorkflowName


class RunTallyTable(Base):
    __tablename__ = "run_tallies"

    workflow_name: Mapped[WorkflowName] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(primary_key=True)
    runs: Mapped[int]
