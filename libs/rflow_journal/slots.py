"""Concurrency limits. A run with a key is `blocked` until there is a slot for it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import exists, select, text

from rflow_journal import bulk, follow_ups
from rflow_journal.base import Connection, among, rows, select_record
from rflow_journal.runs import IS_UNFINISHED, Run
from rflow_journal.statuses import RunStatus
from rflow_journal.tables.base import SCHEMA
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendTable

_FILL = f"""
    WITH chosen AS MATERIALIZED (
        SELECT waiting.id FROM unnest(CAST(:keys AS text[])) AS key, LATERAL (
            SELECT id FROM {SCHEMA}.workflow_runs
            WHERE workflow_name = :workflow AND concurrency_key = key AND settled_at IS NULL AND blocked
            ORDER BY seq
            LIMIT greatest(0, :limit - (
                SELECT count(*) FROM {SCHEMA}.workflow_runs
                WHERE workflow_name = :workflow AND concurrency_key = key AND settled_at IS NULL AND NOT blocked
            ))
        ) AS waiting
    ), free AS MATERIALIZED (
        SELECT id FROM {SCHEMA}.workflow_runs WHERE id = ANY(ARRAY(SELECT id FROM chosen)) AND blocked
        FOR NO KEY UPDATE SKIP LOCKED
    ), filled AS (
        UPDATE {SCHEMA}.workflow_runs SET blocked = false, due_at = clock_timestamp()
        WHERE id = ANY(ARRAY(SELECT id FROM free))
    )
    SELECT (SELECT count(*) FROM free), (SELECT count(*) FROM chosen)
"""


async def fill(db: Connection, workflow: str, keys: Collection[str], limit: int) -> int:
    """How many blocked runs it gave a free slot, oldest first. The caller holds the workflow's lock.

    It waits for no run, since a pause would wait behind it. The slot of one that is held is left as a follow-up.
    """
    found = await db.execute(text(_FILL), {"workflow": workflow, "keys": list(keys), "limit": limit})
    filled, wanted = found.one()
    if filled < wanted:
        await follow_ups.add(db, workflow, concurrency_keys=keys)
    return int(filled)


@dataclass(frozen=True, slots=True)
class Contender:
    id: UUID
    concurrency_key: str
    blocked: bool
    is_droppable: bool  # ending it now can do no harm


@dataclass(frozen=True, slots=True)
class Assignment:
    run_id: UUID
    key: str | None
    must_wait: bool


async def contenders(db: Connection, workflow: str, keys: Collection[str]) -> list[Contender]:
    """The unfinished runs under these keys, oldest first."""
    took_nonce = exists().where(SendTable.lineage_id == RunTable.lineage_id, SendTable.nonce.is_not(None))
    is_droppable = ~took_nonce & (RunTable.status != RunStatus.ROLLING_BACK)
    query = select(
        RunTable.id, RunTable.concurrency_key, RunTable.blocked, is_droppable.label("is_droppable")
    ).where(
        RunTable.workflow_name == workflow,
        among(RunTable.concurrency_key, keys),
        RunTable.settled_at.is_(None),
    )
    return await rows(db, Contender, query.order_by(RunTable.seq))


async def lock_unfinished(db: Connection, workflow: str) -> Sequence[Run]:
    query = select_record(Run, RunTable).where(RunTable.workflow_name == workflow, IS_UNFINISHED)
    return await rows(db, Run, query.order_by(RunTable.id).with_for_update(key_share=True))


async def reassign(db: Connection, assignments: Sequence[Assignment]) -> None:
    """Gives runs their concurrency keys, and blocks those that must wait for a slot."""
    await bulk.update(
        db,
        RunTable,
        [{"id": each.run_id, "concurrency_key": each.key, "blocked": each.must_wait} for each in assignments],
        "true",
        due_at="CASE WHEN new.blocked THEN NULL WHEN old.blocked THEN clock_timestamp() ELSE old.due_at END",
    )


async def oldest_held(db: Connection, workflow: str) -> tuple[UUID | None, bool]:
    """The oldest run that only a pause holds back, and whether any run is queued at all."""
    of_workflow = (
        select(RunTable.id, RunTable.seq)
        .where(RunTable.workflow_name == workflow)
        .order_by(RunTable.seq)
        .limit(1)
    )
    queued = of_workflow.where(RunTable.status == RunStatus.QUEUED)
    has_no_nonce = exists().where(
        SendTable.run_id == RunTable.id, SendTable.status == "queued", ~SendTable.is_carrier
    )
    candidates = [
        *await db.execute(queued.where(~RunTable.blocked)),
        *await db.execute(of_workflow.where(RunTable.status == RunStatus.WAITING_TX, has_no_nonce)),
    ]
    if candidates:
        return min(candidates, key=lambda run: run.seq).id, True
    return None, await db.scalar(queued) is not None
