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
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.statuses import Outcome, RunStatus, SendStatus
from rflow_journal.steps import NewAttempt
from rflow_project.models.action import Effect

_CUT_OFF = "the executor stopped before the reply was stored"


async def record(db: Connection, runs: Sequence[Run], *, will_resume: bool = False) -> None:
    """Records confirmed sends that have no step yet, and calls whose outcome nobody will learn.

    The caller holds the runs' locks. A run that will resume leaves its sends for its next executor to record.
    """
    attempts = await steps.of_runs(db, [run.id for run in runs])
    moment = await now(db)
    made = await sends.of_lineages(db, [run.lineage_id for run in runs])
    notes: list[NewAttempt] = []
    for run in runs:
        done = set(outputs_of(attempts[run.id]))
        numbers = itertools.count(len(attempts[run.id]) + 1)
        for send in made[run.lineage_id]:
            if send.status == SendStatus.CONFIRMED and send.step_key not in done:
                done.add(send.step_key)
                if not will_resume:
                    kind = await _kind_that_made(db, send, run)
                    note = engine_attempt(run, next(numbers), send.step_key, kind, Outcome.COMPLETED, moment)
                    notes.append(replace(note, output=send.output, revision=send.revision))
        if run.lease_owner is None or run.status == RunStatus.ROLLING_BACK:
            continue
        workflow = await definitions.workflow_at(db, run.revision, run.defined_as)
        step = next((step for step in workflow.steps if step.id not in done), None)
        if step and step.action.effect is Effect.REQUEST:
            note = engine_attempt(run, next(numbers), step.id, step.action.kind, Outcome.FAILED, moment)
            error = error_record(ErrorKind.INTERRUPTED, _CUT_OFF, step.id, outcome_unknown=True)
            notes.append(replace(note, error=error))
    await steps.add(db, notes)


async def _kind_that_made(db: Connection, send: Send, run: Run) -> str:
    """The kind of the action behind a send. One whose step is gone from the file counts as a plain send."""
    workflow = await definitions.workflow_at(db, run.revision, run.defined_as)
    task = step_keys.task_of(workflow, send.step_key)
    return task.action.kind if task and task.is_send else "send_transaction"
