"""/v1/status."""

from rflow_admin.calls import Call
from rflow_admin.views.status import Status, read_status
from rflow_admin.wire import api_router

router = api_router("status")


@router.get("/status")
async def status(call: Call) -> Status:
    """Services, networks, signers and workflows. It is meant for polling, so it is not audited."""
    return await call.transact(read_status)
