"""What it means for runs when a reorg takes their logs away, and when those stay away or come back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from rflow_chain.logs import payload_digest
from rflow_chain.records import Log
from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.lineages import resuming, rolling_back, step_keys
from rflow_engine.lineages.step_keys import History
from rflow_engine.reorgs.remined_sends import UNDONE, halt_for, is_left_alone, take_back_lost_sends
from rflow_engine.runs import claims, concurrency, settling
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import project_scope
from rflow_engine.triggers.sources import LogSource
from rflow_engine.workflows import pausing
from rflow_engine.workflows.definitions import Revision
from rflow_journal import accounts, incidents, runs, sends, source_logs, workflows
from rflow_journal.base import Connection, now
from rflow_journal.runs import Run, RunStatus
from rflow_journal.source_logs import SourceLog
from rflow_project.models.binding import bound
from rflow_project.models.project import Project
from rflow_values.errors import BadValue

# The longer a log has been away, the less often it is looked for.
_LOOKS_PER_ABSENCE = 20
_LONGEST_BETWEEN_LOOKS = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class LogLookup:
    source_log: SourceLog
    log: Log | None  # as the canonical chain has it

    @property
    def is_unchanged(self) -> bool:
        return self.log is not None and payload_digest(self.log) == self.source_log.digest


def place_of(log: Log) -> dict[str, Any]:
    return {"block_number": log.block_number, "block_hash": log.block_hash, "digest": payload_digest(log)}


async def lock_owners(db: Connection, lineage_ids: Collection[UUID]) -> None:
    if lineage_ids:
        await workflows.lock(db, await runs.workflow_names(db, lineage_ids), with_watchers=True)


async def note_departures(db: Connection, project: Project, lookups: Sequence[LogLookup]) -> None:
    """For logs whose blocks a reorg has just replaced. The caller holds their workflows' locks."""
    await source_logs.change(
        db, [(seen.source_log, place_of(seen.log)) for seen in lookups if seen.log and seen.is_unchanged]
    )
    await _note_moves(db, lookups)
    left = [seen.source_log for seen in lookups if not seen.is_unchanged]
    histories = await step_keys.histories(db, {source_log.lineage_id for source_log in left}, lock=True)
    moment = await now(db)
    acted = {lineage_id: history.newest for lineage_id, history in histories.items() if _took_nonce(history)}
    await source_logs.change(
        db,
        [
            (source_log, {"gone_at": moment, "look_at": moment, "halting": source_log.lineage_id in acted})
            for source_log in left
        ],
    )
    for run in {run.workflow_name: run for run in acted.values()}.values():
        await halt_for(
            db,
            project,
            run,
            "a reorg removed or changed a log that it had already taken a nonce for",
            IncidentKind.REORG,
        )
    await _orphan(db, [history for history in histories.values() if not _took_nonce(history)])


async def follow_absences(
    db: Connection, revision: Revision, lookups: Sequence[LogLookup], grace: timedelta
) -> None:
    """For logs that are away. The caller holds their workflows' locks."""
    histories = await step_keys.histories(db, {seen.source_log.lineage_id for seen in lookups}, lock=True)
    moment = await now(db)
    # One to a lineage, since each may change it. The others come up again in the next round.
    lookups = list({seen.source_log.lineage_id: seen for seen in reversed(lookups)}.values())
    await _note_moves(db, lookups)
    away = []
    for seen in lookups:
        source_log = seen.source_log
        history = histories[seen.source_log.lineage_id]
        if seen.log and (seen.is_unchanged or history.newest.status == RunStatus.ORPHANED):
            await _take_returned_log(db, revision, history, seen, seen.log)
            continue
        absence = moment - (source_log.gone_at or moment)
        away.append(
            (source_log, {"look_at": moment + min(absence / _LOOKS_PER_ABSENCE, _LONGEST_BETWEEN_LOOKS)})
        )
        workflow = revision.project.workflows.get(history.newest.workflow_name)
        if history.newest.status == RunStatus.ORPHANED:
            # Its trigger stands, and what it waited for may have been sent again under another hash.
            if absence >= grace and not any(
                gone.step_key is None for gone in await _gone(db, source_log.lineage_id)
            ):
                await _start_over(db, revision, history.newest, None)
        elif workflow and workflow.on_reorg == "rollback" and _took_nonce(history):
            if absence >= grace and _may_roll_back(history):
                await rolling_back.begin(
                    db, history.newest, "reorg", reason="its log left the chain, and has stayed away"
                )
        elif all(map(sends.is_void, history.sends)):
            await _orphan(db, [history])
    await source_logs.change(db, away)


async def _note_moves(db: Connection, lookups: Sequence[LogLookup]) -> None:
    moved = {
        seen.source_log.lineage_id: seen.log.block_number
        for seen in lookups
        if seen.log and seen.source_log.step_key is None
    }
    await runs.note_moved_triggers(db, moved)


def _took_nonce(history: History) -> bool:
    return any(send.nonce is not None for send in history.sends)


def _was_rolled_back_for_reorg(history: History) -> bool:
    return any(rollback.cause == "reorg" for rollback in history.rollbacks)


def _may_roll_back(history: History) -> bool:
    is_decided = not any(map(sends.is_in_doubt, history.sends))
    return (
        is_decided
        and history.newest.status not in (*UNDONE, RunStatus.ORPHANED)
        and not _was_rolled_back_for_reorg(history)
    )


async def _orphan(db: Connection, histories: Sequence[History]) -> None:
    error = error_record(ErrorKind.REORG, "a reorg removed or changed a log that this run rests on")
    await settling.restate(
        db,
        [
            Ending(history.newest, RunStatus.ORPHANED, error)
            for history in histories
            if not is_left_alone(history.newest)
        ],
    )


async def _take_returned_log(
    db: Connection, revision: Revision, history: History, seen: LogLookup, log: Log
) -> None:
    source_log = seen.source_log
    run = history.newest
    stays_halted = source_log.halting and (not seen.is_unchanged or _was_rolled_back_for_reorg(history))
    await source_logs.change(
        db, [(source_log, {**place_of(log), "gone_at": None, "look_at": None, "halting": stays_halted})]
    )
    if _was_rolled_back_for_reorg(history):
        await halt_for(db, revision.project, run, "its log came back after its rollback had begun")
        return
    if source_log.halting and not await source_logs.any_halting(db, run.workflow_name):
        await _lift_halt(db, run.workflow_name)
    gone = await _gone(db, run.lineage_id)
    if run.status == RunStatus.ORPHANED and not any(other.step_key is None for other in gone):
        await _start_over(db, revision, run, None if source_log.step_key else log)
    elif not gone:
        await take_back_lost_sends(db, revision.project, history)


async def _gone(db: Connection, lineage_id: UUID) -> list[SourceLog]:
    return [
        source_log
        for source_log in (await source_logs.of_lineages(db, [lineage_id]))[lineage_id]
        if source_log.gone_at
    ]


async def _lift_halt(db: Connection, name: str) -> None:
    await alerts.resolve_for(db, name, IncidentKind.REORG)
    if not any(
        (incident.kind, incident.workflow_name) == (IncidentKind.HALT, name)
        for incident in await incidents.list_open(db)
    ):
        await pausing.lift(db, name, paused_by_halt=False)


async def _start_over(db: Connection, revision: Revision, run: Run, log: Log | None) -> None:
    project = revision.project
    name = run.workflow_name
    trigger = run.trigger
    workflow = project.workflows.get(name)
    ending = None
    if workflow is None or (log and not workflow.trigger.event):
        return
    try:
        if log and workflow.trigger.event:
            source = LogSource.of(project, bound(workflow.trigger.event, run.matrix))
            trigger = source.describe(log, None)
            if not source.event.fits(log.topics):
                raise BadValue(f"the log that came back is no {source.event.name}")
            trigger = source.describe(log, source.event.decode(log.topics, log.data))
            scope = project_scope(project, await accounts.signer_addresses(db), await now(db))
            if not claims.passes_filter(workflow, {**scope, "trigger": trigger, "matrix": run.matrix or {}}):
                ending = RunStatus.SKIPPED, None
    except BadValue as error:
        kind = ErrorKind.UNDECODABLE if trigger["args"] is None else ErrorKind.EXPRESSION
        ending = RunStatus.DEAD_LETTER, error_record(kind, str(error))  # type: ignore[assignment]
    await source_logs.forget_awaited(db, run.lineage_id)
    run = await resuming.start_new_life(
        db, run, [], trigger=trigger, revision=revision.number, defined_as=name
    )
    if ending:
        await settling.settle(db, [Ending(run, *ending)])
    else:
        await concurrency.rekey(db, project, name, [run])
