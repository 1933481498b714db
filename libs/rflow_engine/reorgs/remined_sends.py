"""Sends that a reorg undid, and that then ended otherwise than their runs have on record.

The caller holds the locks of their lineages and workflows.
"""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from rflow_engine.lineages import resuming, step_keys
from rflow_engine.lineages.account import LineageAccount, load_account, load_accounts
from rflow_engine.lineages.entries import Entry, State
from rflow_engine.reorgs import reactions, restarts
from rflow_engine.reorgs.reactions import Reaction
from rflow_engine.runs import concurrency, interruptions, settling
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import outputs_of
from rflow_engine.workflows import definitions
from rflow_journal import lineage_notes, run_transitions
from rflow_journal.base import Connection
from rflow_journal.documents import SendOutput
from rflow_journal.sends import Send
from rflow_journal.statuses import RunStatus
from rflow_project.models.project import Project
from rflow_values import exact_json


async def note_void_sends(db: Connection, lineage_ids: Collection[UUID]) -> None:
    """Acts on sends of these lineages that have just become void."""
    project = (await definitions.load(db)).project
    for account in (await load_accounts(db, lineage_ids)).values():
        # A payment waits for its log to return, but a compensation is owed whether that does or not.
        if account.rollbacks or not account.gone_logs:
            await redo_lost_sends(db, project, account)


async def redo_lost_sends(db: Connection, project: Project, account: LineageAccount) -> None:
    """Takes steps off the record whose sends a reorg has made void or unknown."""
    run = account.newest
    reaction = reactions.on_lost_sends(account, is_declared=run.workflow_name in project.workflows)
    if reaction is Reaction.NOTHING:
        return
    first = account.lost_sends[0]
    then = first.send.error["message"] if first.send and first.send.error else "it had no effect"
    why = f"a reorg undid the transaction of step {first.key}, and then {then}"
    if reaction is Reaction.HALT:
        if why not in account.flags:
            await restarts.flag(db, project, run, why)
        return
    if run.lease_owner:
        await interruptions.record(db, [run], will_resume=True)
        account = await load_account(db, run)
    if misled := sorted(account.readers_of_lost_sends & account.steps_that_acted):
        await restarts.flag(db, project, run, f"{why}. Step {', '.join(misled)} had acted on its result")
    restarted = await resuming.start_over(db, run, account.standing_record)
    if reaction is Reaction.START_OVER:
        await concurrency.rekey(db, project, run.workflow_name, [restarted])
        return
    is_unknown = any(entry.state is State.UNKNOWN for entry in account.lost_sends)
    kind = ErrorKind.OUTCOME_UNKNOWN if is_unknown else ErrorKind.REORG
    error = error_record(kind, why, first.step_id, outcome_unknown=is_unknown)
    await settling.settle(db, [Ending(restarted, RunStatus.DEAD_LETTER, error)])


async def note_mined_again(db: Connection, mined: Sequence[Send]) -> None:
    """Acts on sends that have been mined without reverting, which may be after their runs have settled."""
    project = (await definitions.load(db)).project
    mined = [send for send in mined if not send.is_top_up]
    for lineage_id, account in (await load_accounts(db, {send.lineage_id for send in mined})).items():
        entries = [account.entries[send.step_key] for send in mined if send.lineage_id == lineage_id]
        recorded = outputs_of(account.record)
        if late := [
            entry for entry in entries if entry.key not in recorded and entry.state is not State.NO_EFFECT
        ]:
            await _note_late_payments(db, project, account, late)
            account = await load_account(db, account.newest)
        changed = [
            entry.key
            for entry in entries
            if entry.state is State.TOOK_EFFECT and entry.send and entry.send.output and entry.key in recorded
            if _events_differ(recorded[entry.key], entry.send.output)
        ]
        if changed:
            await _note_other_events(db, project, account, changed)
            account = await load_account(db, account.newest)
        if any(entry.state is State.UNKNOWN for entry in account.lost_sends):
            await redo_lost_sends(db, project, account)


def _events_differ(recorded: Any, output: SendOutput) -> bool:
    return exact_json.digest((recorded or {}).get("events")) != exact_json.digest(output["events"])


async def _note_late_payments(
    db: Connection, project: Project, account: LineageAccount, late: Sequence[Entry]
) -> None:
    """Records sends that had failed, and succeeded when they were mined again."""
    run = account.newest
    if run.settled_at:
        await interruptions.record(db, [run])
        paid = "has PAID after all" if late[0].state is State.TOOK_EFFECT else "may have PAID after all"
        if late[0].send and late[0].send.was_undone:
            await restarts.flag(
                db, project, run, f"it is {run.status}, but after a reorg step {late[0].key} {paid}"
            )
        else:  # the plan of its cancel said that this could happen, so nothing is halted
            why = f"it is {run.status}, but its proposal was executed, and step {late[0].key} {paid}"
            await lineage_notes.flag(db, run.lineage_id, why, stops_lineage=False)
    elif run.status == RunStatus.ROLLING_BACK and not any(entry.is_undo for entry in late):
        await interruptions.record(db, [await run_transitions.take_from_executor(db, run)])


async def _note_other_events(
    db: Connection, project: Project, account: LineageAccount, keys: Sequence[str]
) -> None:
    """Has whatever reads these sends' outputs see the events that they now have."""
    workflow = account.workflow
    ids = [step.id for step in workflow.steps]
    changed = {step_keys.step_id_of(key) for key in keys if not step_keys.is_undo(key)}
    read = [step_id for step_id in ids if step_id in changed and workflow.is_read(step_id)]
    if not read:
        return
    readers = set().union(*(workflow.steps_that_read(step_id) for step_id in read))
    first_reader = min((ids.index(step_id) for step_id in readers), default=len(ids))
    what = f"the transaction of step {read[0]} was mined again with other events"
    await restarts.note_changed_step(db, project, account.newest, read[0], ids[first_reader - 1], what)
