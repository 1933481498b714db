"""Lists for operators: newest first, paged by key so that a page costs the same at any depth."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Select, or_, select, text
from sqlalchemy.orm import InstrumentedAttribute

from rflow_journal import cursors, waits
from rflow_journal.approvals import ApprovalRequest, ApprovalStatus
from rflow_journal.audit import AuditEntry, AuditKind
from rflow_journal.base import Connection, among, rows
from rflow_journal.cursors import Cursor
from rflow_journal.rehearsals import Rehearsal
from rflow_journal.runs import Run, newest_by_workflow
from rflow_journal.sends import IS_OPEN as SEND_IS_OPEN
from rflow_journal.sends import Send, SendAttempt, SendStatus
from rflow_journal.waits import Wait
from rflow_journal.workflows import RUNNING, WorkflowState

_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Window:
    limit: int
    after: int | None = None
    workflow: str | None = None


@dataclass(frozen=True)
class Page(Generic[_Row]):
    items: Sequence[_Row]
    next: int | None


async def page(
    db: Connection,
    model: type[_Row],
    query: Select[*tuple[Any, ...]],
    key: InstrumentedAttribute[int],
    workflow: InstrumentedAttribute[Any],
    window: Window,
) -> Page[_Row]:
    if window.after is not None:
        query = query.where(key < window.after)
    if window.workflow is not None:
        query = query.where(workflow == window.workflow)
    found = await rows(db, model, query.order_by(key.desc()).limit(window.limit + 1))
    items = found[: window.limit]
    return Page(items, getattr(items[-1], key.key) if len(found) > window.limit else None)


async def runs(
    db: Connection, window: Window, status: str | None = None, tx_hash: str | None = None
) -> Page[Run]:
    query = select(Run) if status is None else select(Run).where(Run.status == status)
    if tx_hash:
        query = query.where(await _involves(db, tx_hash.lower()))
    elif status or window.workflow is not None:
        own = query.with_only_columns(Run.id)
        own = own if window.after is None else own.where(Run.seq < window.after)
        ids = newest_by_workflow(own, window.limit + 1)
        if window.workflow is not None:
            ids = ids.where(WorkflowState.name == window.workflow)
        query = select(Run).where(among(Run.id, await db.scalars(ids)))
    return await page(db, Run, query, Run.seq, Run.workflow_name, window)


async def _involves(db: Connection, tx_hash: str) -> ColumnElement[bool]:
    """The runs that sent this transaction, or that one of its logs started."""
    sent = select(Send.run_id).join(SendAttempt).where(SendAttempt.tx_hash == tx_hash)
    ranges = [
        (Run.workflow_name == cursor.workflow_name)
        & (Run.trigger_key > f"{cursor.chain_id}:{tx_hash}:")
        & (Run.trigger_key < f"{cursor.chain_id}:{tx_hash};")
        for cursor in await cursors.list_all(db)
    ]
    return or_(Run.id.in_(list(await db.scalars(sent))), *ranges)


async def approvals(db: Connection, window: Window, include_decided: bool = False) -> Page[ApprovalRequest]:
    query = select(ApprovalRequest, Run.workflow_name).join(Run)
    if not include_decided:
        query = query.where(ApprovalRequest.status == ApprovalStatus.PENDING)
    return await page(db, ApprovalRequest, query, ApprovalRequest.seq, Run.workflow_name, window)


async def workflows(db: Connection, window: Window) -> Page[WorkflowState]:
    """One that has left the file is listed while it is paused, since that still holds its runs."""
    query = select(WorkflowState).where(WorkflowState.declared | ~RUNNING)
    return await page(db, WorkflowState, query, WorkflowState.seq, WorkflowState.name, window)


async def circuits(db: Connection, window: Window, guarded: Collection[str]) -> Page[WorkflowState]:
    has_breaker = among(WorkflowState.name, guarded) | WorkflowState.circuit_override.is_not(None)
    query = select(WorkflowState).where(has_breaker)
    return await page(db, WorkflowState, query, WorkflowState.seq, WorkflowState.name, window)


async def active_cursors(db: Connection, window: Window) -> Page[Cursor]:
    return await page(
        db, Cursor, select(Cursor).where(Cursor.active), Cursor.seq, Cursor.workflow_name, window
    )


async def open_waits(db: Connection, window: Window, due_before: datetime | None = None) -> Page[Wait]:
    query = select(Wait, Run.workflow_name).join(Run).where(waits.IS_OPEN)
    if due_before:
        query = query.where(Wait.deadline < due_before)
    return await page(db, Wait, query, Wait.seq, Run.workflow_name, window)


async def sends(
    db: Connection,
    window: Window,
    pending: bool = False,
    recipient: str | None = None,
    since: datetime | None = None,
) -> Page[Send]:
    query = select(Send, Run.workflow_name).join(Run)
    if pending:
        query = query.where(SEND_IS_OPEN, Send.status.in_([SendStatus.QUEUED, SendStatus.PENDING]))
    if recipient:
        query = query.where(Send.recipient == recipient)
    if since:
        query = query.where(Send.created_at >= since)
    return await page(db, Send, query, Send.seq, Run.workflow_name, window)


async def audit(
    db: Connection, window: Window, kind: AuditKind | None = AuditKind.CHANGE
) -> Page[AuditEntry]:
    # As a literal, so that the planner can see that the partial index of changes fits.
    query = (
        select(AuditEntry) if kind is None else select(AuditEntry).where(text(f"kind = '{AuditKind(kind)}'"))
    )
    return await page(db, AuditEntry, query, AuditEntry.id, AuditEntry.workflow_name, window)


async def sessions(db: Connection, window: Window) -> Page[Rehearsal]:
    query = select(*(column for column in Rehearsal.__table__.columns if column.key != "request"))
    return await page(db, Rehearsal, query, Rehearsal.seq, Rehearsal.workflow_name, window)
