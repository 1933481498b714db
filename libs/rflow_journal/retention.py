"""Pruning step data. Runs with their trigger keys, sends and audit rows stay for ever."""

from datetime import datetime

from sqlalchemy import delete, exists, select, text, update

from rflow_journal import runs
from rflow_journal.base import Connection, among
from rflow_journal.runs import IS_NEWEST, PRUNABLE, Run
from rflow_journal.sends import Send
from rflow_journal.source_logs import SourceLog
from rflow_journal.steps import StepAttempt
from rflow_journal.waits import Wait


async def prune(db: Connection, workflow: str, before: datetime, limit: int) -> int:
    """Whole lineages that settled before that time, and that no reorg can touch. The caller holds the workflow."""
    is_unfinal = exists().where(Send.lineage_id == Run.lineage_id, ~Send.final)
    rests_on_log = exists().where(SourceLog.lineage_id == Run.lineage_id)
    query = select(Run.lineage_id).where(
        Run.workflow_name == workflow,
        text(PRUNABLE),
        Run.settled_at < before,
        IS_NEWEST,
        ~is_unfinal,
        ~rests_on_log,
    )
    if not (lineage_ids := list(await db.scalars(query.order_by(Run.settled_at).limit(limit)))):
        return 0
    run_ids = [run.id for run in await runs.of_lineages(db, lineage_ids, lock=True)]
    await db.execute(delete(StepAttempt).where(among(StepAttempt.run_id, run_ids)))
    await db.execute(delete(Wait).where(among(Wait.run_id, run_ids)))
    await db.execute(update(Run).where(among(Run.id, run_ids)).values(pruned=True))
    return len(lineage_ids)
