"""Sends that a reorg undid, and that then ended otherwise than their runs have on record."""

from collections.abc import Collection, Sequence
from uuid import UUID

from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.lineages import resuming, step_keys
from rflow_engine.lineages.history import History, load_histories
from rflow_engine.reorgs import reactions
from rflow_engine.reorgs.reactions import Reaction
from rflow_engine.runs import concurrency, interruptions, settling
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import outputs_of
from rflow_engine.workflows import definitions, pausing
from rflow_journal import run_transitions, source_logs
from rflow_journal.base import Connection
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.statuses import RunStatus
from rflow_project.models.project import Project


async def halt_for(
    db: Connection, project: Project, run: Run, why: str, kind: IncidentKind = IncidentKind.HALT
) -> None:
    """Halts the run's workflow. Only a halt of the kind REORG is lifted by a log's return."""
    await pausing.halt(db, project, run.workflow_name, f"see run {run.id}: {why}", kind)


async def note_void_sends(db: Connection, lineage_ids: Collection[UUID]) -> None:
    """Acts on sends of these lineages that have just become void.

    The caller holds the locks of the lineages and of their workflows.
    """
    project = (await definitions.load(db)).project
    rests_on = await source_logs.of_lineages(db, lineage_ids)
    for lineage_id, history in (await load_histories(db, lineage_ids)).items():
        if not any(source_log.gone_at for source_log in rests_on[lineage_id]):
            await redo_lost_sends(db, project, history)


async def redo_lost_sends(db: Connection, project: Project, history: History) -> None:
    """Takes steps off the record whose sends a reorg has made void, so that they can be made anew."""
    run = history.newest
    lost = reactions.lost_sends(history)
    reaction = reactions.on_lost_sends(history, lost, is_declared=run.workflow_name in project.workflows)
    if reaction is Reaction.NOTHING:
        return
    first = lost[0]
    why = f"a reorg undid the transaction of step {first.step_key}, and then {first.error and first.error['message']}"
    if reaction is Reaction.HALT:
        await halt_for(db, project, run, why)
        return
    dropped = {key for send in lost for key in (send.step_key, step_keys.step_id_of(send.step_key))}
    kept = [done for done in history.attempts[run.id] if done.step_key not in dropped]
    restarted = await resuming.start_over(db, run, kept)
    if reaction is Reaction.START_OVER:
        await concurrency.rekey(db, project, run.workflow_name, [restarted])
    else:
        error = error_record(ErrorKind.REORG, why, step_keys.step_id_of(first.step_key))
        await settling.settle(db, [Ending(restarted, RunStatus.DEAD_LETTER, error)])


async def note_late_payments(db: Connection, confirmed: Sequence[Send]) -> None:
    """Acts on sends that had reverted, and succeeded when they were mined again.

    The caller holds the locks of their lineages and workflows.
    """
    project = (await definitions.load(db)).project
    for lineage_id, history in (await load_histories(db, {send.lineage_id for send in confirmed})).items():
        run = history.newest
        done = outputs_of(history.attempts[history.newest.id])
        late = [send for send in confirmed if send.lineage_id == lineage_id and send.step_key not in done]
        if late and run.settled_at:
            await interruptions.record(db, [run])
            await halt_for(
                db,
                project,
                run,
                f"it is {run.status}, but after a reorg step {late[0].step_key} has PAID after all",
            )
        elif (
            late
            and run.status == RunStatus.ROLLING_BACK
            and not any(step_keys.is_undo(send.step_key) for send in late)
        ):
            await interruptions.record(db, [await run_transitions.take_from_executor(db, run)])
