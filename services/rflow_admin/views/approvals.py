"""Approvals."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin import voting
from rflow_admin.problems import ApiError, Code
from rflow_admin.views.common import ItemPage, Listing, listing, view_of
from rflow_admin.views.totals import Total, total_views
from rflow_engine.sends.calls import calls_in, describe_call, totals_to_show
from rflow_journal import approvals, listings
from rflow_journal.approvals import ApprovalOfWorkflow, ApprovalRequest
from rflow_journal.base import Connection
from rflow_journal.listings import Window
from rflow_journal.statuses import ApprovalStatus
from rflow_project.models.project import Project


class Rejection(BaseModel):
    by: str
    reason: str | None
    at: datetime


class Decision(BaseModel):
    id: UUID
    run_id: UUID
    step_id: str
    status: ApprovalStatus
    standing: str
    """How it has ended, or how many votes it has, in words."""
    required: int
    approvers: list[str]
    on_timeout: str
    expires_at: datetime | None
    decided_by: str | None
    reason: str | None
    created_at: datetime
    decided_at: datetime | None


class ApprovalView(Decision):
    workflow: str
    summary: str
    call: dict[str, Any]
    totals: list[Total]
    rejections: list[Rejection]
    """Earlier rejections of the same step, oldest first."""
    call_count: int
    next_items: int | None


def standing_of(request: ApprovalRequest) -> str:
    """How the request stands, in words that follow "it"."""
    voters = " and ".join(request.approvers)
    match request.status:
        case ApprovalStatus.PENDING:
            return f"has {len(request.approvers)} of {request.required} approval(s)" + (
                f", from {voters}" if voters else ""
            )
        case ApprovalStatus.APPROVED:
            return f"was approved by {voters}"
        case ApprovalStatus.REJECTED:
            return f"was rejected by {request.decided_by}: {request.reason_text}"
        case ApprovalStatus.WITHDRAWN:
            return "was withdrawn, since its run has ended or its call has changed"
    how = f"was expired by {request.decided_by}" if request.decided_by else "had no answer in time"
    then = "was LET THROUGH, as on_timeout says" if request.on_timeout == "proceed" else "was not sent"
    return f"{how}, and so {then}"


def decision_of(request: ApprovalRequest) -> Decision:
    return view_of(Decision, request, standing=standing_of(request))


def rejections_before(request: ApprovalRequest, of_lineage: Sequence[ApprovalRequest]) -> list[Rejection]:
    return [
        view_of(Rejection, other, by=other.decided_by, at=other.decided_at)
        for other in of_lineage
        if (other.step_key, other.status) == (request.step_key, ApprovalStatus.REJECTED)
        and other.seq < request.seq
    ]


async def list_approvals(
    db: Connection, project: Project, window: Window, items: ItemPage, include_decided: bool = False
) -> Listing[ApprovalView]:
    page = await listings.approvals(db, window, include_decided)
    page = replace(page, items=[await voting.without_lapsed_votes(db, project, each) for each in page.items])
    earlier = await approvals.of_lineages(db, {request.lineage_id for request in page.items})
    return listing(page, lambda request: _view(request, earlier[request.lineage_id], items))


async def show_approval(db: Connection, project: Project, approval_id: UUID, items: ItemPage) -> ApprovalView:
    request = await voting.without_lapsed_votes(db, project, await find_approval(db, approval_id))
    return _view(request, (await approvals.of_lineages(db, [request.lineage_id]))[request.lineage_id], items)


async def find_approval(db: Connection, approval_id: UUID) -> ApprovalOfWorkflow:
    if (request := await approvals.get(db, approval_id)) is None:
        raise ApiError(Code.NOT_FOUND, f"there is no approval {approval_id}")
    return request


def _view(
    request: ApprovalOfWorkflow, of_lineage: Sequence[ApprovalRequest], items: ItemPage
) -> ApprovalView:
    calls = calls_in(request.call)
    is_batch = "items" in request.call
    return view_of(
        ApprovalView,
        request,
        summary=describe_call(request.call),
        call={**request.call, "items": items.of(calls)} if is_batch else request.call,
        totals=total_views(totals_to_show(request.totals, calls)),
        rejections=rejections_before(request, of_lineage),
        standing=standing_of(request),
        call_count=len(calls),
        next_items=items.next(len(calls)) if is_batch else None,
    )
