"""The schema behind `rflow_journal.leases`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base


class LeaseTable(Base):
    __tablename__ = "leases"

    name: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[UUID]
    epoch: Mapped[int]
    expires_at: Mapped[datetime]
