"""Lists for operators: newest first, paged by key so that a page costs the same at any depth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Select, or_, select
from sqlalchemy.orm import InstrumentedAttribute

from rflow_journal import cursors
from rflow_journal.approvals import ApprovalRequest, ApprovalStatus
from rflow_journal.base import Connection, rows
from rflow_journal.runs import Run
from rflow_journal.sends import Send, SendAttempt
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


async def runs(db: Connection, window: Window, status: str | None, tx_hash: str | None) -> Page[Run]:
    conditions: list[ColumnElement[bool]] = []
    if status:
        conditions.append(Run.status == status)
    if tx_hash:
        conditions.append(await _involves(db, tx_hash.lower()))
    return await page(db, Run, select(Run).where(*conditions), Run.seq, Run.workflow_name, window)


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
