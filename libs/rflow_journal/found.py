"""Transactions and proposals that a recovery found at nonces which the journal did not know, and the calls in them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import delete, func, select, text, update

from rflow_journal import bulk
from rflow_journal.base import Connection, among, rows, select_record
from rflow_journal.leases import LeaseLost
from rflow_journal.statuses import CallState, Carriage
from rflow_journal.tables.found import FoundCallTable, FoundTransactionTable, ReleaseTable
from rflow_journal.tables.runs import RunTable

_IS_OPEN = text("found_calls.state = 'open'")


@dataclass(frozen=True, slots=True)
class FoundTransaction:
    id: UUID  # also that of its carrier, once a payment in it is adopted
    chain_id: int
    network: str
    signer: str
    sender: str  # whose nonce it has: a key, or for a proposal the Safe
    nonce: int
    payer: str  # who makes its calls
    carriage: Carriage | None
    via: str | None  # if it is a batch
    to: str
    value: int
    data: bytes
    gas_limit: int
    max_fee: int
    tip: int | None
    raw: bytes  # empty unless the node gave it
    tx_hash: str  # of a proposal that waits in its Safe's queue, the hash that owners sign. It has no block
    block_number: int | None
    block_hash: str | None
    time: datetime | None
    gas_used: int
    fee: int
    logs: list[dict[str, Any]]
    is_booked: bool
    is_final: bool  # a scan has seen it in a final block


@dataclass(frozen=True, slots=True)
class NewCall:
    transaction_id: UUID
    place: int
    to: str
    value: int
    data: bytes
    digest: str  # the same for equal calls
    shape: str  # the same for calls that differ only in their arguments
    state: CallState


@dataclass(frozen=True, slots=True)
class FoundCall(NewCall):
    seq: int
    chain_id: int
    payer: str
    sender: str
    nonce: int
    tx_hash: str
    block_number: int | None
    time: datetime | None


@dataclass(frozen=True, slots=True)
class Release:
    lineage_id: UUID
    step_key: str
    up_to_seq: int


_TRANSACTIONS = select_record(FoundTransaction, FoundTransactionTable)
_CALLS = select_record(FoundCall, FoundCallTable, FoundTransactionTable).order_by(
    FoundTransactionTable.block_number, FoundTransactionTable.nonce, FoundCallTable.place
)


async def store(db: Connection, found: Sequence[FoundTransaction], calls: Sequence[NewCall]) -> None:
    """A transaction that is there keeps its calls as they are, and takes its new place in the chain."""
    columns = ("tx_hash", "block_number", "block_hash", "time", "gas_used", "fee", "logs", "is_final")
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns)
    is_booked = "found_transactions.is_booked AND found_transactions.block_hash = excluded.block_hash"
    on_conflict = f"ON CONFLICT (id) DO UPDATE SET {changes}, is_booked = coalesce({is_booked}, false)"
    await bulk.insert(db, FoundTransactionTable, FoundTransaction, found, on_conflict)
    await bulk.insert(db, FoundCallTable, NewCall, calls, "ON CONFLICT DO NOTHING")


async def remove(db: Connection, ids: Collection[UUID]) -> None:
    await db.execute(delete(FoundTransactionTable).where(among(FoundTransactionTable.id, ids)))


async def get_many(db: Connection, ids: Collection[UUID]) -> dict[UUID, FoundTransaction]:
    query = _TRANSACTIONS.where(among(FoundTransactionTable.id, ids))
    return {each.id: each for each in await rows(db, FoundTransaction, query)}


async def unsettled(db: Connection, chain_id: int, sender: str) -> list[FoundTransaction]:
    """Those of the account that a reorg may have moved or removed."""
    query = _TRANSACTIONS.where(
        FoundTransactionTable.chain_id == chain_id, FoundTransactionTable.sender == sender
    )
    return await rows(db, FoundTransaction, query.where(~FoundTransactionTable.is_final))


async def note_final(db: Connection, ids: Collection[UUID]) -> None:
    await db.execute(
        update(FoundTransactionTable).where(among(FoundTransactionTable.id, ids)).values(is_final=True)
    )


async def in_blocks(db: Connection, chain_id: int, first: int, last: int) -> list[FoundTransaction]:
    is_there = FoundTransactionTable.block_number.between(first, last)
    return await rows(
        db, FoundTransaction, _TRANSACTIONS.where(FoundTransactionTable.chain_id == chain_id, is_there)
    )


async def unbooked(db: Connection, senders: Collection[str]) -> list[UUID]:
    query = select(FoundTransactionTable.id).where(among(FoundTransactionTable.sender, senders))
    return list(
        await db.scalars(
            query.where(~FoundTransactionTable.is_booked, FoundTransactionTable.time.is_not(None))
        )
    )


async def note_booked(db: Connection, ids: Collection[UUID]) -> None:
    await db.execute(
        update(FoundTransactionTable).where(among(FoundTransactionTable.id, ids)).values(is_booked=True)
    )


_HAS_OPEN_CALLS = select(select(FoundCallTable.seq).where(_IS_OPEN).exists())


async def has_open_calls(db: Connection) -> bool:
    return bool(await db.scalar(_HAS_OPEN_CALLS))


async def count_open(db: Connection) -> dict[str, int]:
    """By signer."""
    query = select(FoundTransactionTable.signer, func.count()).join(FoundCallTable).where(_IS_OPEN)
    return dict((await db.execute(query.group_by(FoundTransactionTable.signer))).all())


async def open_calls(db: Connection) -> list[FoundCall]:
    """The calls that no run has, oldest first."""
    return await rows(db, FoundCall, _CALLS.where(_IS_OPEN))


async def open_calls_like(
    db: Connection, digests: Collection[str], shapes: Collection[str]
) -> list[FoundCall]:
    """Those that are equal or alike, and on each chain the one that was found last."""
    newest = (
        select(func.max(FoundCallTable.seq))
        .join(FoundTransactionTable)
        .where(_IS_OPEN)
        .group_by(FoundTransactionTable.chain_id)
    )
    is_alike = among(FoundCallTable.digest, digests) | among(FoundCallTable.shape, shapes)
    return await rows(
        db, FoundCall, _CALLS.where(_IS_OPEN, is_alike | among(FoundCallTable.seq, await db.scalars(newest)))
    )


async def last_blocks(db: Connection) -> dict[int, int | None]:
    """By chain, the highest block with a found call, whatever has become of that."""
    query = select(FoundTransactionTable.chain_id, func.max(FoundTransactionTable.block_number)).join(
        FoundCallTable
    )
    return dict((await db.execute(query.group_by(FoundTransactionTable.chain_id))).all())


async def first_open_at(db: Connection) -> datetime | None:
    return await db.scalar(select(func.min(FoundTransactionTable.time)).join(FoundCallTable).where(_IS_OPEN))


async def first_adopted(db: Connection, lineage_ids: Collection[UUID]) -> dict[UUID | None, datetime | None]:
    """For each of these lineages that has adopted a call, when the earliest was made."""
    query = select(FoundCallTable.adopted_by, func.min(FoundTransactionTable.time)).join(
        FoundTransactionTable
    )
    query = query.where(among(FoundCallTable.adopted_by, lineage_ids)).group_by(FoundCallTable.adopted_by)
    return dict((await db.execute(query)).all())


async def unfinished_adopter(db: Connection) -> UUID | None:
    """A run that has adopted a call, and may come for more."""
    query = select(RunTable.id).where(
        RunTable.id.in_(select(FoundCallTable.adopted_by)), RunTable.settled_at.is_(None)
    )
    return await db.scalar(query.limit(1))


async def calls_of(db: Connection, ids: Collection[UUID]) -> dict[UUID, list[FoundCall]]:
    calls: dict[UUID, list[FoundCall]] = {each: [] for each in ids}
    for call in await rows(db, FoundCall, _CALLS.where(among(FoundCallTable.transaction_id, ids))):
        calls[call.transaction_id].append(call)
    return calls


async def forget(db: Connection, calls: Collection[FoundCall]) -> None:
    statement = update(FoundCallTable).where(
        among(FoundCallTable.seq, [call.seq for call in calls]), _IS_OPEN
    )
    await db.execute(statement.values(state=CallState.FORGOTTEN))


async def note_adopted(db: Connection, lineages: Mapping[int, UUID]) -> None:
    """Gives the calls, by `seq`, to these lineages. Raises LeaseLost if another has been quicker with any."""
    statement = text("""
        UPDATE rflow.found_calls SET state = 'adopted', adopted_by = given.lineage
        FROM unnest(CAST(:seqs AS bigint[]), CAST(:lineages AS uuid[])) AS given(seq, lineage)
        WHERE found_calls.seq = given.seq AND state = 'open'
    """)
    if (
        await db.execute(statement, {"seqs": list(lineages), "lineages": list(lineages.values())})
    ).rowcount < len(lineages):
        raise LeaseLost


async def release(db: Connection, steps: Collection[tuple[UUID, str]]) -> None:
    """Lets each of these steps of a lineage send, whatever has been found so far."""
    newest = await db.scalar(select(func.max(FoundCallTable.seq))) or 0
    on_conflict = "ON CONFLICT (lineage_id, step_key) DO UPDATE SET up_to_seq = excluded.up_to_seq"
    await bulk.insert(db, ReleaseTable, Release, [Release(*step, newest) for step in steps], on_conflict)


async def releases(db: Connection, lineage_ids: Collection[UUID]) -> dict[tuple[UUID, str], int]:
    query = select_record(Release, ReleaseTable).where(among(ReleaseTable.lineage_id, lineage_ids))
    return {(each.lineage_id, each.step_key): each.up_to_seq for each in await rows(db, Release, query)}
