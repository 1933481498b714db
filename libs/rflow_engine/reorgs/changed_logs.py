"""Carries out what follows when a reorg takes runs' logs away, and when those stay away or come back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from rflow_chain.logs import payload_digest
from rflow_chain.records import Log
from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.lineages import resuming, rolling_back
from rflow_engine.lineages.history import History, load_histories
from rflow_engine.reorgs import reactions
from rflow_engine.reorgs.reactions import Absence, Reaction
from rflow_engine.reorgs.remined_sends import halt_for, redo_lost_sends
from rflow_engine.runs import concurrency, settling
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import project_scope
from rflow_engine.triggers import firings
from rflow_engine.triggers.sources import LogSource
from rflow_engine.workflows import pausing
from rflow_engine.workflows.definitions import Revision
from rflow_journal import accounts, incidents, runs, source_logs, workflows
from rflow_journal.base import Connection, now
from rflow_journal.documents import ErrorRecord
from rflow_journal.rollbacks import RollbackRequest
from rflow_journal.runs import Run
from rflow_journal.source_logs import LogPlace, SourceLog
from rflow_journal.statuses import RollbackCause, RunStatus
from rflow_project.models.binding import bound
from rflow_project.models.project import Project
from rflow_project.models.workflows import Workflow
from rflow_values.errors import BadValue


@dataclass(frozen=True, slots=True)
class LogLookup:
    """A log that a lineage rests on, and what the chain has under its identity now."""

    source_log: SourceLog
    log: Log | None  # as the canonical chain has it

    @property
    def is_unchanged(self) -> bool:
        return self.log is not None and payload_digest(self.log) == self.source_log.digest


def place_of(log: Log) -> LogPlace:
    """Where the log is, and what it says there."""
    return LogPlace(log.block_number, log.block_hash, payload_digest(log))


async def lock_owners(db: Connection, lineage_ids: Collection[UUID]) -> None:
    """Locks the workflows of these lineages, and the watchers that their failures could fire."""
    if lineage_ids:
        await workflows.lock(db, await runs.workflow_names(db, lineage_ids), with_watchers=True)


async def note_departures(db: Connection, project: Project, lookups: Sequence[LogLookup]) -> None:
    """Orphans or halts the lineages whose logs a reorg has just removed or changed.

    The caller holds their workflows' locks.
    """
    moved = {seen.source_log: place_of(seen.log) for seen in lookups if seen.log and seen.is_unchanged}
    await source_logs.note_moved(db, moved)
    await _note_moved_triggers(db, lookups)

    left = [seen.source_log for seen in lookups if not seen.is_unchanged]
    histories = await load_histories(db, {log.lineage_id for log in left}, lock=True)
    chosen = {lineage_id: reactions.on_departure(history) for lineage_id, history in histories.items()}
    await source_logs.note_gone(
        db, {log: chosen[log.lineage_id] is Reaction.HALT for log in left}, await now(db)
    )

    def runs_that(reaction: Reaction) -> list[Run]:
        return [history.newest for lineage_id, history in histories.items() if chosen[lineage_id] is reaction]

    why = "a reorg removed or changed a log that it had already taken a nonce for"
    for run in {run.workflow_name: run for run in runs_that(Reaction.HALT)}.values():
        await halt_for(db, project, run, why, IncidentKind.REORG)
    await _orphan(db, runs_that(Reaction.ORPHAN))


async def follow_absences(
    db: Connection, revision: Revision, lookups: Sequence[LogLookup], grace: timedelta
) -> None:
    """Acts on a look for logs that were away. The caller holds their workflows' locks."""
    # One to a lineage, since each may change it. The others come up again in the next round.
    by_lineage = {seen.source_log.lineage_id: seen for seen in reversed(lookups)}
    histories = await load_histories(db, by_lineage, lock=True)
    logs = await source_logs.of_lineages(db, by_lineage)
    moment = await now(db)
    await _note_moved_triggers(db, list(by_lineage.values()))

    next_looks = {}
    for lineage_id, seen in by_lineage.items():
        history = histories[lineage_id]
        gone = [log for log in logs[lineage_id] if log.gone_at]
        if seen.log and reactions.counts_as_back(history, is_unchanged=seen.is_unchanged):
            others = [log for log in gone if log.identity != seen.source_log.identity]
            await _take_returned_log(db, revision, history, seen, seen.log, others)
            continue
        away_for = moment - (seen.source_log.gone_at or moment)
        next_looks[seen.source_log] = moment + reactions.time_to_next_look(away_for)
        workflow = revision.project.workflows.get(history.newest.workflow_name)
        absence = Absence(
            is_past_grace=away_for >= grace,
            trigger_is_gone=reactions.has_trigger(gone),
            rolls_back=workflow is not None and workflow.on_reorg == "rollback",
        )
        match reactions.on_absence(history, absence):
            case Reaction.START_OVER:
                await _start_over(db, revision, history.newest, None)
            case Reaction.ROLL_BACK:
                request = RollbackRequest(RollbackCause.REORG, "its log left the chain, and has stayed away")
                await rolling_back.begin(db, history.newest, request)
            case Reaction.ORPHAN:
                await _orphan(db, [history.newest])
    await source_logs.look_again_at(db, next_looks)


async def _note_moved_triggers(db: Connection, lookups: Sequence[LogLookup]) -> None:
    moved = {
        seen.source_log.lineage_id: seen.log.block_number
        for seen in lookups
        if seen.log and seen.source_log.step_key is None
    }
    await runs.note_moved_triggers(db, moved)


async def _orphan(db: Connection, found: Sequence[Run]) -> None:
    error = error_record(ErrorKind.REORG, "a reorg removed or changed a log that this run rests on")
    await settling.settle(db, [Ending(run, RunStatus.ORPHANED, error) for run in found])


async def _take_returned_log(
    db: Connection,
    revision: Revision,
    history: History,
    seen: LogLookup,
    log: Log,
    still_gone: Sequence[SourceLog],
) -> None:
    source_log = seen.source_log
    run = history.newest
    reaction = reactions.on_return(history, still_gone)
    stays_halted = source_log.halting and (not seen.is_unchanged or reaction is Reaction.HALT)
    await source_logs.note_back(db, source_log, place_of(log), halting=stays_halted)
    if reaction is Reaction.HALT:
        await halt_for(db, revision.project, run, "its log came back after its rollback had begun")
        return
    if source_log.halting and not await source_logs.any_halting(db, run.workflow_name):
        await _lift_halt(db, run.workflow_name)
    if reaction is Reaction.START_OVER:
        await _start_over(db, revision, run, None if source_log.step_key else log)
    elif reaction is Reaction.REDO_LOST_SENDS:
        await redo_lost_sends(db, revision.project, history)


async def _lift_halt(db: Connection, name: str) -> None:
    """Ends a reorg's halt, unless the workflow is halted for another reason too."""
    await alerts.resolve_for(db, name, IncidentKind.REORG)
    if not any(
        (incident.kind, incident.workflow_name) == (IncidentKind.HALT, name)
        for incident in await incidents.list_open(db)
    ):
        await pausing.lift(db, name, paused_by_halt=False)


async def _start_over(db: Connection, revision: Revision, run: Run, log: Log | None) -> None:
    """Queues an orphan again from its first step. `log` is its trigger, if that is what came back."""
    name = run.workflow_name
    workflow = revision.project.workflows.get(name)
    if workflow is None or (log and not workflow.trigger.heard_event):
        return
    retriggered = (
        await _retrigger(db, revision.project, workflow, run, log) if log else _Retriggered(run.trigger)
    )
    await source_logs.forget_awaited(db, run.lineage_id)
    run = await resuming.start_over(
        db, run, [], trigger=retriggered.trigger, revision=revision.number, defined_as=name
    )
    if retriggered.ends_as:
        await settling.settle(db, [Ending(run, retriggered.ends_as, retriggered.error)])
    else:
        await concurrency.rekey(db, revision.project, name, [run])


@dataclass(frozen=True)
class _Retriggered:
    trigger: dict[str, Any]
    ends_as: RunStatus | None = None
    error: ErrorRecord | None = None


async def _retrigger(
    db: Connection, project: Project, workflow: Workflow, run: Run, log: Log
) -> _Retriggered:
    """The run's trigger with the log's new values, and how the run ends if the claim gate would not let those in."""
    trigger = run.trigger
    try:
        event = bound(workflow.trigger, run.matrix).heard_event
        assert event is not None
        source = LogSource.of(project, event)
        trigger = source.describe(log, None)
        if not source.event.fits(log.topics):
            raise BadValue(f"the log that came back is no {source.event.name}")
        trigger = source.describe(log, source.event.decode(log.topics, log.data))
        scope = project_scope(project, await accounts.signer_addresses(db), await now(db))
        passes = firings.passes_filter(workflow, {**scope, "trigger": trigger, "matrix": run.matrix or {}})
    except BadValue as error:
        kind = ErrorKind.UNDECODABLE if trigger["args"] is None else ErrorKind.EXPRESSION
        return _Retriggered(trigger, RunStatus.DEAD_LETTER, error_record(kind, str(error)))
    return _Retriggered(trigger, None if passes else RunStatus.SKIPPED)
