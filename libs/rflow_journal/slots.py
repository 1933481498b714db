"""Concurrency limits. A run with a key is `blocked` until there is a slot for it."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import bindparam, case, exists, func, select, text, update

from rflow_journal.base import SCHEMA, Connection, among, rows
from rflow_journal.runs import IS_UNFINISHED, Run, RunStatus
from rflow_journal.sends import Send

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
    )
    UPDATE {SCHEMA}.workflow_runs SET blocked = false, due_at = clock_timestamp()
    WHERE id IN (SELECT id FROM chosen) AND blocked
"""


async def fill(db: Connection, workflow: str, keys: Collection[str], limit: int) -> int:
    """Gives free slots to the oldest blocked runs. The caller holds the workflow's lock."""
    return (
        await db.execute(text(_FILL), {"workflow": workflow, "keys": list(keys), "limit": limit})
    ).rowcount


async def contenders(db: Connection, workflow: str, keys: Collection[str]) -> list[tuple[UUID, str, bool]]:
    """Unfinished runs, oldest first: the id, the key, and whether the run can still be dropped unharmed."""
    took_nonce = exists().where(Send.lineage_id == Run.lineage_id, Send.nonce.is_not(None))
    query = select(Run.id, Run.concurrency_key, ~took_nonce & (Run.status != RunStatus.ROLLING_BACK))
    query = query.where(
        Run.workflow_name == workflow, among(Run.concurrency_key, keys), Run.settled_at.is_(None)
    )
    return [
        (run_id, str(key), droppable) for run_id, key, droppable in await db.execute(query.order_by(Run.seq))
    ]


async def lock_unfinished(db: Connection, workflow: str) -> Sequence[Run]:
    query = select(Run).where(Run.workflow_name == workflow, IS_UNFINISHED)
    return await rows(db, Run, query.order_by(Run.id).with_for_update(key_share=True))


async def reassign(db: Connection, assignments: Sequence[dict[str, Any]]) -> None:
    """Each is a `run`, its `key`, and whether it must `wait` for a slot."""
    must_wait = bindparam("wait", type_=Run.blocked.type)
    due_at = case((must_wait, None), (Run.blocked, func.clock_timestamp()), else_=Run.due_at)
    statement = update(Run).where(Run.id == bindparam("run"))
    if assignments:
        await db.execute(
            statement.values(concurrency_key=bindparam("key"), blocked=must_wait, due_at=due_at), assignments
        )


async def oldest_held(db: Connection, workflow: str) -> tuple[UUID | None, bool]:
    """The oldest run that only a pause holds back, and whether any run is queued at all."""
    of_workflow = select(Run.id, Run.seq).where(Run.workflow_name == workflow).order_by(Run.seq).limit(1)
    queued = of_workflow.where(Run.status == RunStatus.QUEUED)
    has_no_nonce = exists().where(Send.run_id == Run.id, Send.status == "queued")
    candidates = [
        *await db.execute(queued.where(~Run.blocked)),
        *await db.execute(of_workflow.where(Run.status == RunStatus.WAITING_TX, has_no_nonce)),
    ]
    if candidates:
        return min(candidates, key=lambda run: run.seq).id, True
    return None, await db.scalar(queued) is not None
