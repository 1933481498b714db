"""What retry and replay share: when a lineage may go on, and how the plan describes its course."""

from collections import Counter
from contextlib import suppress
from typing import Any

from rflow_admin.changes.base import Context, wrong_state
from rflow_admin.changes.targets import expect_settled_and_newest
from rflow_admin.problems import ApiError, Code
from rflow_chain.hexes import to_bytes
from rflow_engine.lineages import resume_plan, rolling_back, step_keys
from rflow_engine.lineages.history import History
from rflow_engine.lineages.resume_plan import ResumePlan
from rflow_engine.runs.scope import project_scope, run_scope
from rflow_engine.triggers import firings
from rflow_engine.triggers.sources import LogSource
from rflow_journal import accounts, sends
from rflow_journal.base import now
from rflow_journal.runs import Run
from rflow_journal.statuses import RunStatus, SendStatus
from rflow_project.models.binding import bound
from rflow_project.models.workflows import Workflow
from rflow_project.triggers import TRIGGERS
from rflow_values.errors import BadValue


async def current_steps(cx: Context, run: Run, history: History) -> Workflow:
    """The workflow as the file has it now. Raises unless the lineage may go on under it."""
    workflow = cx.project.workflows.get(run.workflow_name)
    if workflow is None:
        raise ApiError(Code.DEFINITION_CHANGED, f"{run.workflow_name} is no longer in the project file")
    expect_settled_and_newest(run, history)
    # Even a compensation that failed or was cut short may have acted.
    began_undoing = any(rollback.status != RunStatus.DEAD_LETTER for rollback in history.rollbacks)
    if began_undoing and (await rolling_back.load_plan(cx.db, history)).undos:
        raise wrong_state(f"the compensations of run {run.id} have begun, so its steps cannot go on")
    if key := resume_plan.lost_send(workflow, history):
        detail = (
            f"step {key} has sent, and the file no longer has it. Under another id it could be paid again."
        )
        raise ApiError(Code.DEFINITION_CHANGED, detail)
    return workflow


async def vetted_trigger(
    cx: Context, run: Run, history: History, workflow: Workflow
) -> dict[str, Any] | None:
    """The trigger to go on with, or None if its event does not pass `where`.

    A run that was a dead letter from its claim on has yet to be decoded and filtered.
    """
    trigger: dict[str, Any] = run.trigger
    is_a_log = TRIGGERS[run.trigger_kind].facts.is_a_log
    if any(history.attempts.values()) or history.sends or not is_a_log or not workflow.trigger.heard_event:
        return trigger
    if trigger["args"] is None:
        with suppress(BadValue):
            event = LogSource.of(cx.project, bound(workflow.trigger.heard_event, run.matrix)).event
            if event.fits(trigger["topics"]):
                trigger = {**trigger, "args": event.decode(trigger["topics"], to_bytes(trigger["data"]))}
        if trigger["args"] is None:
            raise wrong_state(
                f"the log of run {run.id} still does not decode. Correct the ABI, or use `runs dismiss`."
            )
    scope = project_scope(cx.project, await accounts.signer_addresses(cx.db), await now(cx.db))
    try:
        return (
            trigger
            if firings.passes_filter(workflow, scope | run_scope(run, {}) | {"trigger": trigger})
            else None
        )
    except BadValue as error:
        raise wrong_state(f"the trigger of run {run.id} still fails: {error}") from None


def describe(plan: ResumePlan) -> str:
    parts = {"take from the record": plan.recorded, "run": plan.to_run}
    return "; ".join(f"{what} {', '.join(ids) or 'nothing'}" for what, ids in parts.items())


def warnings_for(workflow: Workflow, plan: ResumePlan, history: History) -> list[str]:
    steps = [workflow.steps_by_id[step_id] for step_id in plan.to_run]
    notes = {
        "this will SEND": [step.id for step in steps if step.is_send],
        "these calls are made under the same Idempotency-Key as before": [
            step.id for step in steps if step.action.facts.has_idempotency_key
        ],
        "these steps are new, and come before one that has run, so they are skipped": plan.skipped,
        "it first waits until these sends are final": [
            send.step_key for send in history.sends if sends.is_in_doubt(send)
        ],
    }
    paid = Counter(
        step_keys.step_id_of(send.step_key)
        for send in history.sends
        if send.status == SendStatus.CONFIRMED and not step_keys.is_undo(send.step_key)
    )
    notes["items that were paid are not paid again"] = [
        f"{paid[step.id]} of {step.id}" for step in steps if step.for_each and paid[step.id]
    ]
    return [f"{note}: {', '.join(ids[:20])}" for note, ids in notes.items() if ids]
