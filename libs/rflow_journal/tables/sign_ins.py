"""The schema behind `rflow_journal.sign_ins`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Serial, Stamp


class SignInTable(Base):
    __tablename__ = "sign_ins"
    __table_args__ = (Index("sign_ins_of_account", "issuer", "subject", "seq"),)

    id: Mapped[UUID] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    cookie_digest: Mapped[str] = mapped_column(unique=True)
    actor: Mapped[str]
    issuer: Mapped[str | None]
    subject: Mapped[str]
    badges: Mapped[Document]
    created_at: Mapped[Stamp]
    expires_at: Mapped[datetime] = mapped_column(index=True)
