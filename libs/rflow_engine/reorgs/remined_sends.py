"""Sends that a reorg undid, and that then ended otherwise than their runs have on record."""

from collections.abc import Collection, Sequence
from uuid import UUID

from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.lineages import resuming, step_keys
from rflow_engine.lineages.step_keys import History
from rflow_engine.runs import concurrency, interruptions, settling
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import outputs_of
from rflow_engine.workflows import definitions, pausing
from rflow_journal import run_transitions, sends, source_logs
from rflow_journal.base import Connection
from rflow_journal.runs import Run, RunStatus
from rflow_journal.sends import Cancel, Send
from rflow_journal.steps import Outcome
from rflow_project.models.project import Project

UNDONE = (RunStatus.ROLLING_BACK, RunStatus.ROLLED_BACK, RunStatus.ROLLBACK_FAILED)
_PUT_ASIDE = (RunStatus.CANCELLED, RunStatus.SKIPPED, RunStatus.SUPERSEDED, RunStatus.ORPHANED)


def is_left_alone(run: Run) -> bool:
    """No reorg may bring back a run that somebody has ended on purpose."""
    return run.status in (*UNDONE, *_PUT_ASIDE) or run.error_kind == ErrorKind.OPERATOR or run.pruned


async def halt_for(
    db: Connection, project: Project, run: Run, why: str, kind: IncidentKind = IncidentKind.HALT
) -> None:
    """Only a halt of the kind REORG is lifted by a log's return."""
    await pausing.halt(db, project, run.workflow_name, f"see run {run.id}: {why}", kind)


async def note_void_sends(db: Connection, lineage_ids: Collection[UUID]) -> None:
    """The caller holds the locks of the lineages and of their workflows."""
    project = (await definitions.load(db)).project
    rests_on = await source_logs.of_lineages(db, lineage_ids)
    for lineage_id, history in (await step_keys.histories(db, lineage_ids)).items():
        if not any(source_log.gone_at for source_log in rests_on[lineage_id]):
            await take_back_lost_sends(db, project, history)


async def take_back_lost_sends(db: Connection, project: Project, history: History) -> None:
    """A step may be on record as sent, though a reorg has since put something else at its nonce."""
    run = history.newest
    record = history.attempts[history.newest.id]
    latest = {send.step_key: send for send in history.sends}
    lost = [
        send
        for done in record
        if done.outcome == Outcome.COMPLETED and (send := latest.get(done.step_key)) and sends.is_void(send)
    ]
    if not lost:
        return
    why = f"a reorg undid the transaction of step {lost[0].step_key}, and then {lost[0].error['message']}"
    if is_left_alone(run) or history.rollbacks or run.workflow_name not in project.workflows:
        await halt_for(db, project, run, why)
        return
    dropped = {key for send in lost for key in (send.step_key, step_keys.step_id_of(send.step_key))}
    reborn = await resuming.start_new_life(db, run, [done for done in record if done.step_key not in dropped])
    if all(send.cancel == Cancel.REORG for send in lost) and not run.error:
        await concurrency.rekey(db, project, run.workflow_name, [reborn])
    else:
        error = error_record(ErrorKind.REORG, why, step_keys.step_id_of(lost[0].step_key))
        await settling.settle(db, [Ending(reborn, RunStatus.DEAD_LETTER, error)])


async def note_late_payments(db: Connection, confirmed: Sequence[Send]) -> None:
    """One that had reverted may succeed when it is mined again. The caller holds the same locks as above."""
    project = (await definitions.load(db)).project
    for lineage_id, history in (
        await step_keys.histories(db, {send.lineage_id for send in confirmed})
    ).items():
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
            await interruptions.record(db, await run_transitions.reopen(db, [run], RunStatus.ROLLING_BACK))
