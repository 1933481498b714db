"""Runs a lineage's compensations, last first. Those that have a result are never run again."""

from collections import deque
from typing import Any

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.rollback_plan import RollbackPlan, Undo, plan_rollback
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.workflows.definitions import Revision
from rflow_executor.runner.jobs import Failed, Job, Stop, Waiting
from rflow_executor.runner.progress import Progress
from rflow_executor.runner.records import PlannedRollback
from rflow_executor.runner.stepper import Stepper
from rflow_journal.rollbacks import Rollback
from rflow_journal.runs import Run
from rflow_journal.statuses import RollbackCause, RunStatus
from rflow_project.models.project import Project


async def roll_back(stepper: Stepper) -> Waiting | Ending:
    """How the run parks or ends, after taking each compensation that has no result yet."""
    run = stepper.run
    records = stepper.leased.records
    journal = stepper.context.writer
    # Until such a send is final, nobody knows whether there is anything to undo.
    if not all(map(step_keys.is_undo, records.sends.in_doubt.values())):
        step = run.progress["step"] if run.progress else ""
        return Waiting(RunStatus.WAITING_TX, Progress.of(run.progress, step), None)
    rollback = await journal.last_rollback(run)
    if records.rollback is None or records.rollback.rollback_id != rollback.id:
        account = await journal.account(run)
        plan = plan_rollback(account)
        if refusal := _refusal(run, account, plan, rollback):
            return refusal
        numbers = {undo.revision for undo in plan.undos}
        projects = {number: (await journal.revision(number)).project for number in numbers}
        records.rollback = PlannedRollback(rollback.id, deque(plan.undos), projects)

    undos = records.rollback.undos
    while undos:
        await stepper.share.pace()
        stop = await _undo(stepper, undos[0], records.rollback.projects[undos[0].revision])
        if isinstance(stop, Failed):
            return Ending(run, RunStatus.ROLLBACK_FAILED, stop.error, rollback=rollback)
        if stop:
            return stop
        undos.popleft()
    cause_of_failure = None if rollback.from_status == RunStatus.ROLLBACK_FAILED else run.error
    return Ending(run, RunStatus.ROLLED_BACK, cause_of_failure, rollback=rollback)


def _refusal(run: Run, account: LineageAccount, plan: RollbackPlan, rollback: Rollback) -> Ending | None:
    """The run's end, if nothing may be compensated."""
    if not (obstacle := _obstacle(account, plan, rollback)):
        return None
    cause = f"{run.error['message']}. " if run.error else ""
    step_id = run.error["step_id"] if run.error else None
    error = error_record(ErrorKind.IRREVERSIBLE, f"{cause}It was not rolled back: {obstacle}", step_id)
    has_begun = rollback.cause == RollbackCause.OPERATOR or any(map(step_keys.is_undo, account.entries))
    return Ending(
        run, RunStatus.ROLLBACK_FAILED if has_begun else RunStatus.DEAD_LETTER, error, rollback=rollback
    )


def _obstacle(account: LineageAccount, plan: RollbackPlan, rollback: Rollback) -> str | None:
    """Why nothing may be compensated, if that is so."""
    if rollback.cause == RollbackCause.FAILURE and account.has_completed:
        return "its lineage had completed, so only an operator can ask for that"
    return plan.obstacles if plan.irreversible and not rollback.allow_partial else None


async def _undo(stepper: Stepper, undo: Undo, then: Project) -> Stop | None:
    """Why the compensations of one step cannot go on, or None once all have a result."""
    outputs = undo.earlier_outputs
    own: dict[str, Any] = {undo.step.id: undo.output}
    scope = {}
    current = stepper.leased.revision
    if step_keys.is_item(undo.key):
        scope["item"] = outputs[step_keys.items_key(undo.step.id)]["items"][step_keys.item_name(undo.key)]
    for task in undo.step.compensate or ():
        key = step_keys.undo_key(undo.key, task.id)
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
        "address_sets": then.address_sets | current.address_sets,
        "notifications": current.notifications,
        "secrets": then.secrets | current.secrets,
        "config": current.config,
        "functions": current.functions or then.functions,
    }
    return then.model_copy(update={"networks": networks, **means})
