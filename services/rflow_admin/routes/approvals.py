"""/v1/approvals."""

from uuid import UUID

from rflow_admin.calls import Call
from rflow_admin.changes.approvals import Approve, Expire, Reject
from rflow_admin.changes.base import ChangeReply, ChangeRequest
from rflow_admin.changes.submitting import submit
from rflow_admin.routes.params import ItemPaging, Paging
from rflow_admin.views import approvals
from rflow_admin.views.approvals import ApprovalView
from rflow_admin.views.common import Listing
from rflow_admin.wire import REFUSALS, api_router

router = api_router("approvals")


@router.get("/approvals")
async def list_approvals(
    call: Call, window: Paging, items: ItemPaging, all: bool = False
) -> Listing[ApprovalView]:
    """The pending approvals, or with `all` the decided ones too."""
    return await call.inspect(
        "approvals.ls",
        window.workflow,
        lambda db, revision: approvals.list_approvals(db, revision.project, window, items, all),
        include_decided=all,
    )


@router.get("/approvals/{id}")
async def show_approval(call: Call, id: UUID, items: ItemPaging) -> ApprovalView:
    """One approval, pending or decided."""
    return await call.inspect(
        "approvals.show",
        str(id),
        lambda db, revision: approvals.show_approval(db, revision.project, id, items),
    )


@router.post("/approvals/{id}/approve", responses=REFUSALS)
async def approve(call: Call, id: UUID, request: ChangeRequest | None = None) -> ChangeReply:
    """Says yes to exactly the call that the approval shows. Needs the role `approver`."""
    return await submit(call, Approve(id), request)


@router.post("/approvals/{id}/reject", responses=REFUSALS)
async def reject(call: Call, id: UUID, request: ChangeRequest | None = None) -> ChangeReply:
    """Fails the step. Needs the role `approver`."""
    return await submit(call, Reject(id), request)


@router.post("/approvals/{id}/expire", responses=REFUSALS)
async def expire(call: Call, id: UUID, request: ChangeRequest | None = None) -> ChangeReply:
    """Takes the `on_timeout` path now. For `proceed` this broadcasts, and needs the role `approver` too."""
    return await submit(call, Expire(id), request)
