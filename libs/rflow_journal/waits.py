"""Runs that wait for a log, the scan that they share on each chain, and the logs that are spoken for."""

from collections.abc import Collection, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import Index, bindparam, delete, select, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal import bulk
from rflow_journal.base import (
    SCHEMA,
    Base,
    Connection,
    Document,
    Flag,
    RunId,
    Serial,
    Stamp,
    WorkflowName,
    among,
    one_of,
    row,
    rows,
)


class WaitStatus(StrEnum):
    OPEN = "open"
    MATCHED = "matched"
    TIMED_OUT = "timed_out"
    FAILED = "failed"  # its `where` raised
    WITHDRAWN = "withdrawn"


class Wait(Base):
    __tablename__ = "waits"
    __table_args__ = (
        one_of("waits_status", "status", WaitStatus),
        Index(
            "waits_by_match",
            "chain_id",
            "shape",
            "match_digest",
            postgresql_where="status = 'open' AND joined",
        ),
        Index("waits_looking_back", "chain_id", "seq", postgresql_where="status = 'open' AND NOT joined"),
        Index("waits_by_deadline", "chain_id", "deadline", postgresql_where="status = 'open' AND joined"),
        Index("waits_newest", "seq", postgresql_where="status = 'open'"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    run_id: Mapped[RunId] = mapped_column(index=True)
    lineage_id: Mapped[UUID]
    step_key: Mapped[str]
    revision: Mapped[int]
    chain_id: Mapped[int]
    event: Mapped[Document]  # the contract, name and network, as the revision declares them
    match: Mapped[Document]
    # The same for all waits on one event that match on the same arguments, whatever the values.
    shape: Mapped[str]
    match_digest: Mapped[str]
    condition: Mapped[Document]
    shared: Mapped[bool]
    since_time: Mapped[datetime | None]  # until an indexer has turned it into a block
    scanned_block: Mapped[int | None]
    joined: Mapped[Flag]  # its look-back is over, and the chain's shared scan serves it
    deadline: Mapped[datetime | None]
    status: Mapped[str] = mapped_column(server_default=WaitStatus.OPEN)
    output: Mapped[Document]
    created_at: Mapped[Stamp]


class WaitScan(Base):
    __tablename__ = "wait_scans"

    chain_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    block: Mapped[int]
    block_time: Mapped[datetime]


class LogClaim(Base):
    """One log satisfies one lineage for each step."""

    __tablename__ = "wait_claims"

    log_identity: Mapped[str] = mapped_column(
        primary_key=True
    )  # with its digest, since a reorg may change it
    workflow_name: Mapped[WorkflowName] = mapped_column(primary_key=True)
    step_key: Mapped[str] = mapped_column(primary_key=True)
    lineage_id: Mapped[UUID] = mapped_column(index=True)


IS_OPEN = text("waits.status = 'open'")


async def add(db: Connection, new_waits: Sequence[dict[str, Any]]) -> None:
    await bulk.insert(db, Wait, new_waits)


async def of_runs(db: Connection, run_ids: Collection[UUID]) -> dict[UUID, list[Wait]]:
    found: dict[UUID, list[Wait]] = {}
    if run_ids:
        for wait in await rows(db, Wait, select(Wait).where(among(Wait.run_id, run_ids)).order_by(Wait.seq)):
            found.setdefault(wait.run_id, []).append(wait)
    return found


async def withdraw(db: Connection, run_ids: Collection[UUID]) -> None:
    await db.execute(
        update(Wait).where(among(Wait.run_id, run_ids), IS_OPEN).values(status=WaitStatus.WITHDRAWN)
    )


async def looking_back(db: Connection, chain_id: int, limit: int) -> Sequence[Wait]:
    query = select(Wait).where(Wait.chain_id == chain_id, IS_OPEN, ~Wait.joined)
    return await rows(db, Wait, query.order_by(Wait.seq).limit(limit))


async def one_of_each_shape(db: Connection, chain_id: int) -> Sequence[Wait]:
    """Of the joined waits. It costs one index probe a shape, however many there are."""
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


async def joined_matching(
    db: Connection, chain_id: int, shape: str, digests: Collection[str]
) -> Sequence[Wait]:
    query = select(Wait).where(Wait.chain_id == chain_id, IS_OPEN, Wait.joined, Wait.shape == shape)
    return await rows(db, Wait, query.where(among(Wait.match_digest, digests)))


async def past_deadline(db: Connection, chain_id: int, scanned_until: datetime, limit: int) -> Sequence[Wait]:
    query = select(Wait).where(Wait.chain_id == chain_id, IS_OPEN, Wait.joined, Wait.deadline < scanned_until)
    return await rows(db, Wait, query.order_by(Wait.deadline).limit(limit))


async def still_open(db: Connection, wait_ids: Collection[UUID]) -> Sequence[Wait]:
    return await rows(db, Wait, select(Wait).where(among(Wait.id, wait_ids), IS_OPEN))


async def change(db: Connection, changes: dict[UUID, dict[str, Any]]) -> None:
    """Changes the same columns of several open waits."""
    if changes:
        statement = update(Wait).where(Wait.id == bindparam("wait"), IS_OPEN)
        await db.execute(statement, [{"wait": wait_id, **values} for wait_id, values in changes.items()])


async def scan_of(db: Connection, chain_id: int) -> WaitScan | None:
    return await row(db, WaitScan, select(WaitScan).where(WaitScan.chain_id == chain_id))


async def move_scan(db: Connection, chain_id: int, block: int, block_time: datetime) -> None:
    values = {"block": block, "block_time": block_time}
    statement = insert(WaitScan).values(chain_id=chain_id, **values)
    await db.execute(statement.on_conflict_do_update(index_elements=["chain_id"], set_=values))


async def claims_on(db: Connection, identities: Collection[str]) -> dict[tuple[str, str, str], UUID]:
    """The lineage that has each log, by log, workflow and step."""
    found = await rows(db, LogClaim, select(LogClaim).where(among(LogClaim.log_identity, identities)))
    return {(claim.log_identity, claim.workflow_name, claim.step_key): claim.lineage_id for claim in found}


async def claim_logs(db: Connection, claims: dict[tuple[str, str, str], UUID]) -> None:
    columns = ("log_identity", "workflow_name", "step_key", "lineage_id")
    if claims:
        await db.execute(
            insert(LogClaim),
            [dict(zip(columns, (*key, owner), strict=True)) for key, owner in claims.items()],
        )


async def rewind(db: Connection, chain_id: int, block: int, block_time: datetime) -> None:
    scan = update(WaitScan).where(WaitScan.chain_id == chain_id, WaitScan.block > block)
    await db.execute(scan.values(block=block, block_time=block_time))
    await db.execute(
        update(Wait)
        .where(Wait.chain_id == chain_id, IS_OPEN, Wait.scanned_block > block)
        .values(scanned_block=block)
    )


async def release_logs(db: Connection, lineage_ids: Collection[UUID]) -> None:
    await db.execute(delete(LogClaim).where(among(LogClaim.lineage_id, lineage_ids)))
