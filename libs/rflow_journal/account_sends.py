"""One account's sends, as its send loop reads them."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    bindparam,
    exists,
    func,
    or_,
    select,
    text,
)

from rflow_journal import moves
from rflow_journal.base import AnySelect, Connection, among, among_given, rows, select_record
from rflow_journal.sends import DERIVED, IS_OPEN, MAY_GO, Send, SendOfWorkflow
from rflow_journal.statuses import SendEffect, SendStatus
from rflow_journal.tables.accounts import AccountTable
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendTable
from rflow_journal.tables.workflows import WorkflowTable

_READY = (
    select_record(SendOfWorkflow, SendTable, RunTable)
    .join(WorkflowTable)
    .where(text("sends.status = 'queued'"), MAY_GO)
)


# A send loop asks the same at each turn, and building a statement costs more than running it.
_ACCOUNTS_KEPT = 100
_FEW = 5  # most turns find fewer queued sends, and one query then does for singles and batches


def _of_account(chain_id: int, sender: str) -> ColumnElement[bool]:
    key_set = sender.removeprefix(DERIVED)
    is_its = SendTable.sender == sender if key_set == sender else SendTable.key_set == key_set
    return (SendTable.chain_id == chain_id) & is_its


def _oldest_ready(chain_id: int, sender: str) -> AnySelect:
    return (
        _READY.where(
            _of_account(chain_id, sender),
            or_(SendTable.retry_at.is_(None), SendTable.retry_at <= func.clock_timestamp()),
            SendTable.payer.is_(None) | ~among_given(SendTable.payer, "frozen"),
        )
        .order_by(SendTable.seq)
        .limit(bindparam("limit"))
    )


@lru_cache(_ACCOUNTS_KEPT)
def _all_singles_and_batched(chain_id: int, sender: str) -> tuple[AnySelect, AnySelect, AnySelect]:
    query = _oldest_ready(chain_id, sender)
    every = query.where(IS_OPEN)
    return every, every.where(SendTable.batch.is_(None)), query.where(SendTable.batch.is_not(None))


async def ready_for_nonce(
    db: Connection, chain_id: int, sender: str, frozen_payers: Collection[str], limit: int, batched_limit: int
) -> list[SendOfWorkflow]:
    """The account's oldest queued sends that may be tried now. Those for batches have their own limit."""
    every, singles, batched = _all_singles_and_batched(chain_id, sender)
    frozen = list(frozen_payers)
    found = await rows(db, SendOfWorkflow, every, {"frozen": frozen, "limit": min(_FEW, limit)})
    if len(found) < min(_FEW, limit):
        return found
    found = await rows(db, SendOfWorkflow, singles, {"frozen": frozen, "limit": limit})
    found += await rows(db, SendOfWorkflow, batched, {"frozen": frozen, "limit": batched_limit})
    return sorted(found, key=lambda send: send.seq)


async def ready_to_leave(
    db: Connection, chain_id: int, sender: str, frozen: Collection[str], revision: int, limit: int
) -> Sequence[SendOfWorkflow]:
    """Of a frozen account's queued sends, those of another revision, and those that another member may take.

    The rest can only wait. After a restore they are thousands, and to read them at each turn would starve the runs.
    """
    may_move = text("""(
        NOT CAST(sends.pool ->> 'is_settled' AS boolean)
        AND NOT ARRAY(SELECT json_object_keys(sends.pool -> 'members')) <@ CAST(:frozen AS text[])
    )""")
    query = _oldest_ready(chain_id, sender).where(IS_OPEN, or_(SendTable.revision != revision, may_move))
    return await rows(db, SendOfWorkflow, query, {"frozen": list(frozen), "limit": limit})


_STILL_READY = _READY.with_only_columns(SendTable.id).where(among_given(SendTable.id, "ids"))


async def still_ready(db: Connection, send_ids: Collection[UUID]) -> set[UUID]:
    """Those of these sends that are queued, and whose runs no pause holds."""
    return set(await db.scalars(_STILL_READY, {"ids": list(send_ids)}))


async def notice_first_nonces(db: Connection, signers: Collection[str]) -> None:
    """Makes a change start again if the signer's first nonce was taken after its snapshot.

    Any later nonce does so by rewriting the account's row, which does not exist before the first. The rows of
    derived addresses are too many to lock.
    """
    has_account = exists().where(
        AccountTable.chain_id == SendTable.chain_id, AccountTable.address == SendTable.sender
    )
    queued = select(SendTable.id).where(
        among(SendTable.signer, signers),
        IS_OPEN,
        SendTable.status == SendStatus.QUEUED,
        ~has_account | SendTable.key_set.is_not(None),
    )
    await db.execute(queued.with_for_update(read=True, skip_locked=True))


@lru_cache(_ACCOUNTS_KEPT)
def _in_flight(chain_id: int, sender: str) -> AnySelect:
    query = select_record(SendOfWorkflow, SendTable, RunTable).where(
        _of_account(chain_id, sender), IS_OPEN, SendTable.status == SendStatus.PENDING
    )
    return query.where(SendTable.nonce >= bindparam("from_nonce")).order_by(SendTable.nonce)


async def pending(
    db: Connection, chain_id: int, sender: str, from_nonce: int = 0
) -> Sequence[SendOfWorkflow]:
    """The account's transactions or proposals that are in flight, by nonce."""
    return await rows(db, SendOfWorkflow, _in_flight(chain_id, sender), {"from_nonce": from_nonce})


async def begun_signatures(db: Connection, chain_id: int, queue: str) -> Sequence[SendOfWorkflow]:
    """The signatures of a `signing_queue` that have passed their checks, and are not stored yet."""
    return await pending(db, chain_id, queue, from_nonce=-(2**63))


@lru_cache(_ACCOUNTS_KEPT)
def _unfinal_blocks(chain_id: int, sender: str) -> AnySelect:
    query = select(SendTable.block_number, SendTable.block_hash).where(
        _of_account(chain_id, sender), IS_OPEN, SendTable.status.in_(sorted(moves.DECIDE.targets))
    )
    return query.distinct()


async def unfinal_blocks(db: Connection, chain_id: int, sender: str) -> list[tuple[int, str]]:
    """The number and hash of each block that decided a send and could still be undone, lowest first."""
    found = await db.execute(_unfinal_blocks(chain_id, sender))
    return sorted((number, block_hash) for number, block_hash in found)


@lru_cache(_ACCOUNTS_KEPT)
def _unfinal_failure(chain_id: int, sender: str) -> AnySelect:
    has_not_paid = SendTable.status.in_([SendStatus.REVERTED, SendStatus.REPLACED]) | (
        SendTable.effect != SendEffect.TOOK_EFFECT
    )
    return select(exists().where(_of_account(chain_id, sender), IS_OPEN, has_not_paid))


async def has_unfinal_failure(db: Connection, chain_id: int, sender: str) -> bool:
    """Whether one of the account's sends was mined without paying, and so has a run waiting for it to be final."""
    return bool(await db.scalar(_unfinal_failure(chain_id, sender)))


async def decided_in(
    db: Connection, chain_id: int, sender: str, block_hashes: Collection[str]
) -> Sequence[Send]:
    """The account's sends that these blocks decided, and that are not final yet."""
    query = select_record(Send, SendTable).where(
        _of_account(chain_id, sender), IS_OPEN, among(SendTable.block_hash, block_hashes)
    )
    return await rows(db, Send, query)


async def loads(db: Connection, chain_id: int, senders: Collection[str]) -> dict[str, int]:
    """How many payments each of these accounts has in flight or queued."""
    query = select(SendTable.sender, func.count()).where(
        SendTable.chain_id == chain_id,
        among(SendTable.sender, senders),
        IS_OPEN,
        SendTable.status.in_([SendStatus.QUEUED, SendStatus.PENDING]),
        ~SendTable.is_carrier,
    )
    return dict.fromkeys(senders, 0) | dict((await db.execute(query.group_by(SendTable.sender))).all())


async def next_unused_nonce(db: Connection, chain_id: int, sender: str) -> int:
    highest = select(func.max(SendTable.nonce) + 1).where(_of_account(chain_id, sender), SendTable.nonce >= 0)
    return await db.scalar(highest) or 0
