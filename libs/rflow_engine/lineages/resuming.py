"""Retry and replay: which steps are taken from the record, and putting the run back in the queue."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from uuid_utils.compat import uuid7

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.step_keys import History
from rflow_engine.runs import concurrency
from rflow_engine.workflows.definitions import Revision
from rflow_journal import run_transitions, runs, sends, source_logs, steps
from rflow_journal.base import Connection, now
from rflow_journal.runs import Run, RunStatus
from rflow_journal.steps import RESULTS, NewAttempt, Outcome, StepAttempt
from rflow_project.models.workflows import Workflow


@dataclass(frozen=True)
class ResumePlan:
    recorded: list[str]
    skipped: list[str]  # added to the file since, ahead of a step that is on the record
    to_run: list[str]


def plan_resume(
    workflow: Workflow, record: Collection[StepAttempt], failed_at: str | None = None
) -> ResumePlan:
    """Going back for a new, earlier step could send what the steps after it never allowed for."""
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
    """The results up to the checkpoint, or up to the last send that is not void if that is later."""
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
    """A send that is not void, whose key the file no longer gives to any step. It could be paid again."""
    for send in history.sends:
        step = workflow.steps_by_id.get(step_keys.step_id_of(send.step_key))
        is_kept = step and step.send_transaction and bool(step.for_each) == step_keys.is_item(send.step_key)
        if not sends.is_void(send) and not is_kept:
            return send.step_key
    return None


async def retry(
    db: Connection,
    revision: Revision,
    name: str,
    failed: Sequence[tuple[History, ResumePlan]],
    **changes: Any,
) -> None:
    """The caller holds the locks of the runs and of their workflow."""
    here = {"revision": revision.number, "defined_as": name, "error": None, "error_kind": None}
    reopened = await run_transitions.reopen(
        db, [history.newest for history, _ in failed], RunStatus.QUEUED, **here, **changes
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
    db: Connection, revision: Revision, parent: Run, inherited: Sequence[StepAttempt], **fields: Any
) -> UUID:
    """The caller holds the locks of the lineage and of its workflow."""
    run_id = uuid7()
    name = parent.workflow_name
    kept = ("workflow_name", "trigger_kind", "trigger", "matrix", "lineage_id", "triggered_at", "moved_to")
    new = {
        **{column: getattr(parent, column) for column in kept},
        "id": run_id,
        "parent_run_id": parent.id,
        "trigger_key": f"replay:{parent.id}",
        "revision": revision.number,
        "defined_as": name,
        "status": RunStatus.QUEUED,
        "blocked": True,
        **fields,
    }
    await runs.add(db, [new])
    await source_logs.forget_awaited(db, parent.lineage_id, but=[done.step_key for done in inherited])
    run = (await runs.lock(db, [run_id]))[run_id]
    workflow = revision.project.workflows[name]
    copies = _copies(inherited, run, inherited=True)
    await steps.add(
        db, [*copies, *_skips(run, workflow, plan_resume(workflow, inherited), len(copies), await now(db))]
    )
    await concurrency.rekey(db, revision.project, name, [run])
    return run_id


async def start_new_life(db: Connection, run: Run, kept: Sequence[StepAttempt], **changes: Any) -> Run:
    """Queues a locked run again with only these steps done. Its earlier steps stay in the journal."""
    (reborn,) = await run_transitions.reopen(
        db, [run], RunStatus.QUEUED, life=run.life + 1, error=None, error_kind=None, **changes
    )
    await steps.add(db, _copies(kept, reborn))
    return reborn


def _skips(run: Run, workflow: Workflow, plan: ResumePlan, after: int, moment: datetime) -> list[NewAttempt]:
    return [
        step_keys.own_attempt(
            run, number, step_id, workflow.steps_by_id[step_id].action, Outcome.SKIPPED, moment
        )
        for number, step_id in enumerate(plan.skipped, start=after + 1)
    ]


def _copies(rows: Sequence[StepAttempt], run: Run, **changes: Any) -> list[NewAttempt]:
    originals = [
        NewAttempt(*(getattr(row, column) for column in NewAttempt.__dataclass_fields__)) for row in rows
    ]
    return [
        replace(row, run_id=run.id, life=run.life, number=number, **changes)
        for number, row in enumerate(originals, start=1)
    ]
