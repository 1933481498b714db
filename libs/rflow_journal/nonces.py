"""What the journal has at each nonce of an account, for those who compare that with the chain."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import exists, func, select, text

from rflow_journal.base import Connection, among, rows, select_record
from rflow_journal.sends import IS_OPEN, SendOfWorkflow
from rflow_journal.statuses import Carriage, SendStatus
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendAttemptTable, SendTable

_IS_SIGNED = exists().where(SendAttemptTable.tx_hash == SendTable.tx_hash)
_HAS_REAL_NONCE = text("sends.nonce >= 0")
# One that a stranger replaced counts as unknown, since the journal does not have what the stranger did.
_KNOWN = """
    SELECT nonce FROM rflow.sends WHERE chain_id = :chain_id AND sender = :sender AND nonce >= 0 AND (
        status <> 'replaced' OR EXISTS (SELECT FROM rflow.send_attempts WHERE send_attempts.tx_hash = sends.tx_hash)
    )
    UNION SELECT nonce FROM rflow.found_transactions WHERE chain_id = :chain_id AND sender = :sender
"""
_RUNS_OF_KNOWN = f"""
    SELECT min(nonce), max(nonce) + 1
    FROM (SELECT nonce, nonce - row_number() OVER (ORDER BY nonce) AS run FROM ({_KNOWN}) AS known) AS numbered
    GROUP BY run ORDER BY 1
"""


@dataclass(frozen=True, slots=True)
class DecidedNonce:
    sender: str
    nonce: int
    payer: str | None
    carriage: Carriage | None
    status: SendStatus
    value: int
    tx_hash: str
    block_number: int
    block_hash: str
    final: bool
    is_signed: bool  # rflow has signed that very transaction


async def decided_in(db: Connection, chain_id: int, first: int, last: int) -> list[DecidedNonce]:
    """The transactions and proposals that these blocks decided."""
    columns = [SendTable.__table__.columns[name] for name in [*DecidedNonce.__annotations__][:-1]]
    query = select(*columns, _IS_SIGNED.label("is_signed")).where(
        SendTable.chain_id == chain_id, _HAS_REAL_NONCE
    )
    return await rows(db, DecidedNonce, query.where(SendTable.block_number.between(first, last)))


async def lowest_pending(db: Connection, chain_id: int) -> dict[tuple[str, bool], int]:
    """By account, and whether that is a Safe, the lowest nonce that is in flight."""
    is_safe = func.coalesce(SendTable.carriage == Carriage.PROPOSAL, False).label("is_safe")
    query = select(SendTable.sender, is_safe, func.min(SendTable.nonce)).where(
        SendTable.chain_id == chain_id, IS_OPEN, SendTable.status == SendStatus.PENDING, _HAS_REAL_NONCE
    )
    found = await db.execute(query.group_by(SendTable.sender, is_safe))
    return {(sender, of_safe): nonce or 0 for sender, of_safe, nonce in found}


async def known(db: Connection, chain_id: int, sender: str) -> list[range]:
    """The nonces of a key that the journal has a send or a found transaction for, in order."""
    found = await db.execute(text(_RUNS_OF_KNOWN), {"chain_id": chain_id, "sender": sender})
    return [range(first, end) for first, end in found]


async def lowest(db: Connection, chain_id: int, sender: str) -> int | None:
    is_its = (SendTable.chain_id == chain_id, SendTable.sender == sender, _HAS_REAL_NONCE)
    return await db.scalar(select(func.min(SendTable.nonce)).where(*is_its))


async def last_final_block(db: Connection, chain_id: int, sender: str, below: int) -> int | None:
    """The block of the highest nonce under this one that is final. No later nonce is in an earlier block."""
    query = select(SendTable.block_number).where(SendTable.chain_id == chain_id, SendTable.sender == sender)
    query = query.where(_HAS_REAL_NONCE, SendTable.nonce < below, SendTable.final)
    return await db.scalar(query.order_by(SendTable.nonce.desc()).limit(1))


async def taken(
    db: Connection, chain_id: int, sender: str, nonces: Collection[int]
) -> dict[int, SendOfWorkflow]:
    query = select_record(SendOfWorkflow, SendTable, RunTable).where(
        SendTable.chain_id == chain_id, SendTable.sender == sender, among(SendTable.nonce, nonces)
    )
    return {send.nonce or 0: send for send in await rows(db, SendOfWorkflow, query)}


async def waiting_for_one(db: Connection, addresses: Collection[str]) -> list[SendOfWorkflow]:
    """The queued payments that any of these accounts would make, in the order of their runs."""
    query = select_record(SendOfWorkflow, SendTable, RunTable).where(
        text("sends.status = 'queued'"), ~SendTable.is_carrier, ~SendTable.is_top_up
    )
    query = query.where(among(SendTable.sender, addresses))
    return await rows(db, SendOfWorkflow, query.order_by(RunTable.triggered_at, RunTable.seq, SendTable.seq))


async def sweepers(db: Connection, key_set: str, since: datetime | None) -> list[tuple[int, str]]:
    """The chain and address of each of the set's accounts that has an open sweep, or has had one since that time."""
    is_recent = ~SendTable.final | (SendTable.created_at >= since) if since else ~SendTable.final
    query = select(SendTable.chain_id, SendTable.sender).where(SendTable.key_set == key_set, is_recent)
    return [(chain_id, sender) for chain_id, sender in await db.execute(query.distinct())]
