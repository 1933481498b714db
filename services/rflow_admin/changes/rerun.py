"""What retry and replay share: when a lineage may go on, and how the plan describes its course."""

from collections import Counter

from rflow_admin.changes import outcomes
from rflow_admin.changes.base import Context, wrong_state
from rflow_admin.changes.targets import expect_repairable
from rflow_admin.problems import ApiError, Code
from rflow_engine.lineages import resume_plan
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.entries import State
from rflow_engine.lineages.resume_plan import ResumePlan
from rflow_engine.sends.calls import describe_rejection
from rflow_journal import workflows
from rflow_journal.runs import Run
from rflow_journal.statuses import RunStatus
from rflow_project.models.workflows import Workflow


def current_steps(cx: Context, run: Run, account: LineageAccount) -> Workflow:
    """The workflow as the file has it now. Raises unless the lineage may go on."""
    workflow = cx.project.workflows.get(run.workflow_name)
    if workflow is None:
        raise ApiError(Code.DEFINITION_CHANGED, f"{run.workflow_name} is no longer in the project file")
    expect_repairable(run, account)
    if resume_plan.is_being_undone(account):
        raise wrong_state(f"the compensations of run {run.id} have begun, so its steps cannot go on")
    for why in (*account.lost_logs_acted_on, *account.stopping_flags):
        raise wrong_state(f"run {run.id} cannot go on: {why}. Roll it back, or close it.")
    if unknown := [entry.key for entry in account.unknown_sends]:
        raise wrong_state(
            f"nothing shows whether step {', '.join(unknown[:20])} of run {run.id} paid. "
            "Look at the chain, and say so on a retry of this one run, with --paid KEY or --unpaid KEY."
        )
    outcomes.refuse_during_upgrade(cx, account)
    return workflow


def refuse_renames(account: LineageAccount, workflow: Workflow, plan: ResumePlan) -> None:
    """Raises if the plan could repeat something under another step's id."""
    entry = resume_plan.lost_key(account, workflow, plan)
    if entry is None:
        return
    if entry.send and entry.has_acted:
        what = "has sent, and the file no longer has it. Under another id it could be paid again"
    else:
        said = {State.VOID: "has yet to pay", State.DECIDED_AGAINST: "was decided against"}
        did = "was rejected" if entry.rejection else said.get(entry.state, "has run")
        what = f"{did}, and the file has a new step of its kind in its place. Give that step the old id"
    raise ApiError(Code.DEFINITION_CHANGED, f"step {entry.key} {what}.")


def describe(plan: ResumePlan) -> str:
    parts = {"take from the record": plan.recorded, "run": plan.to_run}
    return "; ".join(f"{what} {', '.join(ids) or 'nothing'}" for what, ids in parts.items())


def details_of(plan: ResumePlan) -> dict[str, list[str]]:
    return {
        "recorded": plan.recorded,
        "skipped": plan.skipped,
        "to_run": plan.to_run,
        "may_send": plan.may_send,
    }


def warnings_for(
    workflow: Workflow, plan: ResumePlan, account: LineageAccount, *, is_replay: bool
) -> list[str]:
    """What the operator should know before the plan is applied."""
    steps = [workflow.steps_by_id[step_id] for step_id in plan.to_run]
    keyed = [step.id for step in steps if step.action.facts.has_idempotency_key]
    reached = {entry.step_id for entry in account.entries.values()}
    paid = Counter(entry.step_id for entry in account.live_sends if entry.state is State.TOOK_EFFECT)
    notes = {
        "this will SEND": [
            step.id if step.if_ is True else f"{step.id} (if its condition holds)"
            for step in steps
            if step.id in plan.may_send
        ],
        "these calls are made under the same Idempotency-Key as before": [
            each for each in keyed if each in reached
        ],
        "these calls are made for the first time": [each for each in keyed if each not in reached],
        "these steps are new, and come before one that has run, so they are skipped": plan.skipped,
        "it first waits until these sends are final": [
            entry.key for entry in account.in_state(State.NO_EFFECT)
        ],
        "items that were paid are not paid again": [
            f"{paid[step.id]} of {step.id}" for step in steps if step.for_each and paid[step.id]
        ],
    }
    warnings = [f"{note}: {', '.join(ids[:20])}" for note, ids in notes.items() if ids]
    warnings += [
        f"step {entry.key} was {describe_rejection(entry.rejection)}"
        for entry in account.rejected
        if entry.rejection and entry.step_id in plan.to_run
    ]
    has_completed = account.has_completed or (is_replay and account.newest.status == RunStatus.COMPLETED)
    if workflow.on_failure == "rollback" and plan.to_run and not has_completed:
        warnings.append("if a step fails, on_failure ROLLS the lineage BACK")
    return warnings + [f"it is flagged: {why}" for why in account.flags]


async def pause_warnings(cx: Context, workflow: str) -> list[str]:
    state = await workflows.get(cx.db, workflow)
    if state is None or (cause := workflows.paused_by(state)) is None:
        return []
    if cause == "circuit_breaker":
        return [
            f"the breaker of {workflow} is {state.circuit_state}, so nothing runs until that has closed or been reset"
        ]
    return [f"{workflow} is paused by {cause}, so nothing runs until it is resumed"]
