"""The schema behind `rflow_journal.sends`."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import (
    CheckConstraint,
    ForeignKey,
    Index,
    UniqueConstraint,
    Uuid,
)
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import CancelReason, Carriage, SendEffect, SendStatus
from rflow_journal.tables.base import Base, Document, Flag, RunId, Serial, Stamp, Wei, Word, one_of

IS_UNBOOKED = "block_hash IS NOT NULL AND booked_in IS DISTINCT FROM block_hash"


class SendTable(Base):
    __tablename__ = "sends"
    __table_args__ = (
        one_of("sends_status", "status", SendStatus),
        CheckConstraint("(nonce IS NULL) = (status IN ('queued', 'refused'))", name="sends_nonce"),
        CheckConstraint("NOT (final AND status IN ('queued', 'pending'))", name="sends_final"),
        UniqueConstraint("chain_id", "sender", "nonce"),
        # At most one send that is not void for each idempotency key.
        Index(
            "sends_one_live", "external_id", unique=True, postgresql_where="NOT final OR status = 'confirmed'"
        ),
        Index("sends_open", "chain_id", "sender", "status", "seq", postgresql_where="NOT final"),
        Index("sends_newest", "seq"),
        Index("sends_made", "created_at"),
        # With these, what a run or a send loop asks of a lineage costs the same however many items it has paid.
        Index("sends_of_lineage", "lineage_id", "seq"),
        Index("sends_queued", "run_id", postgresql_where="status = 'queued'"),
        Index("sends_undone", "lineage_id", postgresql_where="was_undone"),
        Index("sends_unfinal", "lineage_id", "chain_id", "sender", postgresql_where="NOT final"),
        Index("sends_spending", "chain_id", "sender", "nonce_taken_at"),
        Index("sends_decided", "chain_id", "sender", "decided_at", postgresql_where="decided_at IS NOT NULL"),
        Index("sends_cooling", "cooldown_key", "nonce_taken_at", postgresql_where="cooldown_key IS NOT NULL"),
        # Only a transaction, or a proposal, has a real nonce.
        CheckConstraint("(nonce < 0) = (carriage IS NOT NULL AND NOT is_carrier)", name="sends_carried"),
        Index(
            "sends_to_batch",
            "chain_id",
            "sender",
            "seq",
            postgresql_where="status = 'queued' AND batch IS NOT NULL",
        ),
        Index("sends_of_carrier", "carrier_id", postgresql_where="carrier_id IS NOT NULL"),
        Index("sends_of_payer", "chain_id", "payer", "nonce_taken_at", postgresql_where="payer IS NOT NULL"),
        Index("sends_of_pool", "chain_id", "signer", "nonce_taken_at", postgresql_where="pool IS NOT NULL"),
        Index("sends_swept", "chain_id", "key_set", "nonce_taken_at", postgresql_where="key_set IS NOT NULL"),
        Index(
            "sends_open_sweeps",
            "chain_id",
            "status",
            "sender",
            postgresql_where="NOT final AND key_set IS NOT NULL",
        ),
        Index("sends_open_top_ups", "chain_id", "to", postgresql_where="NOT final AND is_top_up"),
        Index("sends_unbooked", "seq", postgresql_where=IS_UNBOOKED),
        Index(
            "sends_by_block",
            "chain_id",
            "block_number",
            postgresql_where="nonce >= 0 AND block_number IS NOT NULL",
        ),
        Index("sends_executed", "tx_hash", postgresql_where="is_carrier AND carriage = 'proposal'"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    run_id: Mapped[RunId] = mapped_column(index=True)
    lineage_id: Mapped[UUID] = mapped_column(index=True)
    external_id: Mapped[UUID]
    step_key: Mapped[str]
    revision: Mapped[int]
    network: Mapped[str]
    chain_id: Mapped[int]
    signer: Mapped[str]
    sender: Mapped[str]
    to: Mapped[str]
    value: Mapped[Wei]
    data: Mapped[bytes]
    recipient: Mapped[str] = mapped_column(index=True)
    call: Mapped[Document]
    amount: Mapped[Wei | None]
    gas_limit: Mapped[int | None]
    gas: Mapped[Document]
    expires_after: Mapped[timedelta | None]
    cooldown: Mapped[timedelta | None]
    cooldown_key: Mapped[str | None]
    cancel: Mapped[CancelReason | None] = mapped_column(Word(CancelReason))
    was_undone: Mapped[Flag]
    min_block: Mapped[int]
    status: Mapped[SendStatus] = mapped_column(Word(SendStatus), server_default=SendStatus.QUEUED)
    final: Mapped[Flag]
    waiting_for: Mapped[Document]
    retry_at: Mapped[datetime | None]
    nonce: Mapped[int | None]
    nonce_block: Mapped[int | None]
    nonce_taken_at: Mapped[datetime | None]
    tx_hash: Mapped[str | None]
    block_number: Mapped[int | None]
    block_hash: Mapped[str | None]
    output: Mapped[Document]
    error: Mapped[Document]
    created_at: Mapped[Stamp]
    steps_revision: Mapped[int | None]
    defined_as: Mapped[str | None]
    expect: Mapped[Document]
    min_gas: Mapped[int | None]
    decided_at: Mapped[datetime | None]
    effect: Mapped[SendEffect | None] = mapped_column(Word(SendEffect))
    effect_said_by: Mapped[str | None]
    payer: Mapped[str | None]
    carriage: Mapped[Carriage | None] = mapped_column(Word(Carriage))
    batch: Mapped[Document]
    pool: Mapped[Document]
    is_carrier: Mapped[Flag]
    carrier_id: Mapped[UUID | None]
    posted: Mapped[str | None]
    key_set: Mapped[str | None]
    key_index: Mapped[int | None]
    sweep: Mapped[Document]
    is_top_up: Mapped[Flag]
    booked_in: Mapped[str | None]


class SendAttemptTable(Base):
    __tablename__ = "send_attempts"

    send_id: Mapped[UUID] = mapped_column(Uuid, ForeignKey("sends.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    tx_hash: Mapped[str] = mapped_column(index=True)
    raw: Mapped[bytes]
    is_noop: Mapped[Flag]
    gas_limit: Mapped[int]
    max_fee: Mapped[Wei]
    tip: Mapped[Wei | None]
    value: Mapped[Wei | None]
    created_at: Mapped[Stamp]
