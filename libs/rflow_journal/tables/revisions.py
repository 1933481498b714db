"""The schema behind `rflow_journal.revisions`."""

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Stamp


class RevisionTable(Base):
    __tablename__ = "revisions"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    digest: Mapped[str]
    document: Mapped[Document]
    created_at: Mapped[Stamp]
