"""The rollback log."""

import math
from collections import Counter
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import ErrorView, ItemPage, view_of
from rflow_engine.lineages import step_keys
from rflow_engine.lineages.account import LineageAccount, load_account
from rflow_engine.lineages.rollback_plan import has_left_something, plan_rollback
from rflow_journal.base import Connection
from rflow_journal.runs import Run
from rflow_journal.statuses import Outcome, RunStatus
from rflow_values.time_share import TimeShare


class CompensationView(BaseModel):
    step_id: str
    """The step that it undoes."""
    key: str
    action: str
    outcome: Outcome
    output: Any
    error: ErrorView | None
    finished_at: datetime


class RollbackView(BaseModel):
    id: int
    run_id: UUID
    status: RunStatus
    cause: str
    """operator, failure or reorg."""
    actor: str
    reason: str | None
    metadata: Any
    allow_partial: bool
    left_out: list[str]
    checkpoint_restored: bool
    error: ErrorView | None
    compensations: list[CompensationView]
    compensation_counts: dict[str, int]
    """By outcome."""
    next_items: int | None
    requested_at: datetime
    reversed_at: datetime | None


def _is_wholly_undone(account: LineageAccount, run: Run) -> bool:
    """Whether a rollback that has ended left nothing standing that could not be undone, and no compensation failed."""
    if run.pruned:
        return not has_left_something(account, run)
    undone = (attempt for attempt in account.attempts_of(run) if step_keys.is_undo(attempt.step_key))
    return not plan_rollback(account).irreversible and all(
        each.outcome != Outcome.CONTINUED for each in undone
    )


async def rollback_log(db: Connection, run: Run, page: ItemPage) -> list[RollbackView]:
    return await rollbacks_in(await load_account(db, run), run, page)


async def rollbacks_in(account: LineageAccount, run: Run, page: ItemPage) -> list[RollbackView]:
    """The run's rollbacks, newest first."""
    left_out = (
        list(plan_rollback(account).irreversible) if account.history.rollbacks and not run.pruned else []
    )
    undone = [attempt for attempt in account.attempts_of(run) if step_keys.is_undo(attempt.step_key)]
    is_whole = bool(account.history.rollbacks) and _is_wholly_undone(account, run)
    views = []
    until = math.inf
    for rollback in reversed(
        [rollback for rollback in account.history.rollbacks if rollback.run_id == run.id]
    ):
        is_done = rollback.status == RunStatus.ROLLED_BACK
        own = [attempt for attempt in undone if rollback.after_attempt < attempt.number <= until]
        compensations = [
            view_of(
                CompensationView,
                attempt,
                step_id=step_keys.step_id_of(attempt.step_key),
                key=attempt.step_key,
            )
            async for attempt in TimeShare().each(page.of(own))
        ]
        until = rollback.after_attempt
        views.append(
            view_of(
                RollbackView,
                rollback,
                metadata=rollback.details,
                left_out=left_out,
                checkpoint_restored=is_done and is_whole,
                compensations=compensations,
                compensation_counts=Counter(attempt.outcome for attempt in own),
                next_items=page.next(len(own)),
                reversed_at=rollback.finished_at if is_done else None,
            )
        )
    return views
