"""Sends, and each signed transaction that was made for one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    delete,
    exists,
    func,
    or_,
    select,
    text,
    union_all,
    update,
)
from sqlalchemy.dialects.postgresql import distinct_on

from rflow_journal import bulk, moves, workflows
from rflow_journal.base import Connection, among, rows, select_record
from rflow_journal.documents import DecodedCall, ErrorRecord, Expectation, GasSettings, SendOutput
from rflow_journal.statuses import CancelReason, RunStatus, SendEffect, SendStatus
from rflow_journal.tables.accounts import AccountTable
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendAttemptTable, SendTable
from rflow_journal.tables.workflows import WorkflowTable


@dataclass(frozen=True, slots=True)
class NewSend:
    id: UUID
    run_id: UUID
    lineage_id: UUID
    external_id: UUID
    step_key: str
    revision: int
    network: str
    chain_id: int
    signer: str
    sender: str
    to: str
    value: int
    data: bytes
    recipient: str  # of the tokens, if it moves any; otherwise `to`
    call: DecodedCall
    amount: int | None  # of the tokens
    gas_limit: int | None
    gas: GasSettings | None  # what the step sets for itself
    expires_after: timedelta | None
    cooldown: timedelta | None
    cooldown_key: str | None
    min_block: int  # it is never simulated on older state than this
    # Where its step is written. The first release did not record it.
    steps_revision: int | None
    defined_as: str | None
    expect: Expectation | None
    min_gas: int | None  # more than an earlier send of its step ran out at


@dataclass(frozen=True, slots=True)
class Send(NewSend):
    seq: int
    status: SendStatus
    final: bool  # no reorg can change the status any more
    cancel: CancelReason | None
    was_undone: bool  # a reorg has put it back in flight at some time
    waiting_for: str | None
    retry_at: datetime | None
    nonce: int | None
    nonce_block: int | None  # the head when the nonce was taken
    nonce_taken_at: datetime | None
    tx_hash: str | None
    block_number: int | None
    block_hash: str | None
    output: SendOutput | None
    error: ErrorRecord | None
    created_at: datetime
    decided_at: datetime | None
    effect: SendEffect | None  # as it is stored. Read it through `effect_of`
    effect_said_by: str | None  # the operator, if the chain could not tell


@dataclass(frozen=True, slots=True)
class SendOfWorkflow(Send):
    workflow_name: str


@dataclass(frozen=True, slots=True)
class NewSendAttempt:
    send_id: UUID
    number: int
    tx_hash: str
    raw: bytes
    is_noop: bool
    gas_limit: int
    max_fee: int
    tip: int | None


@dataclass(frozen=True, slots=True)
class SendAttempt(NewSendAttempt):
    created_at: datetime


@dataclass(frozen=True, slots=True)
class SendsInFlight:
    signer: str
    chain_id: int
    count: int
    since: datetime  # when the oldest took its nonce


IS_OPEN = text("NOT sends.final")
_MAY_GO = or_(RunTable.status == RunStatus.ROLLING_BACK, workflows.lets_go(RunTable.id))


def effect_of(send: Send) -> SendEffect | None:
    """What the send has done, or None unless it was mined without reverting."""
    if send.status != SendStatus.CONFIRMED:
        return None
    # The first release stored no effect, and its one error here was a suspicion that it could not prove.
    return send.effect or (SendEffect.UNKNOWN if send.error else SendEffect.TOOK_EFFECT)


def took_effect(send: Send) -> bool:
    return effect_of(send) == SendEffect.TOOK_EFFECT


def may_have_paid(send: Send) -> bool:
    """Whether it was mined, and nothing shows that it had no effect."""
    return effect_of(send) in (SendEffect.TOOK_EFFECT, SendEffect.UNKNOWN)


def is_void(send: Send) -> bool:
    """Whether it can be treated as not having happened."""
    return send.nonce is None or (send.final and not may_have_paid(send))


def is_in_doubt(send: Send) -> bool:
    """Whether it has not taken effect, but the chain could still give it one."""
    return not is_void(send) and not may_have_paid(send)


def _of_account(chain_id: int, sender: str) -> ColumnElement[bool]:
    return (SendTable.chain_id == chain_id) & (SendTable.sender == sender)


async def queue(db: Connection, new_sends: Sequence[NewSend]) -> None:
    await bulk.insert(db, SendTable, NewSend, new_sends)


async def withdraw(db: Connection, run_ids: Collection[UUID]) -> None:
    """Forgets these runs' sends that have no nonce yet."""
    await db.execute(
        delete(SendTable).where(among(SendTable.run_id, run_ids), text("sends.status = 'queued'"))
    )


async def of_lineages(db: Connection, lineage_ids: Collection[UUID]) -> dict[UUID, list[Send]]:
    """The sends of each lineage, oldest first."""
    found: dict[UUID, list[Send]] = {lineage_id: [] for lineage_id in lineage_ids}
    if lineage_ids:
        for send in await rows(
            db,
            Send,
            select_record(Send, SendTable)
            .where(among(SendTable.lineage_id, lineage_ids))
            .order_by(SendTable.seq),
        ):
            found[send.lineage_id].append(send)
    return found


async def changed_in_lineage(
    db: Connection, lineage_id: UUID, after_seq: int, unsettled: Collection[UUID]
) -> list[Send]:
    """The lineage's sends that are newer, or named, or were ever undone by a reorg. Oldest first."""
    of_lineage = SendTable.lineage_id == lineage_id
    wanted = (
        of_lineage & (SendTable.seq > after_seq),
        of_lineage & SendTable.was_undone,
        among(SendTable.id, unsettled),
    )
    query = union_all(*(select_record(Send, SendTable).where(each) for each in wanted))
    return sorted({send.id: send for send in await rows(db, Send, query)}.values(), key=lambda send: send.seq)


async def with_workflows(db: Connection, send_ids: Collection[UUID]) -> list[SendOfWorkflow]:
    """These sends, oldest first."""
    query = select_record(SendOfWorkflow, SendTable, RunTable).where(among(SendTable.id, send_ids))
    return await rows(db, SendOfWorkflow, query.order_by(SendTable.seq))


async def attempts_of(db: Connection, send_ids: Collection[UUID]) -> dict[UUID, list[SendAttempt]]:
    """The signed transactions of each send, oldest first."""
    found: dict[UUID, list[SendAttempt]] = {send_id: [] for send_id in send_ids}
    if send_ids:
        query = (
            select_record(SendAttempt, SendAttemptTable)
            .where(among(SendAttemptTable.send_id, send_ids))
            .order_by(SendAttemptTable.number)
        )
        for attempt in await rows(db, SendAttempt, query):
            found[attempt.send_id].append(attempt)
    return found


async def add_attempts(db: Connection, attempts: Sequence[NewSendAttempt]) -> None:
    await bulk.insert(db, SendAttemptTable, NewSendAttempt, attempts)


async def ready_for_nonce(
    db: Connection, chain_id: int, sender: str, limit: int, only: Collection[UUID] | None = None
) -> Sequence[SendOfWorkflow]:
    """Queued sends whose run is parked on them and is not held by a pause, oldest first."""
    query = (
        select_record(SendOfWorkflow, SendTable, RunTable)
        .join(WorkflowTable)
        .where(
            _of_account(chain_id, sender),
            IS_OPEN,
            SendTable.status == SendStatus.QUEUED,
            or_(SendTable.retry_at.is_(None), SendTable.retry_at <= func.clock_timestamp()),
            _MAY_GO,
        )
        .order_by(SendTable.seq)
        .limit(limit)
    )
    return await rows(db, SendOfWorkflow, query if only is None else query.where(among(SendTable.id, only)))


async def notice_first_nonces(db: Connection, signer: str) -> None:
    """Makes a change start again if the signer's first nonce was taken after its snapshot.

    Any later nonce does so by rewriting the account's row, which does not exist before the first.
    """
    has_account = exists().where(
        AccountTable.chain_id == SendTable.chain_id, AccountTable.address == SendTable.sender
    )
    queued = select(SendTable.id).where(
        SendTable.signer == signer, IS_OPEN, SendTable.status == SendStatus.QUEUED, ~has_account
    )
    await db.execute(queued.with_for_update(read=True, skip_locked=True))


async def pending(
    db: Connection, chain_id: int, sender: str, from_nonce: int = 0
) -> Sequence[SendOfWorkflow]:
    """The account's sends that are in flight, by nonce."""
    query = select_record(SendOfWorkflow, SendTable, RunTable).where(
        _of_account(chain_id, sender), IS_OPEN, SendTable.status == SendStatus.PENDING
    )
    return await rows(
        db, SendOfWorkflow, query.where(SendTable.nonce >= from_nonce).order_by(SendTable.nonce)
    )


async def unfinal_blocks(db: Connection, chain_id: int, sender: str) -> list[tuple[int, str]]:
    """The number and hash of each block that decided a send and could still be undone, lowest first."""
    query = select(SendTable.block_number, SendTable.block_hash).where(
        _of_account(chain_id, sender), IS_OPEN, SendTable.status.in_(sorted(moves.DECIDE.targets))
    )
    return sorted((number, block_hash) for number, block_hash in await db.execute(query.distinct()))  # type: ignore[misc]


async def has_unfinal_failure(db: Connection, chain_id: int, sender: str) -> bool:
    """Whether one of the account's sends was mined without paying, and so has a run waiting for it to be final."""
    has_not_paid = SendTable.status.in_([SendStatus.REVERTED, SendStatus.REPLACED]) | (
        SendTable.effect != SendEffect.TOOK_EFFECT
    )
    return bool(await db.scalar(select(exists().where(_of_account(chain_id, sender), IS_OPEN, has_not_paid))))


async def decided_in(
    db: Connection, chain_id: int, sender: str, block_hashes: Collection[str]
) -> Sequence[Send]:
    """The account's sends that these blocks decided, and that are not final yet."""
    query = select_record(Send, SendTable).where(
        _of_account(chain_id, sender), IS_OPEN, among(SendTable.block_hash, block_hashes)
    )
    return await rows(db, Send, query)


async def open_accounts(db: Connection) -> list[tuple[int, str]]:
    """The chain and address of each signer that has a send which is not final."""
    # One index probe an account, however long the backlog is.
    query = text("""
        WITH RECURSIVE account AS (
            (SELECT chain_id, sender FROM rflow.sends WHERE NOT final ORDER BY chain_id, sender LIMIT 1)
            UNION ALL
            SELECT next.* FROM account, LATERAL (
                SELECT chain_id, sender FROM rflow.sends
                WHERE NOT final AND (chain_id, sender) > (account.chain_id, account.sender)
                ORDER BY chain_id, sender LIMIT 1
            ) AS next
        )
        SELECT * FROM account
    """)
    return [(chain_id, sender) for chain_id, sender in await db.execute(query)]


async def in_flight(db: Connection) -> list[SendsInFlight]:
    """How many sends each signer has in flight on each chain."""
    group = (SendTable.signer, SendTable.chain_id)
    query = select(*group, func.count().label("count"), func.min(SendTable.nonce_taken_at).label("since"))
    query = query.where(IS_OPEN, SendTable.status == SendStatus.PENDING)
    return await rows(db, SendsInFlight, query.group_by(*group))


async def chains_with_unfinal_failures(db: Connection) -> list[int]:
    query = select(SendTable.chain_id).where(
        IS_OPEN,
        SendTable.status.in_([SendStatus.REVERTED, SendStatus.REPLACED])
        | (SendTable.effect == SendEffect.NO_EFFECT),
    )
    return list(await db.scalars(query.distinct()))


async def lowest_unmined(db: Connection) -> Sequence[Send]:
    """For each account, the send that holds up those behind it."""
    of_account = (
        (AccountTable.chain_id == SendTable.chain_id)
        & (AccountTable.address == SendTable.sender)
        & (AccountTable.lowest_unmined == SendTable.nonce)
    )
    return await rows(
        db,
        Send,
        select_record(Send, SendTable)
        .join(AccountTable, of_account)
        .where(SendTable.status == SendStatus.PENDING),
    )


async def oldest_parked(db: Connection) -> Sequence[Send]:
    """For each account, the oldest send that was tried and cannot take a nonce yet."""
    query = select_record(Send, SendTable).join(RunTable).join(WorkflowTable)
    query = query.where(
        IS_OPEN, SendTable.status == SendStatus.QUEUED, SendTable.waiting_for.is_not(None), _MAY_GO
    )
    return await rows(
        db,
        Send,
        query.ext(distinct_on(SendTable.chain_id, SendTable.sender)).order_by(
            SendTable.chain_id, SendTable.sender, SendTable.seq
        ),
    )


def _uncancelled(signer: str, address: str | None) -> ColumnElement[bool]:
    is_its = (SendTable.signer == signer) | (SendTable.sender == address)
    return ~SendTable.final & (SendTable.status == SendStatus.PENDING) & is_its & SendTable.cancel.is_(None)


async def count_uncancelled(db: Connection, signer: str, address: str | None) -> int:
    """How many sends of this signer, or of its address under any name, are in flight and not being raced."""
    return await db.scalar(select(func.count()).where(_uncancelled(signer, address))) or 0


async def cancel_pending(db: Connection, signer: str, address: str | None) -> int:
    return (
        await db.execute(
            update(SendTable).where(_uncancelled(signer, address)).values(cancel=CancelReason.OPERATOR)
        )
    ).rowcount


async def next_unused_nonce(db: Connection, chain_id: int, sender: str) -> int:
    return await db.scalar(select(func.max(SendTable.nonce) + 1).where(_of_account(chain_id, sender))) or 0
