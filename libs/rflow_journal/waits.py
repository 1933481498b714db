"""Runs that wait for a log, the scan that they share on each chain, and the logs that are spoken for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import bindparam, case, delete, func, select, text, update
from sqlalchemy.dialects.postgresql import distinct_on, insert

from rflow_journal import bulk
from rflow_journal.base import Connection, among, columns_of, row, rows, select_record
from rflow_journal.documents import AwaitedEvent
from rflow_journal.statuses import WaitStatus
from rflow_journal.tables.base import SCHEMA
from rflow_journal.tables.waits import LogClaimTable, WaitScanTable, WaitTable


@dataclass(frozen=True, slots=True)
class NewWait:
    id: UUID
    run_id: UUID
    lineage_id: UUID
    step_key: str
    revision: int
    chain_id: int
    event: AwaitedEvent
    match: dict[str, Any]
    # The same for all waits on one event that match on the same arguments, whatever the values.
    shape: str
    match_digest: str
    condition: str | bool
    shared: bool
    since_time: datetime | None  # until an indexer has turned it into a block
    scanned_block: int | None
    deadline: datetime | None


@dataclass(frozen=True, slots=True)
class Wait(NewWait):
    seq: int
    status: WaitStatus
    joined: bool  # its look-back is over, and the chain's shared scan serves it
    output: Any  # the log as the workflow sees it, or the error of its `where`
    created_at: datetime
    # The block whose time ended it. An open wait that has one is being checked again, since a reorg replaced it.
    timed_out_block: int | None
    timed_out_hash: str | None


@dataclass(frozen=True, slots=True)
class WaitOfWorkflow(Wait):
    workflow_name: str


@dataclass(frozen=True, slots=True)
class WaitResult:
    status: WaitStatus
    output: Any = None


@dataclass(frozen=True, slots=True)
class LogClaim:
    """One log satisfies one lineage for each step of a workflow."""

    log_identity: str  # with its digest, since a reorg may change it
    workflow_name: str
    step_key: str


@dataclass(frozen=True, slots=True)
class WaitScan:
    chain_id: int
    block: int
    block_time: datetime


IS_OPEN = text("waits.status = 'open'")


async def add(db: Connection, new_waits: Sequence[NewWait]) -> None:
    await bulk.insert(db, WaitTable, NewWait, new_waits)


async def of_runs(db: Connection, run_ids: Collection[UUID]) -> dict[UUID, list[Wait]]:
    found: dict[UUID, list[Wait]] = {}
    if run_ids:
        for wait in await rows(
            db,
            Wait,
            select_record(Wait, WaitTable).where(among(WaitTable.run_id, run_ids)).order_by(WaitTable.seq),
        ):
            found.setdefault(wait.run_id, []).append(wait)
    return found


async def withdraw(db: Connection, run_ids: Collection[UUID]) -> None:
    """Ends these runs' open waits, but for those that are being checked again."""
    await db.execute(
        update(WaitTable)
        .where(among(WaitTable.run_id, run_ids), IS_OPEN, WaitTable.timed_out_block.is_(None))
        .values(status=WaitStatus.WITHDRAWN)
    )


_LOOKING_BACK = (
    select_record(Wait, WaitTable)
    .where(WaitTable.chain_id == bindparam("chain_id"), IS_OPEN, ~WaitTable.joined)
    .order_by(WaitTable.seq)
    .limit(bindparam("limit"))
)


async def looking_back(db: Connection, chain_id: int, limit: int) -> Sequence[Wait]:
    return await rows(db, Wait, _LOOKING_BACK, {"chain_id": chain_id, "limit": limit})


async def one_of_each_shape(db: Connection, chain_id: int) -> Sequence[Wait]:
    """One joined wait of each shape. It costs one index probe a shape, however many waits there are."""
    joined = f"SELECT id, shape FROM {SCHEMA}.waits WHERE chain_id = :chain AND status = 'open' AND joined"
    query = text(f"""
        WITH RECURSIVE sample AS (
            ({joined} ORDER BY shape LIMIT 1)
            UNION ALL
            SELECT next.* FROM sample, LATERAL ({joined} AND shape > sample.shape ORDER BY shape LIMIT 1) AS next
        )
        SELECT id FROM sample
    """)
    ids = list(await db.scalars(query, {"chain": chain_id}))
    return await still_open(db, ids) if ids else []


async def joined_matches(db: Connection, chain_id: int, shape: str, limit: int) -> list[dict[str, Any]]:
    """The different values that a shape's joined waits match on, up to the limit."""
    query = select(WaitTable.match).where(
        WaitTable.chain_id == chain_id, IS_OPEN, WaitTable.joined, WaitTable.shape == shape
    )
    return list(
        await db.scalars(
            query.ext(distinct_on(WaitTable.match_digest)).order_by(WaitTable.match_digest).limit(limit)
        )
    )


async def joined_matching(
    db: Connection, chain_id: int, shape: str, digests: Collection[str]
) -> Sequence[Wait]:
    query = select_record(Wait, WaitTable).where(
        WaitTable.chain_id == chain_id, IS_OPEN, WaitTable.joined, WaitTable.shape == shape
    )
    return await rows(db, Wait, query.where(among(WaitTable.match_digest, digests)))


async def past_deadline(db: Connection, chain_id: int, scanned_until: datetime, limit: int) -> Sequence[Wait]:
    query = select_record(Wait, WaitTable).where(
        WaitTable.chain_id == chain_id, IS_OPEN, WaitTable.joined, WaitTable.deadline < scanned_until
    )
    return await rows(db, Wait, query.order_by(WaitTable.deadline).limit(limit))


async def still_open(db: Connection, wait_ids: Collection[UUID]) -> Sequence[Wait]:
    return await rows(db, Wait, select_record(Wait, WaitTable).where(among(WaitTable.id, wait_ids), IS_OPEN))


async def conclude(db: Connection, results: Mapping[UUID, WaitResult]) -> None:
    await _change(
        db, {wait_id: {"status": end.status, "output": end.output} for wait_id, end in results.items()}
    )


async def time_out(db: Connection, wait_ids: Collection[UUID], block: int, block_hash: str | None) -> None:
    """Ends waits by the time of this block. Without a hash it is final, and need not be watched."""
    witness = {"timed_out_block": block if block_hash else None, "timed_out_hash": block_hash}
    await _change(db, {wait_id: {"status": WaitStatus.TIMED_OUT, **witness} for wait_id in wait_ids})


async def timed_out_above(db: Connection, chain_id: int, block: int) -> list[Wait]:
    """The waits that a block above this one timed out."""
    query = select_record(Wait, WaitTable).where(
        WaitTable.chain_id == chain_id, WaitTable.timed_out_block > block
    )
    return await rows(db, Wait, query.where(WaitTable.status == WaitStatus.TIMED_OUT))


async def watched_in_lineage(db: Connection, lineage_id: UUID) -> list[Wait]:
    """The lineage's waits whose time-out a reorg could still take back."""
    query = select_record(Wait, WaitTable).where(WaitTable.lineage_id == lineage_id)
    return await rows(db, Wait, query.where(WaitTable.timed_out_block.is_not(None)))


async def check_again(db: Connection, wait_ids: Collection[UUID], after_block: int) -> None:
    """Opens timed-out waits again, to hear the logs after this block."""
    statement = update(WaitTable).where(
        among(WaitTable.id, wait_ids),
        WaitTable.status == WaitStatus.TIMED_OUT,
        WaitTable.timed_out_block.is_not(None),
    )
    await db.execute(statement.values(status=WaitStatus.OPEN, joined=False, scanned_block=after_block))


async def stop_watching(db: Connection, wait_ids: Collection[UUID]) -> None:
    """Forgets the blocks that timed these waits out. One that was being checked again is timed out once more."""
    status = case((IS_OPEN, WaitStatus.TIMED_OUT), else_=WaitTable.status)
    statement = update(WaitTable).where(among(WaitTable.id, wait_ids), WaitTable.timed_out_block.is_not(None))
    await db.execute(statement.values(status=status, timed_out_block=None, timed_out_hash=None))


async def note_scanned(db: Connection, blocks: Mapping[UUID, int], shared_scan: int) -> None:
    """Records how far each wait has looked back. One that has reached the shared scan joins it."""
    await _change(
        db,
        {
            wait_id: {"scanned_block": block, "since_time": None, "joined": block >= shared_scan}
            for wait_id, block in blocks.items()
        },
    )


async def leave_scan(db: Connection, chain_id: int, block: int) -> None:
    """Has each wait of the shared scan look back again by itself, from where that stands."""
    statement = update(WaitTable).where(WaitTable.chain_id == chain_id, IS_OPEN, WaitTable.joined)
    await db.execute(
        statement.values(joined=False, scanned_block=func.greatest(WaitTable.scanned_block, block))
    )


async def _change(db: Connection, changes: Mapping[UUID, Mapping[str, object]]) -> None:
    if changes:
        statement = update(WaitTable).where(WaitTable.id == bindparam("wait"), IS_OPEN)
        await db.execute(statement, [{"wait": wait_id, **values} for wait_id, values in changes.items()])


async def scan_of(db: Connection, chain_id: int) -> WaitScan | None:
    return await row(
        db, WaitScan, select_record(WaitScan, WaitScanTable).where(WaitScanTable.chain_id == chain_id)
    )


async def move_scan(db: Connection, chain_id: int, block: int, block_time: datetime) -> None:
    values = {"block": block, "block_time": block_time}
    statement = insert(WaitScanTable).values(chain_id=chain_id, **values)
    await db.execute(statement.on_conflict_do_update(index_elements=["chain_id"], set_=values))


async def claims_on(db: Connection, identities: Collection[str]) -> dict[LogClaim, UUID]:
    """The lineage that holds each claim on these logs."""
    query = select(LogClaimTable.lineage_id, *columns_of(LogClaim, LogClaimTable))
    found = await db.execute(query.where(among(LogClaimTable.log_identity, identities)))
    return {LogClaim(*claim): lineage_id for lineage_id, *claim in found}


async def claim_logs(db: Connection, claims: Mapping[LogClaim, UUID]) -> None:
    if claims:
        await db.execute(
            insert(LogClaimTable), [{**asdict(claim), "lineage_id": owner} for claim, owner in claims.items()]
        )


async def rewind(db: Connection, chain_id: int, block: int, block_time: datetime) -> None:
    scan = update(WaitScanTable).where(WaitScanTable.chain_id == chain_id, WaitScanTable.block > block)
    await db.execute(scan.values(block=block, block_time=block_time))
    await db.execute(
        update(WaitTable)
        .where(WaitTable.chain_id == chain_id, IS_OPEN, WaitTable.scanned_block > block)
        .values(scanned_block=block)
    )


async def release_logs(db: Connection, lineage_ids: Collection[UUID]) -> None:
    await db.execute(delete(LogClaimTable).where(among(LogClaimTable.lineage_id, lineage_ids)))
