"""A run that is taken from its executor may have done more than its steps say."""

import itertools
from collections.abc import Sequence

from rflow_engine.lineages import step_keys
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import outputs_of
from rflow_engine.workflows import definitions
from rflow_journal import sends, steps
from rflow_journal.base import Connection, now
from rflow_journal.runs import Run, RunStatus
from rflow_journal.sends import SendStatus
from rflow_journal.steps import NewAttempt, Outcome

_CUT_OFF = "the executor stopped before the reply was stored"


async def record(db: Connection, runs: Sequence[Run], *, will_resume: bool = False) -> None:
    """Notes confirmed sends that have no step yet, and calls whose outcome nobody will learn.

    The caller holds the runs' locks.
    """
    attempts = await steps.of_runs(db, [run.id for run in runs])
    moment = await now(db)
    made = await sends.of_lineages(db, [run.lineage_id for run in runs])
    notes: list[NewAttempt] = []
    for run in runs:
        done = outputs_of(attempts[run.id])
        numbers = itertools.count(len(attempts[run.id]) + 1)
        for send in made[run.lineage_id]:
            if send.status == SendStatus.CONFIRMED and send.step_key not in done:
                result = done[send.step_key] = send.output
                if will_resume:  # its next executor records it
                    continue
                notes.append(
                    step_keys.own_attempt(
                        run,
                        next(numbers),
                        send.step_key,
                        "send_transaction",
                        Outcome.COMPLETED,
                        moment,
                        output=result,
                        revision=send.revision,
                    )
                )
        if run.lease_owner is None or run.status == RunStatus.ROLLING_BACK:
            continue
        workflow = await definitions.workflow_at(db, run.revision, run.defined_as)
        step = next((step for step in workflow.steps if step.id not in done), None)
        if step and step.http_call and not step.http_call.only_reads:
            error = error_record(ErrorKind.INTERRUPTED, _CUT_OFF, step.id, outcome_unknown=True)
            notes.append(
                step_keys.own_attempt(
                    run, next(numbers), step.id, step.action, Outcome.FAILED, moment, error=error
                )
            )
    await steps.add(db, notes)
