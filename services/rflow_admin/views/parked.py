"""Runs that wait for an event or for a time."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import view_of
from rflow_journal import chain_delays, presence, waits
from rflow_journal.base import Connection, now
from rflow_journal.runs import Run
from rflow_journal.waits import Wait, WaitOfWorkflow

_STALE_VIEW = timedelta(seconds=15)


class WaitView(BaseModel):
    id: UUID
    run_id: UUID
    workflow: str
    step_id: str
    event: dict[str, str]
    match: dict[str, Any]
    deadline: datetime | None
    created_at: datetime


class DelayView(BaseModel):
    run_id: UUID
    workflow: str
    step_id: str
    attempt: int
    """Above 1, the run is waiting to retry the step."""
    wake_at: datetime
    network: str | None
    """Whose confirmed blocks that time goes by, if not by the clock."""


def wait_view(wait: WaitOfWorkflow) -> WaitView:
    return view_of(WaitView, wait)


def delay_view(run: Run) -> DelayView:
    progress = run.progress
    assert progress is not None
    network, wake_at = chain_delays.awaited_by(run) or (None, run.due_at)
    return view_of(
        DelayView,
        run,
        run_id=run.id,
        step_id=progress["step"],
        attempt=progress["attempt"],
        wake_at=wake_at,
        network=network,
    )


async def scan_lag(db: Connection, wait: Wait) -> str | None:
    """A warning, unless the wait has read all that the chain has confirmed."""
    view = (await presence.networks(db)).get(wait.chain_id)
    scan = await waits.scan_of(db, wait.chain_id)
    is_watched = view is not None and not view.error and view.seen_at > await now(db) - _STALE_VIEW
    if is_watched and view and scan and wait.joined and scan.block >= (view.confirmed or 0):
        return None
    return "the scan of this wait is behind the chain, so its event may have come"
