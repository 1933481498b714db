"""The schema behind `rflow_journal.address_sets`."""

from sqlalchemy import ForeignKey, Index, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Flag, Serial, Stamp, Tally


class AddressSetTable(Base):
    __tablename__ = "address_sets"

    name: Mapped[str] = mapped_column(primary_key=True)
    path: Mapped[str | None]
    public_key: Mapped[str | None]
    next_index: Mapped[Tally]
    problem: Mapped[Document]
    frozen: Mapped[Document]


class MemberTable(Base):
    __tablename__ = "set_members"
    __table_args__ = (
        UniqueConstraint("set_name", "index"),
        Index(
            "set_members_one_address", "set_name", "key", unique=True, postgresql_where="index IS NOT NULL"
        ),
        Index("set_members_by_key", "set_name", "key", postgresql_where="index IS NULL AND key IS NOT NULL"),
        Index("set_members_newest", "set_name", "seq"),
    )

    set_name: Mapped[str] = mapped_column(Text, ForeignKey("address_sets.name"), primary_key=True)
    address: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str | None]
    index: Mapped[int | None]
    is_removed: Mapped[Flag]
    seq: Mapped[Serial]
    created_at: Mapped[Stamp]
