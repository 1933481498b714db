"""Runs, in a list and one at a time."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.problems import ApiError, Code
from rflow_admin.views.common import ErrorView, view_of
from rflow_admin.views.sends import SendView, send_views
from rflow_admin.views.waiting_for import run_waits_for
from rflow_engine.lineages.account import load_account
from rflow_engine.lineages.entries import State
from rflow_engine.lineages.step_keys import external_id
from rflow_journal import runs, sends
from rflow_journal.base import Connection
from rflow_journal.runs import Run
from rflow_journal.statuses import RESULTS, Outcome, RunStatus
from rflow_journal.steps import StepAttempt

_STATUSES: dict[str, str] = {Outcome.CONTINUED: Outcome.FAILED}


class RunSummary(BaseModel):
    id: UUID
    workflow: str
    status: RunStatus
    trigger_kind: str
    trigger_key: str
    trigger: Any
    matrix: dict[str, Any] | None
    error: ErrorView | None
    parent_run_id: UUID | None
    lineage_id: UUID
    revision: int
    created_at: datetime
    settled_at: datetime | None


class AttemptView(BaseModel):
    outcome: Outcome
    error: ErrorView | None
    started_at: datetime
    finished_at: datetime


class StepView(BaseModel):
    id: str
    action: str | None
    status: str
    external_id: UUID
    state: State
    """What the lineage as a whole knows of this step."""
    inherited: bool
    output: Any
    error: ErrorView | None
    attempts: list[AttemptView]
    transactions: list[SendView]


class Closed(BaseModel):
    by: str
    reason: str
    at: datetime


class RunDetail(RunSummary):
    waiting_for: str | None
    """What holds an unfinished run, in words."""
    steps: list[StepView]
    lineage: list[UUID]
    """The original run and its replays, oldest first."""
    replay_metadata: Any
    flags: list[str]
    """What the lineage has done that the chain no longer justifies."""
    closed: Closed | None


def run_summary(run: Run) -> RunSummary:
    return view_of(RunSummary, run)


async def find_run(db: Connection, run_id: UUID) -> Run:
    if (run := await runs.get(db, run_id)) is None:
        raise ApiError(Code.NOT_FOUND, f"there is no run {run_id}")
    return run


async def run_detail(db: Connection, run: Run) -> RunDetail:
    account = await load_account(db, run)
    by_step: dict[str, list[StepAttempt]] = {}
    for attempt in account.attempts_of(run):
        by_step.setdefault(attempt.step_key, []).append(attempt)
    current = run.progress["step"] if run.progress else None
    if current:
        by_step.setdefault(current, [])
    transactions: dict[str, list[SendView]] = {}
    for send in await send_views(db, await sends.of_lineage(db, run.lineage_id)):
        transactions.setdefault(send.step_id, []).append(send)
        if send.run_id == run.id:
            by_step.setdefault(send.step_id, [])

    def step_view(key: str, attempts: list[StepAttempt]) -> StepView:
        last = attempts[-1] if attempts else None
        is_open = last is None or (key == current and last.outcome not in RESULTS)
        return StepView(
            id=key,
            action=last and last.action,
            status=run.status if is_open or last is None else _STATUSES.get(last.outcome, last.outcome),
            external_id=external_id(run.lineage_id, key),
            state=account.entry(key).state,
            inherited=bool(last and last.inherited),
            output=last and last.output,
            error=last and last.error,
            attempts=[AttemptView.model_validate(attempt, from_attributes=True) for attempt in attempts],
            transactions=transactions.get(key, []),
        )

    members = [member.id for member in account.history.runs]
    closure = account.closure
    notes = [
        (key, send.waiting_for) for key, made in transactions.items() for send in made if send.waiting_for
    ]
    return view_of(
        RunDetail,
        run,
        steps=[step_view(*step) for step in by_step.items()],
        lineage=members,
        flags=account.flags,
        closed=closure and Closed(by=closure.actor, reason=closure.reason, at=closure.closed_at),
        waiting_for=await run_waits_for(db, run, notes),
    )
