"""What a retry or a replay takes from the record and what it runs. Its plan and its apply both use this one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.entries import Entry, State
from rflow_engine.lineages.rollback_plan import plan_rollback
from rflow_engine.runs.scope import outputs_of
from rflow_journal.statuses import RESULTS
from rflow_journal.steps import StepAttempt
from rflow_project.models.steps import Step, Task
from rflow_project.models.workflows import Workflow


@dataclass(frozen=True)
class ResumePlan:
    kept: Sequence[StepAttempt]  # the record that the run goes on with
    recorded: list[str]
    skipped: list[str]  # never reached, and now ahead of a step that is on the record
    to_run: list[str]
    may_send: list[str]


def plan_retry(account: LineageAccount, workflow: Workflow) -> ResumePlan:
    """The plan for going on from where the newest run failed, under these steps."""
    error = account.newest.error
    kept = account.standing_record
    return _plan(account, workflow, kept, _resume_at(workflow, kept, error["step_id"] if error else None))


def plan_replay(account: LineageAccount, workflow: Workflow, checkpoint: int) -> ResumePlan:
    """The plan for a new run from the checkpoint, or from the last send that is not void if that is later."""
    results = [
        done
        for done in account.standing_record
        if done.outcome in RESULTS and not step_keys.is_undo(done.step_key)
    ]
    numbers = {done.step_key: done.number for done in results}
    last = max([checkpoint, *(numbers.get(entry.step_id, math.inf) for entry in account.live_sends)])
    resume = _resume_at(workflow, [done for done in results if done.number <= last])
    passed = {step.id for step in workflow.steps[:resume]}
    binding = decisions_not_to_send(account)
    kept = [
        done
        for done in results
        if done.number <= last or step_keys.step_id_of(done.step_key) in passed or done.step_key in binding
    ]
    return _plan(account, workflow, kept, resume)


def decisions_not_to_send(account: LineageAccount) -> set[str]:
    """The keys of the results that say a send was not to be made. They bind once the lineage has paid.

    Otherwise a change of vars could make it take the other branch too. A for_each with no live send is one decision.
    """
    if not account.live_sends:
        return set()
    paying = {entry.step_id for entry in account.live_sends}
    steps = account.workflow.steps_by_id
    done = {each.step_key for each in account.standing_record if each.outcome in RESULTS}
    declined = {key for key in done if key in steps and steps[key].is_send and key not in paying}
    return {key for key in done if step_keys.step_id_of(key) in declined and not step_keys.is_undo(key)}


def is_being_undone(account: LineageAccount) -> bool:
    """Whether a rollback has ended all going on. Even a compensation that failed or was cut short may have acted."""
    return bool(
        account.rollbacks and (plan_rollback(account).undos or any(map(step_keys.is_undo, account.entries)))
    )


def _resume_at(workflow: Workflow, kept: Sequence[StepAttempt], failed_at: str | None = None) -> int:
    """The place of the first step that nothing on the record comes after."""
    ids = [step.id for step in workflow.steps]
    done = {attempt.step_key for attempt in kept if attempt.outcome in RESULTS}
    begun = {step_keys.step_id_of(key) for key in done}
    resume = max(
        (place + (step_id in done) for place, step_id in enumerate(ids) if step_id in begun), default=0
    )
    return min(resume, ids.index(failed_at)) if failed_at in ids else resume


def _plan(
    account: LineageAccount, workflow: Workflow, kept: Sequence[StepAttempt], resume: int
) -> ResumePlan:
    done = {attempt.step_key for attempt in kept if attempt.outcome in RESULTS}
    reached = _reached(account)
    # Going back for a step that was added ahead of the record could send what the later ones never allowed for.
    skipped = [step.id for step in workflow.steps[:resume] if step.id not in done and step.id not in reached]
    to_run = [step for step in workflow.steps if step.id not in done and step.id not in skipped]
    return ResumePlan(
        kept=kept,
        recorded=[step.id for step in workflow.steps if step.id in done],
        skipped=skipped,
        to_run=[step.id for step in to_run],
        may_send=[step.id for step in to_run if step.is_send and _has_unpaid(account, step, kept)],
    )


def _has_unpaid(account: LineageAccount, step: Step, kept: Sequence[StepAttempt]) -> bool:
    """Whether the step, or any item of it that has no result, has yet to pay."""
    keys = {step.id}
    if step.for_each:
        outputs = outputs_of(kept)
        if (frozen := outputs.get(step_keys.items_key(step.id))) is None:
            return True
        keys = {step_keys.item_key(step.id, key) for key in frozen["items"]} - outputs.keys()
    return any(account.entry(key).state is not State.TOOK_EFFECT for key in keys)


def _reached(account: LineageAccount) -> set[str]:
    return {entry.step_id for entry in account.entries.values()}


def lost_key(account: LineageAccount, workflow: Workflow, plan: ResumePlan) -> Entry | None:
    """An entry whose key no step has any more, so that the plan could do its work again or leave it undone."""
    reached = _reached(account)
    has_paid = bool(account.live_sends)
    skips_a_send = any(workflow.steps_by_id[each].is_send for each in plan.skipped)
    for entry in account.entries.values():
        if entry.is_undo or not (entry.task or entry.send):
            continue
        step = workflow.steps_by_id.get(entry.step_id)
        has_its_shape = step is not None and step_keys.is_item(entry.key) == (step.for_each is not None)
        if entry.send and entry.has_acted:
            if not (step and step.is_send and has_its_shape):
                return entry
        elif entry.send and entry.state is State.VOID and step is None and skips_a_send:
            return entry
        elif entry.task and _binds(entry, entry.task, has_paid=has_paid):
            kind = entry.task.action.kind
            # Only a completion tells the shape, since a rejection is of the whole step.
            if step and step.action.kind == kind and (has_its_shape or entry.state is not State.TOOK_EFFECT):
                continue
            # A new step of its kind is what a rename looks like.
            fresh = [each for each in plan.to_run if each not in reached or each == entry.step_id]
            if any(workflow.steps_by_id[each].action.kind == kind for each in fresh):
                return entry
    return None


def _binds(entry: Entry, task: Task, *, has_paid: bool) -> bool:
    """Whether it must not happen again under another id: a call, a wait that took a log, or a no to a send."""
    took_a_log = task.action.takes_a_log and entry.state is State.TOOK_EFFECT
    is_declined = task.is_send and has_paid and entry.state is State.DECIDED_AGAINST
    return entry.has_acted or took_a_log or is_declined or entry.rejection is not None
