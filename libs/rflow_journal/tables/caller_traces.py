"""The schema behind `rflow_journal.caller_traces`."""

from uuid import UUID

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document


class CallerTraceTable(Base):
    __tablename__ = "caller_traces"

    lineage_id: Mapped[UUID] = mapped_column(primary_key=True)
    headers: Mapped[Document]
