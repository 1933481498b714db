"""The schema behind `rflow_journal.ledger`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import LineKind
from rflow_journal.tables.base import Base, Document, Flag, Serial, Wei, Word


class LineTable(Base):
    __tablename__ = "ledger_lines"
    __table_args__ = (
        Index("ledger_by_block", "chain_id", "block_number"),
        Index("ledger_of_found", "found_id", postgresql_where="found_id IS NOT NULL"),
        Index("ledger_one_deposit", "identity", unique=True, postgresql_where="identity IS NOT NULL"),
        Index("ledger_deposits_to", "account", "time", postgresql_where="heard_as IS NOT NULL"),
        Index("ledger_deposits_from", "counterparty", "time", postgresql_where="heard_as IS NOT NULL"),
        Index("ledger_own_receipts", "tx_hash", postgresql_where="kind = 'receipt' AND identity IS NULL"),
    )

    time: Mapped[datetime] = mapped_column(primary_key=True)
    seq: Mapped[Serial] = mapped_column(primary_key=True)
    chain_id: Mapped[int]
    network: Mapped[str]
    tx_hash: Mapped[str]
    block_number: Mapped[int]
    block_hash: Mapped[str]
    signer: Mapped[str]
    account: Mapped[str]
    kind: Mapped[LineKind] = mapped_column(Word(LineKind))
    token: Mapped[str]
    amount: Mapped[Wei]
    counterparty: Mapped[str | None]
    needs_proof: Mapped[Flag]
    send_id: Mapped[UUID | None]
    found_id: Mapped[UUID | None]
    run_id: Mapped[UUID | None]
    step_key: Mapped[str | None]
    approved_by: Mapped[Document]
    identity: Mapped[str | None]
    heard_by: Mapped[str | None] = mapped_column(Text, ForeignKey("workflows.name", onupdate="CASCADE"))
    heard_as: Mapped[str | None]


class TokenTable(Base):
    __tablename__ = "tokens"

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    address: Mapped[str] = mapped_column(primary_key=True)
    is_read: Mapped[Flag]
    decimals: Mapped[int | None]
    symbol: Mapped[Document]
