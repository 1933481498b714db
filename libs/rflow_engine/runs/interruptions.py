"""A run that is taken from its executor may have done more than its steps say."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.history import engine_attempt
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import outputs_of
from rflow_engine.workflows import definitions
from rflow_journal import sends, steps
from rflow_journal.base import Connection, now
from rflow_journal.documents import ErrorRecord
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.statuses import Outcome, RunStatus
from rflow_journal.steps import NewAttempt, StepAttempt
from rflow_project.models.action import Effect
from rflow_project.models.steps import Step
from rflow_project.models.workflows import Workflow

_CUT_OFF = "the executor stopped before the reply was stored"


def polled_request(run: Run, workflow: Workflow) -> str | None:
    """The key of the call that the run is polling, if it is. That has been made, though no attempt says so yet."""
    if not (run.progress and run.progress["state"]):
        return None
    task = step_keys.task_of(workflow, run.progress["step"])
    return run.progress["step"] if task and task.poll and task.action.effect is Effect.REQUEST else None


def unfinished_poll(step_id: str) -> ErrorRecord:
    message = "it was stopped between two tries of its poll"
    return error_record(ErrorKind.INTERRUPTED, message, step_id, outcome_unknown=True)


async def record(db: Connection, runs: Sequence[Run], *, will_resume: bool = False) -> None:
    """Records confirmed sends that have no step yet, and calls whose outcome nobody will learn.

    The caller holds the runs' locks. A run that will resume leaves its sends for its next executor to record.
    """
    attempts = await steps.of_runs(db, [run.id for run in runs])
    moment = await now(db)
    made = await sends.of_lineages(db, [run.lineage_id for run in runs])
    origins = {(run.revision, run.defined_as) for run in runs}
    written = {origin: await definitions.workflow_at(db, *origin) for origin in origins}
    notes: list[NewAttempt] = []
    for run in runs:
        workflow = written[run.revision, run.defined_as]
        done = set(outputs_of(attempts[run.id]))
        numbers = itertools.count(len(attempts[run.id]) + 1)
        for send in made[run.lineage_id]:
            if sends.took_effect(send) and not send.is_top_up and send.step_key not in done:
                done.add(send.step_key)
                if not will_resume:
                    kind = _kind_that_made(send, workflow)
                    note = engine_attempt(run, next(numbers), send.step_key, kind, Outcome.COMPLETED, moment)
                    notes.append(replace(note, output=send.output, revision=send.revision))
        if run.status == RunStatus.ROLLING_BACK or not (run.lease_owner or run.progress):
            continue
        step = next((step for step in workflow.steps if step.id not in done), None)
        if (
            step
            and step.action.effect is Effect.REQUEST
            and not step.action.is_decided_in_journal
            and (run.lease_owner or polled_request(run, workflow))
        ):
            error = unfinished_poll(step.id)
            if run.lease_owner:
                error = error_record(ErrorKind.INTERRUPTED, _CUT_OFF, step.id, outcome_unknown=True)
            for key in _keys_underway(step, attempts[run.id]):
                note = engine_attempt(run, next(numbers), key, step.action.kind, Outcome.FAILED, moment)
                notes.append(replace(note, error=error))
    await steps.add(db, notes)


def _keys_underway(step: Step, attempts: Sequence[StepAttempt]) -> list[str]:
    """The step's key, or those of its items that may have begun. Items are taken in order, `parallel` at a time."""
    if step.for_each is None:
        return [step.id]
    outputs = outputs_of(attempts)
    frozen = outputs.get(step_keys.items_key(step.id), {"items": ()})
    left = [key for item in frozen["items"] if (key := step_keys.item_key(step.id, item)) not in outputs]
    tried = {attempt.step_key for attempt in attempts}
    return [key for key in left if key in tried] + [key for key in left if key not in tried][
        : step.for_each.parallel
    ]


def _kind_that_made(send: Send, workflow: Workflow) -> str:
    """The kind of the action behind a send. One whose step is gone from the file counts as a plain send."""
    task = step_keys.task_of(workflow, send.step_key)
    return task.action.kind if task and task.is_send else "send_transaction"
