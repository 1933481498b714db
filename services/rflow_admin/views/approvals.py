"""Approvals."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.problems import ApiError, Code
from rflow_admin.views.common import ItemPage, Listing, listing, view_of
from rflow_admin.views.totals import Total, total_views
from rflow_engine.sends.calls import calls_in, describe_call
from rflow_journal import approvals, listings
from rflow_journal.approvals import ApprovalOfWorkflow, ApprovalRequest
from rflow_journal.base import Connection
from rflow_journal.listings import Window
from rflow_journal.statuses import ApprovalStatus


class Rejection(BaseModel):
    by: str
    reason: str | None
    at: datetime


class ApprovalView(BaseModel):
    id: UUID
    run_id: UUID
    workflow: str
    step_id: str
    status: ApprovalStatus
    summary: str
    call: dict[str, Any]
    totals: list[Total]
    required: int
    approvers: list[str]
    on_timeout: str
    expires_at: datetime | None
    decided_by: str | None
    reason: str | None
    created_at: datetime
    decided_at: datetime | None
    rejections: list[Rejection]
    """Earlier rejections of the same step, oldest first."""
    call_count: int
    next_items: int | None


async def list_approvals(
    db: Connection, window: Window, items: ItemPage, include_decided: bool = False
) -> Listing[ApprovalView]:
    page = await listings.approvals(db, window, include_decided)
    earlier = await approvals.of_lineages(db, {request.lineage_id for request in page.items})
    return listing(page, lambda request: _view(request, earlier[request.lineage_id], items))


async def show_approval(db: Connection, approval_id: UUID, items: ItemPage) -> ApprovalView:
    request = await find_approval(db, approval_id)
    return _view(request, (await approvals.of_lineages(db, [request.lineage_id]))[request.lineage_id], items)


async def find_approval(db: Connection, approval_id: UUID) -> ApprovalOfWorkflow:
    if (request := await approvals.get(db, approval_id)) is None:
        raise ApiError(Code.NOT_FOUND, f"there is no approval {approval_id}")
    return request


def _view(
    request: ApprovalOfWorkflow, of_lineage: Sequence[ApprovalRequest], items: ItemPage
) -> ApprovalView:
    rejections = [
        {"by": other.decided_by, "reason": other.reason, "at": other.decided_at}
        for other in of_lineage
        if (other.step_key, other.status) == (request.step_key, ApprovalStatus.REJECTED)
        and other.seq < request.seq
    ]
    calls = calls_in(request.call)
    is_batch = "items" in request.call
    return view_of(
        ApprovalView,
        request,
        summary=describe_call(request.call),
        call={**request.call, "items": items.of(calls)} if is_batch else request.call,
        totals=total_views(request.totals),
        rejections=rejections,
        call_count=len(calls),
        next_items=items.next(len(calls)) if is_batch else None,
    )
