"""The schema behind `rflow_journal.activity`."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base


class ActivityTable(Base):
    __tablename__ = "run_activity"

    minute: Mapped[datetime] = mapped_column(primary_key=True)
    workflow_name: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(primary_key=True)
    runs: Mapped[int]
