"""Sends, and each signed transaction that was made for one.

A send is a step's payment, or a *carrier*: a transaction or a proposal that holds payments. Most payments are their own
transactions. One that is not has a nonce below zero, which says only that it is past recall. A carrier belongs to no
run's lineage. Its `lineage_id` is its own id, or that of the proposal which it executes.
"""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, TypedDict
from uuid import UUID

from sqlalchemy import (
    delete,
    exists,
    or_,
    select,
    text,
    union_all,
)

from rflow_journal import bulk, workflows
from rflow_journal.base import Connection, among, among_given, rows, select_record
from rflow_journal.documents import (
    BatchSettings,
    DecodedCall,
    ErrorRecord,
    Expectation,
    GasSettings,
    PoolChoice,
    SendOutput,
    SweepSettings,
)
from rflow_journal.statuses import CancelReason, Carriage, RunStatus, SendEffect, SendStatus
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendAttemptTable, SendTable
from rflow_values.records import fast_record


@fast_record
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
    sender: str  # the account whose loop serves it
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
    payer: str | None  # whose call it is, if that is not simply the sender: a Safe, or the key of a signature
    carriage: Carriage | None
    batch: BatchSettings | None
    pool: PoolChoice | None
    is_carrier: bool
    # Of a sweep: the set that derived its sender, and where on its path. A set outlasts its signer's name.
    key_set: str | None
    key_index: int | None
    sweep: SweepSettings | None
    is_top_up: bool  # it is the gas money of a sweep


class SendOptions(TypedDict, total=False):
    """Those fields of a new send that most leave as `new_send` has them."""

    sender: str
    to: str
    recipient: str
    amount: int | None
    gas_limit: int | None
    gas: GasSettings | None
    expires_after: timedelta | None
    cooldown: timedelta | None
    cooldown_key: str | None
    min_block: int
    steps_revision: int | None
    defined_as: str | None
    expect: Expectation | None
    min_gas: int | None
    payer: str | None
    carriage: Carriage | None
    batch: BatchSettings | None
    pool: PoolChoice | None
    is_carrier: bool
    key_set: str | None
    key_index: int | None
    sweep: SweepSettings | None
    is_top_up: bool


_NO_OPTIONS: dict[str, Any] = dict.fromkeys(SendOptions.__annotations__) | {
    "min_block": 0,
    "is_carrier": False,
    "is_top_up": False,
}


@fast_record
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
    output: SendOutput | None  # a signature's is a SignatureOutput
    error: ErrorRecord | None
    created_at: datetime
    decided_at: datetime | None
    effect: SendEffect | None  # as it is stored. Read it through `effect_of`
    effect_said_by: str | None  # the operator, if the chain could not tell
    carrier_id: UUID | None
    posted: str | None  # of a proposal: the hash that its Safe's service was last given
    booked_in: str | None  # the hash of the block for which the ledger has its lines


@fast_record
class SendOfWorkflow(Send):
    workflow_name: str


@fast_record
class NewSendAttempt:
    send_id: UUID
    number: int
    tx_hash: str
    raw: bytes
    is_noop: bool
    gas_limit: int
    max_fee: int
    tip: int | None
    value: int | None  # if it is not simply its send's: a sweep of coin pays a higher fee out of it


@fast_record
class SendAttempt(NewSendAttempt):
    created_at: datetime


SIGNING_QUEUE = "signatures of "
DERIVED = "derived addresses of "  # before a set's name, it stands for all those senders. They share one loop
HELD = "it is held, since "  # how `waiting_for` begins for a payment that may have been made before a restore
IS_OPEN = text("NOT sends.final")
# A proposal is in flight, so no pause holds its execution.
MAY_GO = or_(SendTable.is_carrier, RunTable.status == RunStatus.ROLLING_BACK, workflows.lets_go(RunTable.id))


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


def new_send(
    call: DecodedCall,
    data: bytes,
    *,
    id: UUID,
    run_id: UUID,
    lineage_id: UUID,
    external_id: UUID,
    step_key: str,
    revision: int,
    options: SendOptions,
) -> NewSend:
    """A send of this call. With no options, it is a transaction of its own."""
    ends = {"sender": call["sender"], "to": call["to"], "recipient": call["to"]}
    return NewSend(
        id=id,
        run_id=run_id,
        lineage_id=lineage_id,
        external_id=external_id,
        step_key=step_key,
        revision=revision,
        network=call["network"],
        chain_id=call["chain_id"],
        signer=call["signer"],
        value=call["value"],
        data=data,
        call=call,
        **{**_NO_OPTIONS, **ends, **options},
    )


def signing_queue(address: str) -> str:
    """What a key's signatures have for a sender. They take none of its nonces, and so have a loop of their own."""
    return f"{SIGNING_QUEUE}{address}"


def payer_of(send: NewSend) -> str:
    return send.payer or send.sender


def is_made_anew(send: Send) -> bool:
    """Whether its step sends again, unasked, once it is void: it was raced for a reorg, or lost with its batch."""
    return send.cancel == CancelReason.REORG or bool(send.error and send.error.get("goes_again"))


async def queue(db: Connection, new_sends: Sequence[NewSend]) -> None:
    await bulk.insert(db, SendTable, NewSend, new_sends)


async def forget_queued(db: Connection, send_ids: Collection[UUID]) -> None:
    await db.execute(delete(SendTable).where(among(SendTable.id, send_ids), text("sends.status = 'queued'")))


async def withdraw(db: Connection, run_ids: Collection[UUID]) -> set[tuple[UUID, str]]:
    """Forgets these runs' sends that have no nonce yet, and gives the run and the key of each that was held."""
    statement = delete(SendTable).where(among(SendTable.run_id, run_ids), text("sends.status = 'queued'"))
    gone = await db.execute(statement.returning(SendTable.run_id, SendTable.step_key, SendTable.waiting_for))
    return {(run_id, step_key) for run_id, step_key, why in gone if why and why.startswith(HELD)}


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


_ATTEMPTS = (
    select_record(SendAttempt, SendAttemptTable)
    .where(among_given(SendAttemptTable.send_id, "ids"))
    .order_by(SendAttemptTable.number)
)


async def attempts_of(db: Connection, send_ids: Collection[UUID]) -> dict[UUID, list[SendAttempt]]:
    """The signed transactions of each send, oldest first."""
    found: dict[UUID, list[SendAttempt]] = {send_id: [] for send_id in send_ids}
    if send_ids:
        for attempt in await rows(db, SendAttempt, _ATTEMPTS, {"ids": list(send_ids)}):
            found[attempt.send_id].append(attempt)
    return found


async def has_signed(db: Connection, tx_hash: str) -> bool:
    return bool(await db.scalar(select(exists().where(SendAttemptTable.tx_hash == tx_hash))))


async def add_attempts(db: Connection, attempts: Sequence[NewSendAttempt]) -> None:
    await bulk.insert(db, SendAttemptTable, NewSendAttempt, attempts)


async def carried_by(db: Connection, carrier_ids: Collection[UUID]) -> dict[UUID, list[SendOfWorkflow]]:
    """The payments of each carrier, in the order in which it makes them."""
    found: dict[UUID, list[SendOfWorkflow]] = {carrier_id: [] for carrier_id in carrier_ids}
    if carrier_ids:
        query = select_record(SendOfWorkflow, SendTable, RunTable).where(
            among(SendTable.carrier_id, carrier_ids)
        )
        for send in await rows(db, SendOfWorkflow, query.order_by(SendTable.seq)):
            assert send.carrier_id is not None
            found[send.carrier_id].append(send)
    return found
