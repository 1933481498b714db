"""The schema behind `rflow_journal.tallies`."""

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Serial, WorkflowName


class RunTallyTable(Base):
    __tablename__ = "run_tallies"

    workflow_name: Mapped[WorkflowName] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(primary_key=True)
    runs: Mapped[int]


class TallyChangeTable(Base):
    """What admin changes have yet to have added. They would lose to every settlement if they wrote the tallies."""

    __tablename__ = "tally_changes"

    id: Mapped[Serial] = mapped_column(primary_key=True)
    workflow_name: Mapped[WorkflowName]
    status: Mapped[str]
    runs: Mapped[int]
    have_just_ended: Mapped[bool]
