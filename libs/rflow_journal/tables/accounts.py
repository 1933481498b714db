"""The schema behind `rflow_journal.accounts`."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Wei


class AccountTable(Base):
    __tablename__ = "lanes"
    # Derived addresses may have millions of rows, which nothing that runs often must read.
    __table_args__ = (
        Index("lanes_frozen", "address", postgresql_where="frozen IS NOT NULL"),
        Index("lanes_of_keys", "address", postgresql_where="derived_by IS NULL"),
    )

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    address: Mapped[str] = mapped_column(primary_key=True)
    next_nonce: Mapped[int | None]
    frozen: Mapped[Document]
    lowest_unmined: Mapped[int | None]
    balance: Mapped[Wei | None]
    balance_seen_at: Mapped[datetime | None]
    derived_by: Mapped[str | None]


class SignerAddressTable(Base):
    """Only executors hold keys, so they publish the addresses for everyone else."""

    __tablename__ = "signers"

    name: Mapped[str] = mapped_column(primary_key=True)
    address: Mapped[str]


class SignerFreezeTable(Base):
    """An operator's emergency stop. It goes by name, so it holds on every network."""

    __tablename__ = "signer_freezes"

    name: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[Document]
    pool: Mapped[str | None]  # a pool whose freeze this is a part of. One with no address names itself


class AddressFreezeTable(Base):
    """The same stop for the key itself, whatever the file comes to call it."""

    __tablename__ = "address_freezes"

    address: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[Document]


class SignerProblemTable(Base):
    """What an executor has found wrong with a Safe's or a batch's setup on the chain."""

    __tablename__ = "signer_problems"

    name: Mapped[str] = mapped_column(primary_key=True)
    chain_id: Mapped[int] = mapped_column(primary_key=True)
    messages: Mapped[Document]
