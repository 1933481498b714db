"""Runs a lineage's compensations, last first. Those that have a result are never run again."""

from typing import Any

from rflow_engine.lineages import rolling_back, step_keys
from rflow_engine.lineages.history import History, load_history
from rflow_engine.lineages.rollback_plan import RollbackPlan, Undo
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import outputs_of
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_executor.runner.progress import Progress
from rflow_executor.runner.stepper import Failed, Job, Stepper, Stop, Waiting
from rflow_journal import sends
from rflow_journal.base import Connection
from rflow_journal.runs import Run
from rflow_journal.statuses import RollbackCause, RunStatus
from rflow_project.models.project import Project


async def roll_back(stepper: Stepper) -> Waiting | Ending:
    """How the run parks or ends, after taking each compensation that has no result yet."""
    run = stepper.run
    # Until such a send is final, nobody knows whether there is anything to undo.
    if any(
        sends.is_in_doubt(send) and not step_keys.is_undo(send.step_key)
        for send in stepper.leased.records.sends
    ):
        return Waiting(
            RunStatus.WAITING_TX,
            Progress.of(run.progress, run.progress["step"] if run.progress else ""),
            None,
        )
    history, found, projects = await stepper.context.database.transact(_read, run)
    rollback = history.rollbacks[-1]
    if found.irreversible and not rollback.allow_partial:
        cause = f"{run.error['message']}. " if run.error else ""
        error = error_record(
            ErrorKind.IRREVERSIBLE,
            f"{cause}It was not rolled back: {found.obstacles}",
            run.error["step_id"] if run.error else None,
        )
        has_begun = rollback.cause == RollbackCause.OPERATOR or any(map(step_keys.is_undo, stepper.outputs))
        return Ending(
            run, RunStatus.ROLLBACK_FAILED if has_begun else RunStatus.DEAD_LETTER, error, rollback=rollback
        )
    outputs = {run_id: outputs_of(attempts) for run_id, attempts in history.attempts.items()}
    for undo in found.undos:
        stop = await _undo(stepper, undo, projects[undo.done.revision], outputs[undo.done.run_id])
        if isinstance(stop, Failed):
            return Ending(run, RunStatus.ROLLBACK_FAILED, stop.error, rollback=rollback)
        if stop:
            return stop
    cause_of_failure = None if rollback.from_status == RunStatus.ROLLBACK_FAILED else run.error
    return Ending(run, RunStatus.ROLLED_BACK, cause_of_failure, rollback=rollback)


async def _undo(stepper: Stepper, undo: Undo, then: Project, outputs: dict[str, Any]) -> Stop | None:
    """Why the compensations of one step cannot go on, or None once all have a result."""
    own: dict[str, Any] = {undo.step.id: undo.done.output}
    scope = {}
    current = stepper.leased.revision
    if step_keys.is_item(undo.done.step_key):
        scope["item"] = outputs[step_keys.items_key(undo.step.id)]["items"][undo.done.step_key.split("/")[2]]
    for task in undo.step.compensate or ():
        key = step_keys.undo_key(undo.done.step_key, task.id)
        if key not in stepper.outputs:
            job = Job(
                task,
                key,
                {**scope, "steps": outputs | own},
                Revision(current.number, _as_it_ran(then, current.project)),
            )
            if stop := await stepper.take(job, Progress.of(stepper.run.progress, key)):
                return stop
        own[task.id] = stepper.outputs[key]
    return None


def _as_it_ran(then: Project, current: Project) -> Project:
    """The project for a compensation: its step's own vars and contracts, with today's means of reaching out."""
    networks = {
        name: current.networks[today]
        for name, network in then.networks.items()
        if (today := current.network_name(network.chain_id))
    }
    means = {
        "signers": current.signers,
        "notifications": current.notifications,
        "secrets": then.secrets | current.secrets,
    }
    return then.model_copy(update={"networks": networks, **means})


async def _read(db: Connection, run: Run) -> tuple[History, RollbackPlan, dict[int, Project]]:
    history = await load_history(db, run)
    found = await rolling_back.load_plan(db, history)
    numbers = {undo.done.revision for undo in found.undos}
    return history, found, {number: (await definitions.load(db, number)).project for number in numbers}
