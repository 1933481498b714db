"""Carries out what follows when a reorg takes runs' logs away, and when those stay away or come back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from uuid import UUID

from rflow_chain.log_identity import payload_digest
from rflow_chain.records import Log
from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.lineages import resuming, rolling_back
from rflow_engine.lineages.account import LineageAccount, load_account, load_accounts
from rflow_engine.reorgs import reactions, restarts
from rflow_engine.reorgs.reactions import Absence, Reaction
from rflow_engine.reorgs.remined_sends import redo_lost_sends
from rflow_engine.reorgs.retriggering import Retriggered, retrigger
from rflow_engine.results import publishing
from rflow_engine.runs import settling
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.workflows import pausing
from rflow_engine.workflows.definitions import Revision
from rflow_journal import incidents, runs, signals, source_logs, workflows
from rflow_journal.base import Connection, now
from rflow_journal.rollbacks import RollbackRequest
from rflow_journal.run_transitions import RunChanges
from rflow_journal.runs import Run
from rflow_journal.source_logs import LogPlace, SourceLog
from rflow_journal.statuses import RollbackCause, RunStatus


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


async def note_departures(db: Connection, revision: Revision, lookups: Sequence[LogLookup]) -> None:
    """Orphans, restarts or flags the lineages whose logs a reorg has just removed or changed.

    The caller holds their workflows' locks.
    """
    moved = {seen.source_log: place_of(seen.log) for seen in lookups if seen.log and seen.is_unchanged}
    await source_logs.note_moved(db, moved)
    await _note_moved_triggers(db, lookups)

    left: dict[UUID, list[SourceLog]] = {}
    for seen in lookups:
        if not seen.is_unchanged:
            left.setdefault(seen.source_log.lineage_id, []).append(seen.source_log)
    if not left:
        return
    await runs.lock_lineages(db, left)
    await source_logs.note_gone(db, [log for logs in left.values() for log in logs], await now(db))
    accounts = await load_accounts(db, left)
    chosen = {
        lineage_id: reactions.on_departure(accounts[lineage_id], logs) for lineage_id, logs in left.items()
    }
    for lineage_id, reaction in chosen.items():
        if reaction is Reaction.REDO_FROM_STEP:
            ids = [step.id for step in accounts[lineage_id].workflow.steps]
            step_id = min(
                (str(log.step_key) for log in left[lineage_id]),
                key=lambda key: ids.index(key) if key in ids else 0,
            )
            what = f"the log that step {step_id} waited for has left the chain or changed"
            await restarts.note_changed_step(
                db, revision.project, accounts[lineage_id].newest, step_id, step_id, what
            )
    await _orphan(
        db,
        revision,
        [accounts[each].newest for each, reaction in chosen.items() if reaction is Reaction.ORPHAN],
    )

    # Read again, since ending a run records the call that it was in the middle of.
    halting = [
        account
        for lineage_id, account in (await load_accounts(db, left)).items()
        if chosen[lineage_id] is Reaction.HALT or any(map(account.relied_on, account.gone_logs))
    ]
    await source_logs.halt_for(db, [log for account in halting for log in left[account.newest.lineage_id]])
    why = "a reorg removed or changed a log that it had already acted on"
    for run in {account.newest.workflow_name: account.newest for account in halting}.values():
        await restarts.halt_for(db, revision.project, run, why, IncidentKind.REORG)
    await publishing.note_changed(db, left)


async def follow_absences(
    db: Connection, revision: Revision, lookups: Sequence[LogLookup], grace: timedelta
) -> None:
    """Acts on a look for logs that were away. The caller holds their workflows' locks."""
    # One to a lineage, since each may change it. The others come up again in the next round.
    by_lineage = {seen.source_log.lineage_id: seen for seen in reversed(lookups)}
    accounts = await load_accounts(db, by_lineage, lock=True)
    moment = await now(db)
    await _note_moved_triggers(db, list(by_lineage.values()))

    next_looks = {}
    has_restarted = False
    for lineage_id, seen in by_lineage.items():
        # A run that starts over or is orphaned can supersede or revive another.
        account = (
            await load_account(db, accounts[lineage_id].newest) if has_restarted else accounts[lineage_id]
        )
        source_log = next(
            (log for log in account.gone_logs if log.identity == seen.source_log.identity), None
        )
        if source_log is None:  # an operator has closed or replayed it since the look began
            continue
        if seen.log and reactions.counts_as_back(account, source_log, is_unchanged=seen.is_unchanged):
            await _take_returned_log(db, revision, account, replace(seen, source_log=source_log), seen.log)
            has_restarted = True
            continue
        away_for = moment - (source_log.gone_at or moment)
        next_looks[source_log] = moment + reactions.time_to_next_look(away_for)
        workflow = revision.project.workflows.get(account.newest.workflow_name)
        rolls_back = workflow is not None and workflow.on_reorg == "rollback"
        reaction = reactions.on_absence(
            account, Absence(is_past_grace=away_for >= grace, rolls_back=rolls_back)
        )
        has_restarted |= reaction is not Reaction.NOTHING
        match reaction:
            case Reaction.START_OVER:
                await _start_over(db, revision, account, None)
            case Reaction.ROLL_BACK:
                request = RollbackRequest(RollbackCause.REORG, "its log left the chain, and has stayed away")
                await rolling_back.begin(db, account.newest, request)
            case Reaction.ORPHAN:
                await _orphan(db, revision, [account.newest])
    await source_logs.look_again_at(db, next_looks)
    if has_restarted:
        await publishing.note_changed(db, by_lineage)


async def _note_moved_triggers(db: Connection, lookups: Sequence[LogLookup]) -> None:
    moved = {
        seen.source_log.lineage_id: seen.log.block_number
        for seen in lookups
        if seen.log and seen.source_log.step_key is None
    }
    await runs.note_moved_triggers(db, moved)


async def _orphan(db: Connection, revision: Revision, found: Sequence[Run]) -> None:
    """Orphans runs that have paid nothing, and brings back those that they had superseded."""
    if not found:
        return
    error = error_record(ErrorKind.REORG, "a reorg removed or changed a log that this run rests on")
    await settling.settle(db, [Ending(run, RunStatus.ORPHANED, error) for run in found])
    rivals = [run.id for run in await runs.of_lineages(db, [run.lineage_id for run in found])]
    for run in await runs.superseded_by(db, rivals):
        account = await load_account(db, run, lock=True)
        if account.newest.status != RunStatus.SUPERSEDED or account.closure or account.newest.pruned:
            continue
        if reactions.has_trigger(account.gone_logs) or any(map(account.relied_on, account.gone_logs)):
            await _orphan(db, revision, [account.newest])
        else:
            await _start_over(db, revision, account, None)


async def _take_returned_log(
    db: Connection, revision: Revision, account: LineageAccount, seen: LogLookup, log: Log
) -> None:
    source_log = seen.source_log
    run = account.newest
    reaction = reactions.on_return(account, source_log)
    stays_halted = source_log.halting and (not seen.is_unchanged or reaction is Reaction.HALT)
    await source_logs.note_back(db, source_log, place_of(log), halting=stays_halted)
    if reaction is Reaction.HALT:
        await restarts.flag(db, revision.project, run, "its log came back after its rollback had begun")
        return
    if source_log.halting and not await source_logs.any_halting(db, run.workflow_name):
        await _lift_halt(db, run.workflow_name)
    if reaction is Reaction.START_OVER:
        await _start_over(db, revision, account, None if source_log.step_key else log)
    elif reaction is Reaction.REDO_LOST_SENDS:
        await redo_lost_sends(db, revision.project, account)


async def _lift_halt(db: Connection, name: str) -> None:
    """Ends a reorg's halt, unless the workflow is halted for another reason too."""
    await alerts.resolve_for(db, name, IncidentKind.REORG)
    if not any(
        (incident.kind, incident.workflow_name) == (IncidentKind.HALT, name)
        for incident in await incidents.list_open(db)
    ):
        await pausing.lift(db, name, paused_by_halt=False)


async def _start_over(db: Connection, revision: Revision, account: LineageAccount, log: Log | None) -> None:
    """Queues an orphaned or superseded run again from its first step. `log` is its trigger, if that came back."""
    run = account.newest
    name = run.workflow_name
    workflow = revision.project.workflows.get(name)
    if workflow is None or (log and not workflow.trigger.facts.is_a_log):
        return
    retriggered = (
        await retrigger(db, revision.project, workflow, run, log) if log else Retriggered(run.trigger)
    )
    changes = RunChanges(trigger=retriggered.trigger)
    # One that has made a call or met a rejection stays under its steps, so that a rename cannot get around those.
    if not account.acted_after(None) and not account.rejected:
        changes |= RunChanges(revision=revision.number, defined_as=name)
    if retriggered.says_otherwise(run):  # they were answers about the old values
        await signals.forget(db, run.lineage_id)
    run = await resuming.start_over(db, run, [], **changes)
    if retriggered.ends_as:
        await settling.settle(db, [Ending(run, retriggered.ends_as, retriggered.error)])
    else:
        await restarts.requeue(db, revision.project, [run])
