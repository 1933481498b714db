"""/v1/workflows."""

from functools import partial

from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest
from rflow_admin.changes.pause import Pause, Resume
from rflow_admin.changes.submitting import submit
from rflow_admin.routes.params import NameInPath, Paging
from rflow_admin.views.common import Listing, listing
from rflow_admin.views.outlines import WorkflowDetail, workflow_detail
from rflow_admin.views.workflows import WorkflowView, workflow_view
from rflow_admin.wire import REFUSALS, api_router
from rflow_engine.workflows.definitions import Revision
from rflow_journal import listings
from rflow_journal.base import Connection

router = api_router("workflows")


@router.get("/workflows")
async def list_workflows(call: Call, window: Paging) -> Listing[WorkflowView]:
    """The workflows, and what pauses each."""

    async def read(db: Connection, revision: Revision) -> Listing[WorkflowView]:
        return listing(await listings.workflows(db, window), partial(workflow_view, revision.project))

    return await call.inspect("workflow.ls", window.workflow, read)


@router.get("/workflows/{workflow}")
async def show_workflow(call: Call, workflow: NameInPath) -> WorkflowDetail:
    """Its trigger and its steps in order, its breaker and its cursors."""
    return await call.inspect(
        "workflow.show", workflow, lambda db, revision: workflow_detail(db, revision.project, workflow)
    )


@router.post("/workflows/{workflow}/pause", responses=REFUSALS)
async def pause(call: Call, workflow: NameInPath, request: ChangeRequest | None = None) -> ChangeReply:
    """Holds every run at its next step. No event is lost."""
    return await submit(call, Pause(workflow), request)


@router.post("/workflows/{workflow}/resume", responses=REFUSALS)
async def resume(call: Call, workflow: NameInPath, request: ChangeRequest | None = None) -> ChangeReply:
    """Lifts an operator's pause and a halt, but not the breaker's."""
    return await submit(call, Resume(workflow), request)
