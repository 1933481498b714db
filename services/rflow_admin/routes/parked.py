"""/v1/waits and /v1/delays."""

from uuid import UUID

from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest
from rflow_admin.changes.delays import WakeDelay
from rflow_admin.changes.submitting import submit
from rflow_admin.changes.waits import CancelWait
from rflow_admin.routes.params import Paging
from rflow_admin.views.common import Listing
from rflow_admin.views.parked import DelayView, WaitView, delay_view, wait_view
from rflow_admin.wire import REFUSALS, api_router
from rflow_journal import listings
from rflow_journal.statuses import RunStatus

router = api_router("waits and delays")


@router.get("/waits")
async def list_waits(call: Call, window: Paging) -> Listing[WaitView]:
    """The open waits for events."""
    return await call.list("waits.ls", listings.open_waits, wait_view, window)


@router.post("/waits/{run}/cancel", responses=REFUSALS)
async def cancel_wait(call: Call, run: UUID, request: ChangeRequest | None = None) -> ChangeReply:
    """Fails a `waiting_event` run. No `on_failure`, watcher or breaker reacts."""
    return await submit(call, CancelWait(run), request)


@router.get("/delays")
async def list_delays(call: Call, window: Paging) -> Listing[DelayView]:
    """Runs that wait for a time: a delay, a retry's backoff, or the next poll."""
    return await call.list("delays.ls", listings.runs, delay_view, window, status=RunStatus.WAITING_DELAY)


@router.post("/delays/{run}/wake", responses=REFUSALS)
async def wake_delay(call: Call, run: UUID, request: ChangeRequest | None = None) -> ChangeReply:
    """Resumes a `waiting_delay` run now."""
    return await submit(call, WakeDelay(run), request)
