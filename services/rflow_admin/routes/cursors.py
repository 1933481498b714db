"""/v1/cursors."""

from typing import Annotated

from pydantic import Field, StrictBool, StrictInt

from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest
from rflow_admin.changes.cursors import SetCursor
from rflow_admin.changes.submitting import submit
from rflow_admin.routes.params import NameInPath, Paging
from rflow_admin.views import cursors
from rflow_admin.views.common import Listing
from rflow_admin.views.cursors import CursorView
from rflow_admin.wire import REFUSALS, api_router

router = api_router("cursors")


class CursorRequest(ChangeRequest):
    block: Annotated[StrictInt, Field(ge=-(2**53), le=2**53)]
    """The last block that counts as processed."""
    allow_history: StrictBool = False
    """Rescan even events that another workflow has paid for."""


@router.get("/cursors")
async def list_cursors(call: Call, window: Paging) -> Listing[CursorView]:
    """How far each workflow has read each network."""
    return await call.inspect(
        "cursors.ls", window.workflow, lambda db, revision: cursors.list_cursors(db, revision.project, window)
    )


@router.post("/cursors/{workflow}/{network}/set", responses=REFUSALS)
async def set_cursor(
    call: Call, workflow: NameInPath, network: NameInPath, request: CursorRequest
) -> ChangeReply:
    """A lower block rescans, and only unclaimed events fire. A higher one skips events for good."""
    return await submit(call, SetCursor(workflow, network, request.block, request.allow_history), request)
