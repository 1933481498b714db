"""Putting a lineage back in the queue: a retry, a replay, or a new start after a reorg."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Unpack
from uuid import UUID

from uuid_utils.compat import uuid7

from rflow_engine.lineages import idempotency
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.history import engine_attempt
from rflow_engine.lineages.resume_plan import ResumePlan
from rflow_engine.runs import concurrency, interruptions
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.workflows.definitions import Revision
from rflow_journal import (
    approvals,
    lineage_notes,
    moves,
    rollbacks,
    run_transitions,
    runs,
    sends,
    source_logs,
    steps,
    waits,
)
from rflow_journal.base import Connection, now
from rflow_journal.documents import ReplayOrigin
from rflow_journal.run_transitions import RunChanges, Settlement
from rflow_journal.runs import NewRun, Run
from rflow_journal.statuses import RESULTS, Outcome, RunStatus
from rflow_journal.steps import NewAttempt, StepAttempt
from rflow_project.models.workflows import Workflow


@dataclass(frozen=True, slots=True)
class Retry:
    """All that a retry needs of its plan. A bulk change holds thousands, so it has no account."""

    run: Run
    kept: int  # how many attempts stay on the record
    rewritten: Sequence[StepAttempt] | None  # those, unless they are the whole record
    skipped: Sequence[str]
    trigger: dict[str, Any] | None  # a new one, if the run's own has only now been decoded

    @classmethod
    def of(cls, account: LineageAccount, plan: ResumePlan, trigger: dict[str, Any]) -> "Retry":
        run = account.newest
        rewritten = None if len(plan.kept) == len(account.record) else plan.kept
        return cls(run, len(plan.kept), rewritten, plan.skipped, None if trigger == run.trigger else trigger)


async def retry(db: Connection, revision: Revision, name: str, retries: Sequence[Retry]) -> None:
    """Queues a workflow's failed runs again under the current steps. The caller holds their locks."""
    await runs.set_triggers(db, {each.run.id: each.trigger for each in retries if each.trigger is not None})
    found = [
        each.run if each.rewritten is None else await rewrite(db, each.run, each.rewritten)
        for each in retries
    ]
    changes = RunChanges(revision=revision.number, defined_as=name, error=None, error_kind=None)
    reopened = {run.id: run for run in await run_transitions.reopen(db, found, moves.RETRY, **changes)}
    workflow = revision.project.workflows[name]
    moment = await now(db)
    skips = []
    for each in retries:
        skips += _skips(reopened[each.run.id], workflow, each.skipped, each.kept, moment)
    await steps.add(db, skips)
    await lineage_notes.clear_notices(db, [run.lineage_id for run in found])
    await concurrency.rekey(db, revision.project, name, list(reopened.values()))


async def rewrite(db: Connection, run: Run, kept: Sequence[StepAttempt]) -> Run:
    """A locked, settled run with only these steps on its record. Its earlier ones stay in the journal."""
    renewed = await run_transitions.begin_new_life(db, run)
    await steps.add(db, _copies(kept, renewed))
    return renewed


async def replay(
    db: Connection,
    revision: Revision,
    account: LineageAccount,
    plan: ResumePlan,
    trigger: dict[str, Any],
    origin: ReplayOrigin,
) -> UUID:
    """The id of a new run of the lineage, which begins with the plan's record.

    The caller holds the lineage's locks.
    """
    parent = account.newest
    name = parent.workflow_name
    new = NewRun(
        id=uuid7(),
        workflow_name=name,
        trigger_key=f"replay:{parent.id}",
        trigger_kind=parent.trigger_kind,
        trigger=trigger,
        live_trigger=parent.live_trigger,
        given_key=None,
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
        key_space=parent.key_space and idempotency.space_of_lineage(parent),
    )
    await runs.add(db, [new])
    # A log that has been acted on stays watched, though its wait is made again.
    acted_on = [
        log.step_key for log in account.history.source_logs if log.step_key and account.relied_on(log)
    ]
    await source_logs.forget_awaited(db, parent.lineage_id, but=[*acted_on, *_completed(plan.kept)])
    run = (await runs.lock(db, [new.id]))[new.id]
    workflow = revision.project.workflows[name]
    copies = [replace(copy, inherited=True) for copy in _copies(plan.kept, run)]
    skips = _skips(run, workflow, plan.skipped, len(plan.kept), await now(db))
    await steps.add(db, [*copies, *skips])
    await lineage_notes.clear_notices(db, [parent.lineage_id])
    await _stop_watching_waits(db, parent, plan.kept)
    await concurrency.rekey(db, revision.project, name, [run])
    return new.id


async def start_over(
    db: Connection, run: Run, kept: Sequence[StepAttempt], **changes: Unpack[RunChanges]
) -> Run:
    """The locked run, queued again with only these steps done. Its earlier steps stay in the journal.

    A rollback that it was in is called off, so the caller must know that nothing has been compensated.
    """
    if run.progress and not run.lease_owner:  # it may be between two tries of a poll
        await interruptions.record(db, [run], will_resume=True)
    move = moves.START_OVER
    if run.status == RunStatus.ROLLING_BACK:
        move = moves.CALL_OFF_ROLLBACK
        why = error_record(ErrorKind.REORG, "a reorg changed what it was for, so it was called off")
        await rollbacks.finish(db, [Settlement(run, RunStatus.DEAD_LETTER, why)])
    for family in (sends, waits, approvals):
        await family.withdraw(db, [run.id])
    await source_logs.forget_awaited(db, run.lineage_id, but=_completed(kept))
    await _stop_watching_waits(db, run, kept)
    changes |= RunChanges(life=run.life + 1, error=None, error_kind=None)
    (restarted,) = await run_transitions.reopen(db, [run], move, **changes)
    await steps.add(db, _copies(kept, restarted))
    return restarted


async def _stop_watching_waits(db: Connection, run: Run, kept: Sequence[StepAttempt]) -> None:
    """Forgets the time-outs of waits that will be made again."""
    made = await waits.watched_in_lineage(db, run.lineage_id)
    done = _completed(kept)
    await waits.stop_watching(db, [wait.id for wait in made if wait.step_key not in done])


def _completed(kept: Sequence[StepAttempt]) -> set[str]:
    return {done.step_key for done in kept if done.outcome in RESULTS}


def _skips(
    run: Run, workflow: Workflow, skipped: Sequence[str], kept: int, moment: datetime
) -> list[NewAttempt]:
    """A skipped attempt for each step that the plan passes over."""
    return [
        engine_attempt(
            run, number, step_id, workflow.steps_by_id[step_id].action.kind, Outcome.SKIPPED, moment
        )
        for number, step_id in enumerate(skipped, start=kept + 1)
    ]


def _copies(attempts: Sequence[StepAttempt], run: Run) -> list[StepAttempt]:
    """The attempts as the first of this run's present life."""
    return [
        replace(attempt, run_id=run.id, life=run.life, number=number)
        for number, attempt in enumerate(attempts, start=1)
    ]
