"""Approvals."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import Listing, listing, view_of
from rflow_admin.views.totals import Total, total_views
from rflow_engine.sends.calls import describe_call
from rflow_journal import approvals, listings
from rflow_journal.approvals import ApprovalOfWorkflow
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


async def list_approvals(
    db: Connection, window: Window, include_decided: bool = False
) -> Listing[ApprovalView]:
    page = await listings.approvals(db, window, include_decided)
    earlier = await approvals.of_lineages(db, {request.lineage_id for request in page.items})

    def view(request: ApprovalOfWorkflow) -> ApprovalView:
        rejections = [
            {"by": other.decided_by, "reason": other.reason, "at": other.decided_at}
            for other in earlier[request.lineage_id]
            if (other.step_key, other.status) == (request.step_key, ApprovalStatus.REJECTED)
            and other.seq < request.seq
        ]
        totals = total_views(request.totals)
        return view_of(
            ApprovalView, request, summary=describe_call(request.call), totals=totals, rejections=rejections
        )

    return listing(page, view)
