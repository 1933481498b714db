"""Ending runs, with everything that follows from an ending."""

from collections.abc import Sequence
from dataclasses import replace

from rflow_engine.lineages import rolling_back
from rflow_engine.runs import claims, concurrency, interruptions
from rflow_engine.runs.claims import Claims, Firing
from rflow_engine.runs.endings import Ending
from rflow_engine.triggers import workflow_error
from rflow_engine.workflows import breaker, definitions, pausing
from rflow_engine.workflows.definitions import Revision
from rflow_journal import approvals, rollbacks, run_transitions, sends, waits, workflows
from rflow_journal.base import Connection
from rflow_journal.runs import RunStatus
from rflow_journal.workflows import WorkflowState


async def settle(db: Connection, endings: Sequence[Ending]) -> None:
    """The caller holds the locks of the runs and of their workflows, and has read the runs under them."""
    for ending in endings:
        if ending.rolls_back:
            reason = ending.error and ending.error["message"]
            await rolling_back.begin(db, ending.run, "failure", error=ending.error, reason=reason)
    if not (endings := [ending for ending in endings if not ending.rolls_back]):
        return
    if cut_short := [ending.run for ending in endings if ending.is_imposed and ending.run.epoch]:
        await interruptions.record(db, cut_short)
    await run_transitions.settle(db, [(ending.run, ending.status, ending.error) for ending in endings])
    if undone := [ending for ending in endings if ending.run.status == RunStatus.ROLLING_BACK]:
        await rollbacks.finish(
            db,
            [
                (end.run.id, end.status, None if end.status == RunStatus.ROLLED_BACK else end.error)
                for end in undone
            ],
        )
    if unfinished := [ending.run.id for ending in endings if ending.status != RunStatus.COMPLETED]:
        for family in (sends, waits, approvals):
            await family.withdraw(db, unfinished)
    # The run that takes the place of one of these will wait for the same logs.
    if displaced := [
        end.run.lineage_id for end in endings if end.status in (RunStatus.ORPHANED, RunStatus.SUPERSEDED)
    ]:
        await waits.release_logs(db, displaced)
    states = await workflows.lock(db, {ending.run.workflow_name for ending in endings})
    revision = await definitions.load(db)
    for name, state in states.items():
        own = [ending for ending in endings if ending.run.workflow_name == name]
        await concurrency.fill_slots(db, state, [ending.run for ending in own])
        await breaker.observe(db, revision.project, state, own)
        if halting := next((ending for ending in own if ending.halts), None):
            why = f"run {halting.run.id} failed: {halting.error and halting.error['message']}"
            await pausing.halt(db, revision.project, name, why)
    await settle(db, await workflow_error.alert(db, revision, endings))


async def fire(db: Connection, revision: Revision, state: WorkflowState, firings: Sequence[Firing]) -> Claims:
    """Claims runs for triggers, and settles any that this ends. The caller holds the workflow's lock."""
    made = await claims.claim(db, revision, state, firings)
    await settle(db, made.endings)
    return made


async def restate(db: Connection, endings: Sequence[Ending]) -> None:
    """Ends runs that may be settled already. The caller holds the same locks as for `settle`."""
    settled = [ending.run for ending in endings if ending.run.settled_at]
    fresh = (
        {run.id: run for run in await run_transitions.reopen(db, settled, RunStatus.QUEUED)}
        if settled
        else {}
    )
    await settle(db, [replace(ending, run=fresh.get(ending.run.id, ending.run)) for ending in endings])
