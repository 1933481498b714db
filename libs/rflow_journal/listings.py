"""Lists for operators: newest first, paged by key so that a page costs the same at any depth."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar
from uuid import UUID

from sqlalchemy import ColumnElement, or_, select, text, union
from sqlalchemy.orm import InstrumentedAttribute

from rflow_journal import cursors, waits
from rflow_journal.approvals import ApprovalOfWorkflow
from rflow_journal.audit import AuditEntry
from rflow_journal.base import AnySelect, Connection, Record, among, rows, select_record
from rflow_journal.cursors import Cursor
from rflow_journal.rehearsals import RehearsalSummary
from rflow_journal.runs import Run, in_lineages, newest_by_workflow
from rflow_journal.sends import IS_OPEN as SEND_IS_OPEN
from rflow_journal.sends import SendOfWorkflow
from rflow_journal.statuses import ApprovalStatus, AuditKind, SendStatus
from rflow_journal.tables.approvals import ApprovalTable
from rflow_journal.tables.audit import AuditedRunTable, AuditTable
from rflow_journal.tables.cursors import CursorTable
from rflow_journal.tables.rehearsals import RehearsalTable
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendAttemptTable, SendTable
from rflow_journal.tables.waits import WaitTable
from rflow_journal.tables.workflows import WorkflowTable
from rflow_journal.waits import WaitOfWorkflow
from rflow_journal.workflows import RUNNING, WorkflowState

_Row = TypeVar("_Row", covariant=True)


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
    record: type[Record],
    query: AnySelect,
    key: InstrumentedAttribute[int],
    workflow: InstrumentedAttribute[Any],
    window: Window,
) -> Page[Record]:
    if window.after is not None:
        query = query.where(key < window.after)
    if window.workflow is not None:
        query = query.where(workflow == window.workflow)
    found = await rows(db, record, query.order_by(key.desc()).limit(window.limit + 1))
    items = found[: window.limit]
    return Page(items, getattr(items[-1], key.key) if len(found) > window.limit else None)


async def runs(
    db: Connection,
    window: Window,
    status: str | None = None,
    tx_hash: str | None = None,
    lineage_ids: Collection[UUID] | None = None,
) -> Page[Run]:
    query = (
        select_record(Run, RunTable)
        if status is None
        else select_record(Run, RunTable).where(RunTable.status == status)
    )
    if lineage_ids is not None:
        query = query.where(in_lineages(lineage_ids))
    if tx_hash:
        query = query.where(await involves(db, tx_hash.lower()))
    elif lineage_ids is None and (status or window.workflow is not None):
        own = query.with_only_columns(RunTable.id)
        own = own if window.after is None else own.where(RunTable.seq < window.after)
        ids = newest_by_workflow(own, window.limit + 1)
        if window.workflow is not None:
            ids = ids.where(WorkflowTable.name == window.workflow)
        query = select_record(Run, RunTable).where(among(RunTable.id, await db.scalars(ids)))
    return await page(db, Run, query, RunTable.seq, RunTable.workflow_name, window)


async def involves(db: Connection, tx_hash: str) -> ColumnElement[bool]:
    """The runs that sent this transaction, or that one of its logs started."""
    signed = (
        select(SendTable.id, SendTable.lineage_id)
        .join(SendAttemptTable)
        .where(SendAttemptTable.tx_hash == tx_hash)
    )
    executed = select(SendTable.id, SendTable.lineage_id).where(
        text("is_carrier AND carriage = 'proposal'"), SendTable.tx_hash == tx_hash
    )
    # A carrier's lineage is itself, or the proposal that it executes.
    ids = [each for found in await db.execute(union(signed, executed)) for each in found]
    sent = select(SendTable.run_id).where(among(SendTable.id, ids) | among(SendTable.carrier_id, ids))
    ranges = [
        (RunTable.workflow_name == cursor.workflow_name)
        & (RunTable.trigger_key > f"{cursor.chain_id}:{tx_hash}:")
        & (RunTable.trigger_key < f"{cursor.chain_id}:{tx_hash};")
        for cursor in await cursors.list_all(db)
    ]
    return or_(RunTable.id.in_(list(await db.scalars(sent))), *ranges)


async def approvals(
    db: Connection, window: Window, include_decided: bool = False
) -> Page[ApprovalOfWorkflow]:
    query = select_record(ApprovalOfWorkflow, ApprovalTable, RunTable)
    if not include_decided:
        query = query.where(ApprovalTable.status == ApprovalStatus.PENDING)
    return await page(db, ApprovalOfWorkflow, query, ApprovalTable.seq, RunTable.workflow_name, window)


async def workflows(db: Connection, window: Window) -> Page[WorkflowState]:
    """A page of the workflows.

    One that has left the file is listed while it is paused, since that still holds its runs.
    """
    query = select_record(WorkflowState, WorkflowTable).where(WorkflowTable.declared | ~RUNNING)
    return await page(db, WorkflowState, query, WorkflowTable.seq, WorkflowTable.name, window)


async def circuits(db: Connection, window: Window, guarded: Collection[str]) -> Page[WorkflowState]:
    has_breaker = among(WorkflowTable.name, guarded) | WorkflowTable.circuit_override.is_not(None)
    query = select_record(WorkflowState, WorkflowTable).where(has_breaker)
    return await page(db, WorkflowState, query, WorkflowTable.seq, WorkflowTable.name, window)


async def active_cursors(db: Connection, window: Window) -> Page[Cursor]:
    return await page(
        db,
        Cursor,
        select_record(Cursor, CursorTable).where(CursorTable.active),
        CursorTable.seq,
        CursorTable.workflow_name,
        window,
    )


async def open_waits(
    db: Connection, window: Window, due_before: datetime | None = None
) -> Page[WaitOfWorkflow]:
    query = select_record(WaitOfWorkflow, WaitTable, RunTable).where(waits.IS_OPEN)
    if due_before:
        query = query.where(WaitTable.deadline < due_before)
    return await page(db, WaitOfWorkflow, query, WaitTable.seq, RunTable.workflow_name, window)


async def sends(
    db: Connection,
    window: Window,
    pending: bool = False,
    recipient: str | None = None,
    since: datetime | None = None,
) -> Page[SendOfWorkflow]:
    query = select_record(SendOfWorkflow, SendTable, RunTable).where(~SendTable.is_carrier)
    if pending:
        query = query.where(SEND_IS_OPEN, SendTable.status.in_([SendStatus.QUEUED, SendStatus.PENDING]))
    if recipient:
        query = query.where(SendTable.recipient == recipient)
    if since:
        query = query.where(SendTable.created_at >= since)
    return await page(db, SendOfWorkflow, query, SendTable.seq, RunTable.workflow_name, window)


@dataclass(frozen=True)
class AuditFilter:
    actor: str | None = None
    action: str | None = None
    since: datetime | None = None
    before: datetime | None = None
    about: Collection[UUID] | None = None  # the ids of runs and their approvals


async def audit(
    db: Connection,
    window: Window,
    kind: AuditKind | None = AuditKind.CHANGE,
    wanted: AuditFilter = AuditFilter(),
) -> Page[AuditEntry]:
    query = select_record(AuditEntry, AuditTable)
    if kind is not None:  # as a literal, so that the planner can see that the partial indexes of changes fit
        query = query.where(text(f"kind = '{AuditKind(kind)}'"))
    if wanted.actor:
        query = query.where(AuditTable.actor.in_({wanted.actor, wanted.actor.lower()}))
    if wanted.action:
        query = query.where(AuditTable.action == wanted.action)
    if wanted.since:
        query = query.where(AuditTable.created_at >= wanted.since)
    if wanted.before:
        query = query.where(AuditTable.created_at < wanted.before)
    if wanted.about is not None:
        linked = select(AuditedRunTable.audit_id).where(among(AuditedRunTable.run_id, wanted.about))
        named = query.with_only_columns(AuditTable.id).where(among(AuditTable.target, map(str, wanted.about)))
        query = query.where(among(AuditTable.id, await db.scalars(union(linked, named))))
    return await page(db, AuditEntry, query, AuditTable.id, AuditTable.workflow_name, window)


async def sessions(db: Connection, window: Window) -> Page[RehearsalSummary]:
    query = select_record(RehearsalSummary, RehearsalTable)
    return await page(db, RehearsalSummary, query, RehearsalTable.seq, RehearsalTable.workflow_name, window)
