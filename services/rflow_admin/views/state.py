"""Everything that can be stuck, in one reply."""

from collections import Counter
from typing import Any

from pydantic import BaseModel

from rflow_admin.views.approvals import ApprovalView, list_approvals
from rflow_admin.views.audit import AuditView, audit_listing
from rflow_admin.views.common import ItemPage, Listing, listing
from rflow_admin.views.cursors import CursorView, list_cursors
from rflow_admin.views.parked import DelayView, WaitView, delay_view, wait_view
from rflow_admin.views.rehearsals import SessionView, session_view
from rflow_admin.views.workflows import CircuitView, list_circuits
from rflow_journal import listings, tallies
from rflow_journal.base import Connection
from rflow_journal.listings import Window
from rflow_journal.statuses import RunStatus
from rflow_project.models.project import Project

_REPAIRS = 10


class State(BaseModel):
    runs: dict[str, int]
    """Count by status."""
    waits: list[WaitView]
    delays: list[DelayView]
    approvals: list[ApprovalView]
    cursors: list[CursorView]
    circuits: list[CircuitView]
    sessions: list[SessionView]
    """Rehearsals that are left over."""
    repairs: list[AuditView]
    """The latest changes."""
    truncated: list[str]
    """The lists that have more items. Their own routes page through them."""


async def read_state(db: Connection, project: Project, window: Window, items: ItemPage) -> State:
    counts = await tallies.by_workflow(db)
    lists: dict[str, Listing[Any]] = {
        "waits": listing(await listings.open_waits(db, window), wait_view),
        "delays": listing(await listings.runs(db, window, RunStatus.WAITING_DELAY), delay_view),
        "approvals": await list_approvals(db, project, window, items),
        "cursors": await list_cursors(db, project, window),
        "circuits": await list_circuits(db, project, window),
        "sessions": listing(await listings.sessions(db, window), session_view),
    }
    repairs = await listings.audit(db, Window(_REPAIRS, workflow=window.workflow))
    return State(
        runs=dict(sum((own for name, own in counts.items() if window.workflow in (None, name)), Counter())),
        repairs=(await audit_listing(db, repairs)).items,
        truncated=[name for name, found in lists.items() if found.next],
        **{name: found.items for name, found in lists.items()},
    )
