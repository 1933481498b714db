"""The schema behind `rflow_journal.found`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, Index, UniqueConstraint, Uuid
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import CallState, Carriage
from rflow_journal.tables.base import Base, Document, Flag, RunId, Serial, Wei, Word


class FoundTransactionTable(Base):
    __tablename__ = "found_transactions"
    __table_args__ = (UniqueConstraint("chain_id", "sender", "nonce"),)

    id: Mapped[UUID] = mapped_column(primary_key=True)
    chain_id: Mapped[int]
    network: Mapped[str]
    signer: Mapped[str]
    sender: Mapped[str]
    nonce: Mapped[int]
    payer: Mapped[str]
    carriage: Mapped[Carriage | None] = mapped_column(Word(Carriage))
    via: Mapped[str | None]
    to: Mapped[str]
    value: Mapped[Wei]
    data: Mapped[bytes]
    gas_limit: Mapped[int]
    max_fee: Mapped[Wei]
    tip: Mapped[Wei | None]
    raw: Mapped[bytes]
    tx_hash: Mapped[str]
    block_number: Mapped[int | None]
    block_hash: Mapped[str | None]
    time: Mapped[datetime | None]
    gas_used: Mapped[int]
    fee: Mapped[Wei]
    logs: Mapped[Document]
    is_booked: Mapped[Flag]
    is_final: Mapped[Flag]


class FoundCallTable(Base):
    __tablename__ = "found_calls"
    __table_args__ = (
        UniqueConstraint("transaction_id", "place"),
        Index("found_calls_open", "digest", postgresql_where="state = 'open'"),
    )

    seq: Mapped[Serial] = mapped_column(primary_key=True)
    transaction_id: Mapped[UUID] = mapped_column(
        Uuid, ForeignKey("found_transactions.id", ondelete="CASCADE")
    )
    place: Mapped[int]
    to: Mapped[str]
    value: Mapped[Wei]
    data: Mapped[bytes]
    digest: Mapped[str]
    shape: Mapped[str]
    state: Mapped[CallState] = mapped_column(Word(CallState))
    adopted_by: Mapped[UUID | None] = mapped_column(index=True)  # a lineage


class ReleaseTable(Base):
    """An operator's word that no call found so far is this step's payment."""

    __tablename__ = "hold_releases"

    lineage_id: Mapped[RunId] = mapped_column(primary_key=True)
    step_key: Mapped[str] = mapped_column(primary_key=True)
    up_to_seq: Mapped[int]
