"""Runs, in a list and one at a time."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, WithJsonSchema

from rflow_admin.problems import ApiError, Code
from rflow_admin.views.approvals import Decision, decision_of
from rflow_admin.views.common import ErrorView, ItemPage, view_of
from rflow_admin.views.sends import SendView, send_views
from rflow_admin.views.waiting_for import run_waits_for
from rflow_engine.lineages import idempotency, step_keys
from rflow_engine.lineages.account import LineageAccount, load_account
from rflow_engine.lineages.entries import State
from rflow_engine.lineages.step_keys import external_id
from rflow_engine.results import outcome
from rflow_engine.results.outcome import Paid
from rflow_journal import audit, runs, sends
from rflow_journal.base import Connection
from rflow_journal.lineage_notes import Closure
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.statuses import RESULTS, Outcome, RunStatus, SendStatus
from rflow_journal.steps import StepAttempt
from rflow_values.time_share import TimeShare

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
    state: Annotated[str, WithJsonSchema({"type": "string", "enum": list(map(str, State))})]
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
    key: str
    output: Any
    paid: Paid
    """Of the lineage as a whole, as is `final`."""
    final: bool
    waiting_for: str | None
    """What holds an unfinished run, in words."""
    steps: list[StepView]
    lineage: list[UUID]
    """The original run and its replays, oldest first."""
    replay_metadata: Any
    flags: list[str]
    """What the lineage has done that the chain no longer justifies."""
    closed: Closed | None
    item_counts: dict[str, dict[str, int]]
    """For each for_each, its items that have begun, by status."""
    next_items: int | None
    approvals: list[Decision]
    """Of the lineage, oldest first."""
    started_by: list[str]
    """Who has triggered it by hand or through the API, or replayed it."""


def closed_view(closure: Closure | None) -> Closed | None:
    return Closed(by=closure.actor, reason=closure.reason, at=closure.closed_at) if closure else None


def run_summary(run: Run) -> RunSummary:
    return view_of(RunSummary, run)


async def find_run(db: Connection, run_id: UUID) -> Run:
    if (run := await runs.get(db, run_id)) is None:
        raise ApiError(Code.NOT_FOUND, f"there is no run {run_id}")
    return run


async def run_detail(db: Connection, run: Run, page: ItemPage) -> RunDetail:
    return await detail_in(db, await load_account(db, run), run, page)


async def detail_in(db: Connection, account: LineageAccount, run: Run, page: ItemPage) -> RunDetail:
    by_step = _attempts_by_step(account, run)
    items = [key for key in by_step if step_keys.is_item(key)]
    listed = set(page.of(items)) | (by_step.keys() - items)
    counts: dict[str, Counter[str]] = {}
    for key in items:
        if not step_keys.is_undo(key):
            counts.setdefault(step_keys.step_id_of(key), Counter())[_status(run, key, by_step[key])] += 1

    made = account.history.sends
    held = next((send for send in made if send.status == SendStatus.QUEUED), None)
    wanted = [
        send.id
        for send in made
        if step_keys.owner_of(send.step_key) in listed or send is held or _may_wait(send)
    ]
    transactions: dict[str, list[SendView]] = {}
    for send in await send_views(db, await sends.with_workflows(db, wanted)):
        transactions.setdefault(step_keys.owner_of(send.step_id), []).append(send)

    def step_view(key: str, attempts: list[StepAttempt]) -> StepView:
        last = attempts[-1] if attempts else None
        return StepView(
            id=key,
            action=last and last.action,
            status=_status(run, key, attempts),
            external_id=external_id(run.lineage_id, key)
            if key in transactions
            else idempotency.key_of(run, key),
            state=account.entry(key).state,
            inherited=bool(last and last.inherited),
            output=last and _output(last, page),
            error=last and last.error,
            attempts=[AttemptView.model_validate(attempt, from_attributes=True) for attempt in attempts],
            transactions=transactions.get(key, []),
        )

    # Newest first, since what holds a top-up holds its sweep.
    notes = [
        (key, send.waiting_for)
        for key, own in transactions.items()
        for send in reversed(own)
        if send.waiting_for
    ]
    starters = await audit.starters_of(db, [run.lineage_id], with_rollbacks=False)
    return view_of(
        RunDetail,
        run,
        steps=[step_view(key, own) async for key, own in TimeShare().each(by_step.items()) if key in listed],
        lineage=[member.id for member in account.history.runs],
        key=outcome.key_of(account.history.runs[0]),
        output=run.output if run.status == RunStatus.COMPLETED else None,
        paid=outcome.paid(account),
        final=outcome.is_final(account),
        flags=account.flags,
        closed=closed_view(account.closure),
        waiting_for=await run_waits_for(db, run, notes),
        item_counts=counts,
        approvals=[decision_of(request) for request in account.history.approvals],
        started_by=starters.get(run.lineage_id, []),
        next_items=page.next(len(items)),
    )


def _attempts_by_step(account: LineageAccount, run: Run) -> dict[str, list[StepAttempt]]:
    """The attempts under each key that the run has reached. One that is under way may have none."""
    by_step: dict[str, list[StepAttempt]] = {}
    for attempt in account.attempts_of(run):
        by_step.setdefault(attempt.step_key, []).append(attempt)
    if run.progress and run.progress["step"]:
        by_step.setdefault(run.progress["step"], [])
    for send in account.history.sends:
        if send.run_id == run.id:
            by_step.setdefault(step_keys.owner_of(send.step_key), [])
    return by_step


def _status(run: Run, key: str, attempts: list[StepAttempt]) -> str:
    is_current = run.progress is not None and key == run.progress["step"]
    if not attempts or (is_current and attempts[-1].outcome not in RESULTS):
        return run.status
    return _STATUSES.get(attempts[-1].outcome, attempts[-1].outcome)


def _may_wait(send: Send) -> bool:
    return send.waiting_for is not None or (send.status != SendStatus.PENDING and sends.is_in_doubt(send))


def _output(attempt: StepAttempt, page: ItemPage) -> Any:
    """The attempt's output. A for_each's list and its results are cut to the page."""
    if attempt.action != step_keys.FOR_EACH or attempt.output is None:
        return attempt.output
    if isinstance(attempt.output, list):
        return page.of(attempt.output)
    return {"items": dict(page.of(attempt.output["items"].items()))}
