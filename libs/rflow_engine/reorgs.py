"""What a reorg means for runs: logs that leave, stay away or come back, and sends that did not."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from rflow_chain.logs import payload_digest
from rflow_chain.records import Log
from rflow_engine import (
    alerts,
    claims,
    concurrency,
    definitions,
    lineage,
    pausing,
    resuming,
    settling,
    undoing,
)
from rflow_engine.alerts import IncidentKind
from rflow_engine.definitions import Revision
from rflow_engine.endings import Ending
from rflow_engine.failures import ErrorKind, error_record
from rflow_engine.lineage import History
from rflow_engine.scope import project_scope
from rflow_engine.sources import LogSource
from rflow_journal import anchors, incidents, lanes, runs, sends, workflows
from rflow_journal.anchors import Anchor
from rflow_journal.base import Connection, now
from rflow_journal.runs import Run, RunStatus
from rflow_journal.sends import Cancel
from rflow_journal.steps import Outcome
from rflow_project.models.binding import bound
from rflow_project.models.project import Project
from rflow_values.errors import BadValue

_UNDONE = (RunStatus.ROLLING_BACK, RunStatus.ROLLED_BACK, RunStatus.ROLLBACK_FAILED)
_PUT_ASIDE = (RunStatus.CANCELLED, RunStatus.SKIPPED, RunStatus.SUPERSEDED, RunStatus.ORPHANED)
# The longer a log has been away, the less often it is looked for.
_LOOKS_PER_ABSENCE = 20
_LONGEST_BETWEEN_LOOKS = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class Sighting:
    anchor: Anchor
    log: Log | None  # as the canonical chain has it

    @property
    def is_unchanged(self) -> bool:
        return self.log is not None and payload_digest(self.log) == self.anchor.digest


def whereabouts(log: Log) -> dict[str, Any]:
    return {"block_number": log.block_number, "block_hash": log.block_hash, "digest": payload_digest(log)}


async def lock_owners(db: Connection, lineage_ids: Collection[UUID]) -> None:
    if lineage_ids:
        await workflows.lock(db, await runs.workflow_names(db, lineage_ids), with_watchers=True)


async def note_departures(db: Connection, project: Project, sightings: Sequence[Sighting]) -> None:
    """For logs whose blocks a reorg has just replaced. The caller holds their workflows' locks."""
    await anchors.change(
        db, [(seen.anchor, whereabouts(seen.log)) for seen in sightings if seen.log and seen.is_unchanged]
    )
    left = [seen.anchor for seen in sightings if not seen.is_unchanged]
    histories, moment = (
        await lineage.histories(db, {anchor.lineage_id for anchor in left}, lock=True),
        await now(db),
    )
    acted = {lineage_id: history.newest for lineage_id, history in histories.items() if _took_nonce(history)}
    await anchors.change(
        db,
        [
            (anchor, {"gone_at": moment, "look_at": moment, "halting": anchor.lineage_id in acted})
            for anchor in left
        ],
    )
    for run in {run.workflow_name: run for run in acted.values()}.values():
        await _halt(
            db, project, run, "a reorg removed or changed a log that it had already taken a nonce for"
        )
    await _orphan(db, [history for history in histories.values() if not _took_nonce(history)])


async def follow_absences(
    db: Connection, revision: Revision, sightings: Sequence[Sighting], grace: timedelta
) -> None:
    """For logs that are away. The caller holds their workflows' locks."""
    histories, moment = (
        await lineage.histories(db, {seen.anchor.lineage_id for seen in sightings}, lock=True),
        await now(db),
    )
    # One to a lineage, since each may change it. The others come up again in the next round.
    sightings = list({seen.anchor.lineage_id: seen for seen in reversed(sightings)}.values())
    away = []
    for seen in sightings:
        anchor, history = seen.anchor, histories[seen.anchor.lineage_id]
        if seen.log and (seen.is_unchanged or history.newest.status == RunStatus.ORPHANED):
            await _welcome(db, revision, history, seen, seen.log)
            continue
        absence = moment - (anchor.gone_at or moment)
        away.append((anchor, {"look_at": moment + min(absence / _LOOKS_PER_ABSENCE, _LONGEST_BETWEEN_LOOKS)}))
        workflow = revision.project.workflows.get(history.newest.workflow_name)
        if workflow and workflow.on_reorg == "rollback" and _took_nonce(history):
            if absence >= grace and _may_roll_back(history):
                await undoing.begin(
                    db, history.newest, "reorg", reason="its log left the chain, and has stayed away"
                )
        elif all(map(sends.is_void, history.sends)):
            await _orphan(db, [history])
    await anchors.change(db, away)


def _took_nonce(history: History) -> bool:
    return any(send.nonce is not None for send in history.sends)


def _is_left_alone(run: Run) -> bool:
    """No reorg may bring back a run that somebody has ended on purpose."""
    return run.status in (*_UNDONE, *_PUT_ASIDE) or run.error_kind == ErrorKind.OPERATOR or run.pruned


def _was_rolled_back_for_reorg(history: History) -> bool:
    return any(rollback.cause == "reorg" for rollback in history.rollbacks)


def _may_roll_back(history: History) -> bool:
    is_decided = not any(map(sends.is_in_doubt, history.sends))
    return (
        is_decided
        and history.newest.status not in (*_UNDONE, RunStatus.ORPHANED)
        and not _was_rolled_back_for_reorg(history)
    )


async def _halt(db: Connection, project: Project, run: Run, why: str) -> None:
    await pausing.halt(db, project, run.workflow_name, f"see run {run.id}: {why}", IncidentKind.REORG)


async def _orphan(db: Connection, histories: Sequence[History]) -> None:
    error = error_record(ErrorKind.REORG, "a reorg removed or changed a log that this run rests on")
    await settling.restate(
        db,
        [
            Ending(history.newest, RunStatus.ORPHANED, error)
            for history in histories
            if not _is_left_alone(history.newest)
        ],
    )


async def _welcome(db: Connection, revision: Revision, history: History, seen: Sighting, log: Log) -> None:
    anchor, run = seen.anchor, history.newest
    stays_halted = anchor.halting and (not seen.is_unchanged or _was_rolled_back_for_reorg(history))
    await anchors.change(
        db, [(anchor, {**whereabouts(log), "gone_at": None, "look_at": None, "halting": stays_halted})]
    )
    if _was_rolled_back_for_reorg(history):
        await _halt(db, revision.project, run, "its log came back after its rollback had begun")
        return
    if anchor.halting and not await anchors.any_halting(db, run.workflow_name):
        await _lift_halt(db, run.workflow_name)
    gone = [
        other for other in (await anchors.of_lineages(db, [run.lineage_id]))[run.lineage_id] if other.gone_at
    ]
    if run.status == RunStatus.ORPHANED and not any(other.is_trigger for other in gone):
        await _start_over(db, revision, run, log if anchor.is_trigger else None)
    elif not gone:
        await _take_back_lost_sends(db, revision.project, history)


async def _lift_halt(db: Connection, name: str) -> None:
    await alerts.resolve_for(db, name, IncidentKind.REORG)
    if not any(
        (incident.kind, incident.workflow_name) == (IncidentKind.HALT, name)
        for incident in await incidents.list_open(db)
    ):
        await pausing.lift(db, name, paused_by_halt=False)


async def _start_over(db: Connection, revision: Revision, run: Run, log: Log | None) -> None:
    project, name, trigger = revision.project, run.workflow_name, run.trigger
    workflow, ending = project.workflows.get(name), None
    if workflow is None or (log and not workflow.trigger.event):
        return
    try:
        if log and workflow.trigger.event:
            source = LogSource.of(project, bound(workflow.trigger.event, run.matrix))
            trigger = source.describe(log, None)
            if not source.event.fits(log.topics):
                raise BadValue(f"the log that came back is no {source.event.name}")
            trigger = source.describe(log, source.event.decode(log.topics, log.data))
            scope = project_scope(project, await lanes.signer_addresses(db), await now(db))
            if not claims.passes_filter(workflow, {**scope, "trigger": trigger, "matrix": run.matrix or {}}):
                ending = RunStatus.SKIPPED, None
    except BadValue as error:
        kind = ErrorKind.UNDECODABLE if trigger["args"] is None else ErrorKind.EXPRESSION
        ending = RunStatus.DEAD_LETTER, error_record(kind, str(error))  # type: ignore[assignment]
    await anchors.forget_awaited(db, run.lineage_id)
    run = await resuming.start_new_life(
        db, run, [], trigger=trigger, revision=revision.number, defined_as=name
    )
    if ending:
        await settling.settle(db, [Ending(run, *ending)])
    else:
        await concurrency.rekey(db, project, name, [run])


async def note_void_sends(db: Connection, lineage_ids: Collection[UUID]) -> None:
    """The caller holds the locks of the lineages and of their workflows."""
    project, rests_on = (await definitions.load(db)).project, await anchors.of_lineages(db, lineage_ids)
    for lineage_id, history in (await lineage.histories(db, lineage_ids)).items():
        if not any(anchor.gone_at for anchor in rests_on[lineage_id]):
            await _take_back_lost_sends(db, project, history)


async def _take_back_lost_sends(db: Connection, project: Project, history: History) -> None:
    """A step may be on record as sent, though a reorg has since put something else at its nonce."""
    run, record = history.newest, history.attempts[history.newest.id]
    latest = {send.step_key: send for send in history.sends}
    lost = [
        send
        for done in record
        if done.outcome == Outcome.COMPLETED and (send := latest.get(done.step_key)) and sends.is_void(send)
    ]
    if not lost:
        return
    why = f"a reorg undid the transaction of step {lost[0].step_key}, and then {lost[0].error['message']}"
    if _is_left_alone(run) or history.rollbacks or run.workflow_name not in project.workflows:
        await _halt(db, project, run, why)
        return
    dropped = {key for send in lost for key in (send.step_key, lineage.step_id_of(send.step_key))}
    reborn = await resuming.start_new_life(db, run, [done for done in record if done.step_key not in dropped])
    if all(send.cancel == Cancel.REORG for send in lost) and not run.error:
        await concurrency.rekey(db, project, run.workflow_name, [reborn])
    else:
        error = error_record(ErrorKind.REORG, why, lineage.step_id_of(lost[0].step_key))
        await settling.settle(db, [Ending(reborn, RunStatus.DEAD_LETTER, error)])
