"""The things that a reorg does to a run: flag it, or put it back in the queue. The caller holds its workflow's lock."""

from collections.abc import Sequence

from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.lineages import resuming
from rflow_engine.lineages.account import LineageAccount, load_account
from rflow_engine.reorgs import reactions
from rflow_engine.reorgs.reactions import Reaction
from rflow_engine.runs import concurrency, interruptions, settling
from rflow_engine.workflows import pausing
from rflow_journal import lineage_notes, notify, run_transitions, runs, slots
from rflow_journal.base import Connection
from rflow_journal.notify import Topic
from rflow_journal.runs import Run
from rflow_journal.slots import Assignment
from rflow_project.models.project import Project


async def halt_for(
    db: Connection, project: Project, run: Run, why: str, kind: IncidentKind = IncidentKind.HALT
) -> None:
    """Halts the run's workflow. Only a halt of the kind REORG is lifted by a log's return."""
    message = f"see run {run.id}: {why}. `rflowctl doctor` lists every flagged run"
    await pausing.halt(db, project, run.workflow_name, message, kind)


async def flag(db: Connection, project: Project, run: Run, why: str, *, stops_lineage: bool = False) -> None:
    """Flags the run's lineage, and halts its workflow."""
    await lineage_notes.flag(db, run.lineage_id, why, stops_lineage=stops_lineage)
    await halt_for(db, project, run, why)


async def requeue(db: Connection, project: Project, restarted: Sequence[Run]) -> None:
    """Puts runs of one workflow that have started over under its concurrency limit, as if they had just come."""
    name = restarted[0].workflow_name
    await concurrency.rekey(db, project, name, restarted)
    rule = project.workflows[name].concurrency
    if rule and rule.on_conflict == "supersede":
        keyed = await runs.lock(db, [run.id for run in restarted])
        await settling.settle(db, await concurrency.arbitrate(db, name, rule, list(keyed.values())))


async def redo_from(db: Connection, project: Project, account: LineageAccount, step_id: str) -> None:
    """Has the lineage's newest run do this step and those after it again."""
    run = await resuming.start_over(db, account.newest, reactions.record_before(account, step_id))
    if run.workflow_name in project.workflows:
        await concurrency.rekey(db, project, run.workflow_name, [run])
    else:
        await slots.reassign(db, [Assignment(run.id, None, must_wait=False)])
        await notify.send(db, Topic.RUNS)


async def note_changed_step(
    db: Connection, project: Project, run: Run, step_id: str, matters_from: str | None, what: str
) -> None:
    """Has a locked lineage take a step's new result, or flags it if it has acted on the old one."""
    # A call that an executor is making at this moment counts as made.
    if run.lease_owner:
        await interruptions.record(db, [run], will_resume=True)
    account = await load_account(db, run)
    reaction = reactions.on_changed_step(account, matters_from=matters_from)
    if reaction is Reaction.HALT:
        await flag(db, project, run, f"{what}, and the earlier result has been acted on", stops_lineage=True)
        if run.lease_owner:
            await run_transitions.take_from_executor(db, run)
    elif reaction is Reaction.REDO_FROM_STEP:
        await redo_from(db, project, account, step_id)
