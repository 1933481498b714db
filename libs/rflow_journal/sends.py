"""Sends, and each signed transaction that was made for one."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import (
    CheckConstraint,
    ColumnElement,
    ForeignKey,
    Index,
    UniqueConstraint,
    delete,
    func,
    or_,
    select,
    text,
    update,
)
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal import bulk, workflows
from rflow_journal.accounts import Account
from rflow_journal.base import (
    Base,
    Connection,
    Document,
    Flag,
    RunId,
    Serial,
    Stamp,
    Wei,
    among,
    one_of,
    rows,
    sql_list,
)
from rflow_journal.runs import Run, RunStatus
from rflow_journal.workflows import WorkflowState


class SendStatus(StrEnum):
    QUEUED = "queued"  # no nonce yet
    REFUSED = "refused"  # it failed before it took one
    PENDING = "pending"  # in flight
    CONFIRMED = "confirmed"
    REVERTED = "reverted"
    REPLACED = "replaced"  # something else was mined at its nonce


class Cancel(StrEnum):
    """Why a nonce is raced with a no-op."""

    OPERATOR = "an operator cancelled it"
    EXPIRED = "it expired"
    REORG = "its log left the chain"
    INVALID = "the node would never take it"


class Send(Base):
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
        Index("sends_spending", "chain_id", "sender", "nonce_taken_at"),
        Index("sends_cooling", "cooldown_key", "nonce_taken_at", postgresql_where="cooldown_key IS NOT NULL"),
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
    recipient: Mapped[str] = mapped_column(index=True)  # of the tokens, if it moves any; otherwise `to`
    call: Mapped[Document]  # decoded, for people
    amount: Mapped[Wei | None]  # of the tokens
    gas_limit: Mapped[int | None]
    gas: Mapped[Document]  # what the step sets for itself
    expires_after: Mapped[timedelta | None]
    cooldown: Mapped[timedelta | None]
    cooldown_key: Mapped[str | None]
    cancel: Mapped[str | None]
    was_undone: Mapped[Flag]  # a reorg has put it back in flight at some time
    min_block: Mapped[int]  # it is never simulated on older state than this
    status: Mapped[str] = mapped_column(server_default=SendStatus.QUEUED)
    final: Mapped[Flag]  # no reorg can change the status any more
    waiting_for: Mapped[Document]
    retry_at: Mapped[datetime | None]
    nonce: Mapped[int | None]
    nonce_block: Mapped[int | None]  # the head when the nonce was taken
    nonce_taken_at: Mapped[datetime | None]
    tx_hash: Mapped[str | None]
    block_number: Mapped[int | None]
    block_hash: Mapped[str | None]
    output: Mapped[Document]
    error: Mapped[Document]
    created_at: Mapped[Stamp]


class SendAttempt(Base):
    __tablename__ = "send_attempts"

    send_id: Mapped[UUID] = mapped_column(ForeignKey("sends.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    tx_hash: Mapped[str] = mapped_column(index=True)
    raw: Mapped[bytes]
    is_noop: Mapped[Flag]
    gas_limit: Mapped[int]
    max_fee: Mapped[Wei]
    tip: Mapped[Wei | None]
    created_at: Mapped[Stamp]


IS_OPEN = text("NOT sends.final")
_MAY_GO = or_(Run.status == RunStatus.ROLLING_BACK, workflows.lets_go(Run.id))
_DECIDED = (SendStatus.CONFIRMED, SendStatus.REVERTED, SendStatus.REPLACED)


def workflow_of(send: Send) -> str:
    """For a send from `ready_for_nonce` or `pending`."""
    return str(send.workflow_name)  # type: ignore[attr-defined]


def is_void(send: Send) -> bool:
    """Whether it can be treated as not having happened."""
    return send.nonce is None or (send.final and send.status != SendStatus.CONFIRMED)


def is_in_doubt(send: Send) -> bool:
    """Whether it has not taken effect, but still could."""
    return not is_void(send) and send.status != SendStatus.CONFIRMED


def _of_account(chain_id: int, sender: str) -> ColumnElement[bool]:
    return (Send.chain_id == chain_id) & (Send.sender == sender)


async def queue(db: Connection, new_sends: Sequence[dict[str, Any]]) -> None:
    await bulk.insert(db, Send, new_sends)


async def withdraw(db: Connection, run_ids: Collection[UUID]) -> None:
    """Forgets these runs' sends that have no nonce yet."""
    await db.execute(delete(Send).where(among(Send.run_id, run_ids), Send.status == SendStatus.QUEUED))


async def of_lineages(db: Connection, lineage_ids: Collection[UUID]) -> dict[UUID, list[Send]]:
    """Oldest first."""
    found: dict[UUID, list[Send]] = {lineage_id: [] for lineage_id in lineage_ids}
    if lineage_ids:
        for send in await rows(
            db, Send, select(Send).where(among(Send.lineage_id, lineage_ids)).order_by(Send.seq)
        ):
            found[send.lineage_id].append(send)
    return found


async def attempts_of(db: Connection, send_ids: Collection[UUID]) -> dict[UUID, list[SendAttempt]]:
    """Oldest first."""
    found: dict[UUID, list[SendAttempt]] = {send_id: [] for send_id in send_ids}
    if send_ids:
        query = select(SendAttempt).where(among(SendAttempt.send_id, send_ids)).order_by(SendAttempt.number)
        for attempt in await rows(db, SendAttempt, query):
            found[attempt.send_id].append(attempt)
    return found


async def add_attempts(db: Connection, attempts: Sequence[dict[str, Any]]) -> None:
    await bulk.insert(db, SendAttempt, attempts)


async def ready_for_nonce(
    db: Connection, chain_id: int, sender: str, limit: int, only: Collection[UUID] | None = None
) -> Sequence[Send]:
    """Queued sends whose run is parked on them and is not held by a pause, oldest first."""
    query = (
        select(Send, Run.workflow_name)
        .join(Run)
        .join(WorkflowState)
        .where(
            _of_account(chain_id, sender),
            IS_OPEN,
            Send.status == SendStatus.QUEUED,
            or_(Send.retry_at.is_(None), Send.retry_at <= func.clock_timestamp()),
            _MAY_GO,
        )
        .order_by(Send.seq)
        .limit(limit)
    )
    return await rows(db, Send, query if only is None else query.where(among(Send.id, only)))


async def pending(db: Connection, chain_id: int, sender: str, from_nonce: int = 0) -> Sequence[Send]:
    query = (
        select(Send, Run.workflow_name)
        .join(Run)
        .where(_of_account(chain_id, sender), IS_OPEN, Send.status == SendStatus.PENDING)
    )
    return await rows(db, Send, query.where(Send.nonce >= from_nonce).order_by(Send.nonce))


async def unfinal_blocks(db: Connection, chain_id: int, sender: str) -> list[tuple[int, str]]:
    """The number and hash of each block that decided a send and could still be undone, lowest first."""
    query = select(Send.block_number, Send.block_hash).where(
        _of_account(chain_id, sender), IS_OPEN, Send.status.in_(_DECIDED)
    )
    return sorted((number, block_hash) for number, block_hash in await db.execute(query.distinct()))  # type: ignore[misc]


async def decided_in(
    db: Connection, chain_id: int, sender: str, block_hashes: Collection[str]
) -> Sequence[Send]:
    query = select(Send).where(_of_account(chain_id, sender), IS_OPEN, among(Send.block_hash, block_hashes))
    return await rows(db, Send, query)


async def advance(
    db: Connection, expected: Collection[SendStatus], changes: dict[UUID, dict[str, Any]]
) -> None:
    """Changes the same columns of several sends, each only if its status is an expected one."""
    rows = [{"id": send_id, **values} for send_id, values in changes.items()]
    await bulk.update(db, Send, rows, f"NOT old.final AND old.status IN {sql_list(expected)}")


async def open_accounts(db: Connection) -> list[tuple[int, str]]:
    """The chain and address of each signer that has a send which is not final."""
    # One index probe a lane, however long the backlog is.
    query = text("""
        WITH RECURSIVE lane AS (
            (SELECT chain_id, sender FROM rflow.sends WHERE NOT final ORDER BY chain_id, sender LIMIT 1)
            UNION ALL
            SELECT next.* FROM lane, LATERAL (
                SELECT chain_id, sender FROM rflow.sends
                WHERE NOT final AND (chain_id, sender) > (lane.chain_id, lane.sender)
                ORDER BY chain_id, sender LIMIT 1
            ) AS next
        )
        SELECT * FROM lane
    """)
    return [(chain_id, sender) for chain_id, sender in await db.execute(query)]


async def in_flight(db: Connection) -> list[tuple[str, int, int, datetime]]:
    """By signer and chain: how many sends are in flight, and since when the oldest has been."""
    query = select(Send.signer, Send.chain_id, func.count(), func.min(Send.nonce_taken_at))
    query = query.where(IS_OPEN, Send.status == SendStatus.PENDING).group_by(Send.signer, Send.chain_id)
    return [tuple(found) for found in await db.execute(query)]  # type: ignore[misc]


async def chains_with_unfinal_failures(db: Connection) -> list[int]:
    query = select(Send.chain_id).where(IS_OPEN, Send.status.in_([SendStatus.REVERTED, SendStatus.REPLACED]))
    return list(await db.scalars(query.distinct()))


async def lowest_unmined(db: Connection) -> Sequence[Send]:
    """For each lane, the send that holds up those behind it."""
    of_account = (
        (Account.chain_id == Send.chain_id)
        & (Account.address == Send.sender)
        & (Account.lowest_unmined == Send.nonce)
    )
    return await rows(
        db, Send, select(Send).join(Account, of_account).where(Send.status == SendStatus.PENDING)
    )


async def oldest_parked(db: Connection) -> Sequence[Send]:
    """For each lane, the oldest send that was tried and cannot take a nonce yet."""
    query = select(Send).join(Run).join(WorkflowState)
    query = query.where(IS_OPEN, Send.status == SendStatus.QUEUED, Send.waiting_for.is_not(None), _MAY_GO)
    return await rows(
        db,
        Send,
        query.ext(distinct_on(Send.chain_id, Send.sender)).order_by(Send.chain_id, Send.sender, Send.seq),
    )


def _uncancelled(signer: str) -> ColumnElement[bool]:
    return ~Send.final & (Send.status == SendStatus.PENDING) & (Send.signer == signer) & Send.cancel.is_(None)


async def count_uncancelled(db: Connection, signer: str) -> int:
    return await db.scalar(select(func.count()).where(_uncancelled(signer))) or 0


async def cancel_pending(db: Connection, signer: str) -> int:
    return (
        await db.execute(update(Send).where(_uncancelled(signer)).values(cancel=Cancel.OPERATOR))
    ).rowcount


async def next_unused_nonce(db: Connection, chain_id: int, sender: str) -> int:
    return await db.scalar(select(func.max(Send.nonce) + 1).where(_of_account(chain_id, sender))) or 0
