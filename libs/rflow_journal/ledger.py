"""Writing the ledger's lines.

A send's line counts only while that send is decided in the line's block. So a reorg takes it back with no write here,
even if a replica of the first release deals with that reorg.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID

from sqlalchemy import delete, func, select, text

from rflow_journal import bulk, tokens
from rflow_journal.base import Connection, among, rows, select_record
from rflow_journal.sends import Send
from rflow_journal.statuses import LineKind
from rflow_journal.tables.ledger import LineTable
from rflow_journal.tables.sends import IS_UNBOOKED, SendTable
from rflow_values.records import fast_record

NATIVE = "native"


@fast_record
class NewLine:
    time: datetime  # the block's
    chain_id: int
    network: str
    tx_hash: str
    block_number: int
    block_hash: str
    signer: str
    account: str
    kind: LineKind
    token: str  # its address, or native
    amount: int
    counterparty: str | None
    needs_proof: bool = False  # no log shows it, so it counts only if its send has taken effect
    send_id: UUID | None = None
    found_id: UUID | None = None  # a transaction that a recovery found, for that part of it which has no run
    run_id: UUID | None = None
    step_key: str | None = None
    approved_by: list[str] | None = None
    # Of a deposit: what makes it count once, and the workflow that heard it first, with its key for it.
    identity: str | None = None
    heard_by: str | None = None
    heard_as: str | None = None


async def add(db: Connection, lines: Sequence[NewLine]) -> None:
    """A deposit that is there already stays as it is."""
    has_deposits = any(line.identity for line in lines)
    on_conflict = "ON CONFLICT (identity) WHERE identity IS NOT NULL DO NOTHING" if has_deposits else ""
    await bulk.insert(db, LineTable, NewLine, lines, on_conflict)
    await tokens.note(db, {(line.chain_id, line.token) for line in lines if line.token != NATIVE})


async def remove(db: Connection, chain_id: int, blocks: Collection[int], ids: Collection[UUID]) -> None:
    """Removes what these sends have in these blocks."""
    if ids:
        await db.execute(
            delete(LineTable).where(
                LineTable.chain_id == chain_id,
                among(LineTable.block_number, blocks),
                among(LineTable.send_id, ids),
            )
        )


async def remove_found(db: Connection, chain_id: int, ids: Collection[UUID]) -> None:
    await db.execute(delete(LineTable).where(LineTable.chain_id == chain_id, among(LineTable.found_id, ids)))


async def rewind_deposits(db: Connection, chain_id: int, block: int) -> None:
    """Forgets the deposits above a fork. Those that the new chain has are heard again."""
    is_above = (LineTable.chain_id == chain_id) & (LineTable.block_number > block)
    await db.execute(delete(LineTable).where(is_above, LineTable.identity.is_not(None)))


async def unbooked(db: Connection, after_seq: int, limit: int) -> list[Send]:
    """Sends that an earlier release decided, oldest first."""
    query = select_record(Send, SendTable).where(text(IS_UNBOOKED), SendTable.seq > after_seq)
    return await rows(db, Send, query.order_by(SendTable.seq).limit(limit))


async def count_unbooked(db: Connection) -> int:
    return await db.scalar(select(func.count()).select_from(SendTable).where(text(IS_UNBOOKED))) or 0


async def claim_unbooked(db: Connection, found: Sequence[Send]) -> set[UUID]:
    """Those of these sends that are as they were read, and that the caller must now book."""
    query = select(SendTable.id, SendTable.block_hash).where(among(SendTable.id, [send.id for send in found]))
    locked = dict((await db.execute(query.where(text(IS_UNBOOKED)).with_for_update(skip_locked=True))).all())
    claimed = [send.id for send in found if locked.get(send.id) == send.block_hash]
    await bulk.update(db, SendTable, [{"id": each} for each in claimed], "true", booked_in="old.block_hash")
    return set(claimed)
