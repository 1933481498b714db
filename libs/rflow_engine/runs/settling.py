"""Ending runs, with everything that follows from an ending."""

from collections.abc import Sequence

from rflow_engine.lineages import rolling_back
from rflow_engine.results import publishing
from rflow_engine.runs import claims, concurrency, interruptions
from rflow_engine.runs.claims import Claims
from rflow_engine.runs.endings import Ending
from rflow_engine.triggers import workflow_error
from rflow_engine.triggers.firings import Firing
from rflow_engine.workflows import breaker, definitions, pausing
from rflow_engine.workflows.definitions import Revision
from rflow_journal import approvals, follow_ups, locks, rollbacks, run_transitions, sends, waits, workflows
from rflow_journal.base import Connection
from rflow_journal.follow_ups import Failure
from rflow_journal.rollbacks import RollbackRequest
from rflow_journal.statuses import RollbackCause, RunStatus
from rflow_journal.workflows import WorkflowState


async def settle(db: Connection, endings: Sequence[Ending]) -> None:
    """Ends runs, or gives ended ones another final status, and has the breaker and the watchers react.

    The caller has read the runs under their locks. It holds their workflows' locks too, or leaves follow-ups.
    """
    for ending in endings:
        if ending.rolls_back:
            request = RollbackRequest(
                RollbackCause.FAILURE, ending.error["message"] if ending.error else None
            )
            await rolling_back.begin(db, ending.run, request, ending.error)
    endings = [ending for ending in endings if not ending.rolls_back]
    if not endings:
        return
    if cut_short := [ending.run for ending in endings if ending.is_imposed and ending.run.epoch]:
        await interruptions.record(db, cut_short)
    await run_transitions.settle(db, endings)
    await _release_what_they_held(db, endings)
    revision = await definitions.load(db)
    await publishing.note_settled(db, revision, [ending.run for ending in endings])

    if not locks.leaves_follow_ups(db):
        await react_to(db, revision, endings)
        return
    for name in {ending.run.workflow_name for ending in endings}:
        own = [ending for ending in endings if ending.run.workflow_name == name]
        freed = concurrency.keys_of(ending.run for ending in own)
        failed = [
            Failure(run_id=str(each.run.id), status=each.status, error=each.error)
            for each in own
            if each.heard_as
        ]
        await follow_ups.add(db, name, concurrency_keys=freed, failed=failed)


async def react_to(db: Connection, revision: Revision, endings: Sequence[Ending]) -> None:
    """Has the waiting runs, the breaker and the watchers react to runs that have ended."""
    states = await workflows.lock(db, {ending.run.workflow_name for ending in endings})
    for name, state in states.items():
        own = [ending for ending in endings if ending.run.workflow_name == name]
        await concurrency.fill_slots(db, state, concurrency.keys_of(ending.run for ending in own))
        await breaker.observe(db, revision.project, state, own)
        if halting := next((ending for ending in own if ending.halts), None):
            why = f"run {halting.run.id} failed: {halting.error and halting.error['message']}"
            await pausing.halt(db, revision.project, name, why)
    await settle(db, await workflow_error.alert(db, revision, endings))


async def _release_what_they_held(db: Connection, endings: Sequence[Ending]) -> None:
    if undone := [ending for ending in endings if ending.run.status == RunStatus.ROLLING_BACK]:
        await rollbacks.finish(db, undone)
    if unfinished := [ending.run.id for ending in endings if ending.status != RunStatus.COMPLETED]:
        for family in (sends, waits, approvals):
            await family.withdraw(db, unfinished)
    # The run that takes the place of one of these will wait for the same logs.
    displaced = (RunStatus.ORPHANED, RunStatus.SUPERSEDED)
    if lineage_ids := [ending.run.lineage_id for ending in endings if ending.status in displaced]:
        await waits.release_logs(db, lineage_ids)


async def fire(db: Connection, revision: Revision, state: WorkflowState, firings: Sequence[Firing]) -> Claims:
    """The runs that were claimed for these firings, with any that this ends settled.

    The caller holds the workflow's lock, or leaves follow-ups.
    """
    made = await claims.claim(db, revision, state, firings)
    await settle(db, made.endings)
    return made
