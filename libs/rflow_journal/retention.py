"""Pruning step data. Runs with their trigger keys, sends and audit rows stay for ever."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from sqlalchemy import delete, exists, select, text, update

from rflow_journal import runs
from rflow_journal.base import Connection, among
from rflow_journal.runs import IS_NEWEST
from rflow_journal.tables.caller_traces import CallerTraceTable
from rflow_journal.tables.runs import PRUNABLE, RunTable
from rflow_journal.tables.sends import SendTable
from rflow_journal.tables.signals import SignalTable
from rflow_journal.tables.source_logs import SourceLogTable
from rflow_journal.tables.steps import StepAttemptTable
from rflow_journal.tables.waits import WaitTable


async def lock_prunable(db: Connection, workflow: str, before: datetime, limit: int) -> list[UUID]:
    """The ids of lineages, now locked, that settled before that time and that no reorg can touch.

    The caller holds the workflow's lock.
    """
    is_unfinal = exists().where(SendTable.lineage_id == RunTable.lineage_id, ~SendTable.final)
    rests_on_log = exists().where(SourceLogTable.lineage_id == RunTable.lineage_id)
    query = select(RunTable.lineage_id).where(
        RunTable.workflow_name == workflow,
        text(PRUNABLE),
        RunTable.settled_at < before,
        IS_NEWEST,
        ~is_unfinal,
        ~rests_on_log,
    )
    if not (lineage_ids := list(await db.scalars(query.order_by(RunTable.settled_at).limit(limit)))):
        return []
    locked = await runs.lock_lineages(db, lineage_ids)
    # Read again under the locks: an operator may have retried or replayed one meanwhile.
    return list(await db.scalars(query.where(among(RunTable.id, locked))))


async def prune(db: Connection, lineage_ids: Collection[UUID], partly_paid: Collection[UUID]) -> None:
    """Removes the steps of these locked lineages, and keeps which of them had left a payment unmade."""
    run_ids = [run.id for run in await runs.of_lineages(db, lineage_ids)]
    await db.execute(delete(StepAttemptTable).where(among(StepAttemptTable.run_id, run_ids)))
    await db.execute(delete(WaitTable).where(among(WaitTable.run_id, run_ids)))
    await db.execute(delete(CallerTraceTable).where(among(CallerTraceTable.lineage_id, lineage_ids)))
    await db.execute(delete(SignalTable).where(among(SignalTable.lineage_id, lineage_ids)))
    await db.execute(
        update(RunTable)
        .where(among(RunTable.id, run_ids))
        .values(pruned=True, was_partly_paid=among(RunTable.lineage_id, partly_paid))
    )
