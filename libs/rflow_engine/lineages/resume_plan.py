"""Which steps a retry or a replay takes from the record, and which it runs."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.history import History
from rflow_journal import sends
from rflow_journal.statuses import RESULTS
from rflow_journal.steps import StepAttempt
from rflow_project.models.workflows import Workflow


@dataclass(frozen=True)
class ResumePlan:
    recorded: list[str]
    skipped: list[str]  # added to the file since, ahead of a step that is on the record
    to_run: list[str]


def plan_resume(
    workflow: Workflow, record: Collection[StepAttempt], failed_at: str | None = None
) -> ResumePlan:
    """What becomes of each of the workflow's steps, given these results.

    A step that was added ahead of one on the record is skipped. Going back for it could send what the steps after
    it never allowed for.
    """
    ids = [step.id for step in workflow.steps]
    done = {attempt.step_key for attempt in record if attempt.outcome in RESULTS}
    begun = {step_keys.step_id_of(key) for key in done}
    resume = max(
        (place + (step_id in done) for place, step_id in enumerate(ids) if step_id in begun), default=0
    )
    if failed_at in ids:
        resume = min(resume, ids.index(failed_at))
    return ResumePlan(
        recorded=[step_id for step_id in ids if step_id in done],
        skipped=[step_id for step_id in ids[:resume] if step_id not in done],
        to_run=[step_id for step_id in ids[resume:] if step_id not in done],
    )


def inheritance(history: History, checkpoint: int) -> list[StepAttempt]:
    """The results that a replay keeps: up to the checkpoint, or to the last send that is not void if that is later."""
    results = [
        attempt
        for attempt in history.attempts[history.newest.id]
        if attempt.outcome in RESULTS and not step_keys.is_undo(attempt.step_key)
    ]
    numbers = {attempt.step_key: attempt.number for attempt in results}
    paid = [step_keys.step_id_of(send.step_key) for send in history.sends if not sends.is_void(send)]
    last = max([checkpoint, *(numbers.get(step_id, math.inf) for step_id in paid)])
    return [attempt for attempt in results if attempt.number <= last]


def lost_send(workflow: Workflow, history: History) -> str | None:
    """The key of a send that is not void and that no step in the file has any more, if there is one.

    Under its step's new id it could be paid again.
    """
    for send in history.sends:
        step = workflow.steps_by_id.get(step_keys.step_id_of(send.step_key))
        is_kept = step and step.is_send and bool(step.for_each) == step_keys.is_item(send.step_key)
        if not sends.is_void(send) and not is_kept:
            return send.step_key
    return None
