"""The schema behind `rflow_journal.seals`."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base


class SealTable(Base):
    __tablename__ = "seals"

    name: Mapped[str] = mapped_column(primary_key=True)
    written_by: Mapped[int | None]
    restored_at: Mapped[datetime | None]
