"""A run taken from its executor may have been in the middle of a call."""

from collections.abc import Sequence

from rflow_engine import definitions
from rflow_engine.failures import ErrorKind, error_record
from rflow_engine.scope import outputs_of
from rflow_journal import steps
from rflow_journal.base import Connection, now
from rflow_journal.runs import Run
from rflow_journal.steps import NewAttempt, Outcome


async def record(db: Connection, runs: Sequence[Run]) -> None:
    """Notes each HTTP call whose outcome nobody will learn. The caller holds the runs' locks."""
    attempts, moment, notes = await steps.of_runs(db, [run.id for run in runs]), await now(db), []
    for run in runs:
        done = outputs_of(attempts[run.id])
        workflow = await definitions.workflow_at(db, run.revision, run.defined_as)
        step = next((step for step in workflow.steps if step.id not in done), None)
        if step and step.http_call and not step.http_call.only_reads:
            error = error_record(
                ErrorKind.INTERRUPTED,
                "the executor stopped before the reply was stored",
                step.id,
                outcome_unknown=True,
            )
            number = len(attempts[run.id]) + 1
            origin = (run.revision, run.revision, run.defined_as)
            notes.append(
                NewAttempt(run.id, number, step.id, step.action, Outcome.FAILED, None, error, *origin, moment)
            )
    await steps.add(db, notes)
