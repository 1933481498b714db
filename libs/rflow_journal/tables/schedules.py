"""The schema behind `rflow_journal.schedules`."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, WorkflowName


class ScheduleTable(Base):
    __tablename__ = "schedules"

    workflow_name: Mapped[WorkflowName] = mapped_column(primary_key=True)
    read_until: Mapped[datetime]
