"""Putting a lineage back in the queue: a retry, a replay, or a new start after a reorg."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Unpack
from uuid import UUID

from uuid_utils.compat import uuid7

from rflow_engine.lineages.history import History, engine_attempt
from rflow_engine.lineages.resume_plan import ResumePlan, plan_resume
from rflow_engine.runs import concurrency
from rflow_engine.workflows.definitions import Revision
from rflow_journal import moves, run_transitions, runs, source_logs, steps
from rflow_journal.base import Connection, now
from rflow_journal.documents import ReplayOrigin
from rflow_journal.run_transitions import RunChanges
from rflow_journal.runs import NewRun, Run
from rflow_journal.statuses import Outcome, RunStatus
from rflow_journal.steps import NewAttempt, StepAttempt
from rflow_project.models.workflows import Workflow


async def retry(
    db: Connection,
    revision: Revision,
    name: str,
    failed: Sequence[tuple[History, ResumePlan]],
    trigger: dict[str, Any] | None = None,
) -> None:
    """Queues failed runs again under the current steps, and with `trigger` in place of theirs if it is given.

    The caller holds the locks of the runs and of their workflow.
    """
    changes = RunChanges(revision=revision.number, defined_as=name, error=None, error_kind=None)
    if trigger is not None:
        changes["trigger"] = trigger
    reopened = await run_transitions.reopen(
        db, [history.newest for history, _ in failed], moves.RETRY, **changes
    )
    by_id = {run.id: run for run in reopened}
    workflow = revision.project.workflows[name]
    moment = await now(db)
    skips = []
    for history, plan in failed:
        run = by_id[history.newest.id]
        skips += _skips(run, workflow, plan, len(history.attempts[run.id]), moment)
    await steps.add(db, skips)
    await concurrency.rekey(db, revision.project, name, reopened)


async def replay(
    db: Connection,
    revision: Revision,
    parent: Run,
    inherited: Sequence[StepAttempt],
    trigger: dict[str, Any],
    origin: ReplayOrigin,
) -> UUID:
    """The id of a new run of the parent's lineage, which begins with these results.

    The caller holds the locks of the lineage and of its workflow.
    """
    name = parent.workflow_name
    new = NewRun(
        id=uuid7(),
        workflow_name=name,
        trigger_key=f"replay:{parent.id}",
        trigger_kind=parent.trigger_kind,
        trigger=trigger,
        matrix=parent.matrix,
        lineage_id=parent.lineage_id,
        parent_run_id=parent.id,
        replay_metadata=origin,
        revision=revision.number,
        defined_as=name,
        status=RunStatus.QUEUED,
        concurrency_key=None,
        blocked=True,
        due_at=None,
        triggered_at=parent.triggered_at,
        moved_to=parent.moved_to,
    )
    await runs.add(db, [new])
    await source_logs.forget_awaited(db, parent.lineage_id, but=[done.step_key for done in inherited])
    run = (await runs.lock(db, [new.id]))[new.id]
    workflow = revision.project.workflows[name]
    copies = [replace(copy, inherited=True) for copy in _copies(inherited, run)]
    skips = _skips(run, workflow, plan_resume(workflow, inherited), len(copies), await now(db))
    await steps.add(db, [*copies, *skips])
    await concurrency.rekey(db, revision.project, name, [run])
    return new.id


async def start_over(
    db: Connection, run: Run, kept: Sequence[StepAttempt], **changes: Unpack[RunChanges]
) -> Run:
    """The locked run, queued again with only these steps done. Its earlier steps stay in the journal."""
    changes |= RunChanges(life=run.life + 1, error=None, error_kind=None)
    (restarted,) = await run_transitions.reopen(db, [run], moves.START_OVER, **changes)
    await steps.add(db, _copies(kept, restarted))
    return restarted


def _skips(run: Run, workflow: Workflow, plan: ResumePlan, after: int, moment: datetime) -> list[NewAttempt]:
    """A skipped attempt for each step that the plan passes over."""
    return [
        engine_attempt(
            run, number, step_id, workflow.steps_by_id[step_id].action.kind, Outcome.SKIPPED, moment
        )
        for number, step_id in enumerate(plan.skipped, start=after + 1)
    ]


def _copies(attempts: Sequence[StepAttempt], run: Run) -> list[StepAttempt]:
    """The attempts as the first of this run's present life."""
    return [
        replace(attempt, run_id=run.id, life=run.life, number=number)
        for number, attempt in enumerate(attempts, start=1)
    ]
