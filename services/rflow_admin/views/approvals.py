"""Approvals."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import view_of
from rflow_admin.views.totals import Total, total_views
from rflow_engine.sends.calls import describe_call
from rflow_journal.approvals import ApprovalOfWorkflow
from rflow_journal.statuses import ApprovalStatus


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


def approval_view(request: ApprovalOfWorkflow) -> ApprovalView:
    return view_of(
        ApprovalView, request, summary=describe_call(request.call), totals=total_views(request.totals)
    )
