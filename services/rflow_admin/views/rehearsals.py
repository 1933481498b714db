"""Rehearsals. As leftovers they are called sessions."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.problems import ApiError, Code
from rflow_admin.views.common import Amount, ErrorView, view_of
from rflow_admin.views.totals import Total, total_views
from rflow_journal import rehearsals
from rflow_journal.base import Connection
from rflow_journal.rehearsals import RehearsalSummary
from rflow_journal.statuses import RehearsalStatus


class SessionView(BaseModel):
    id: UUID
    workflow: str
    actor: str
    status: RehearsalStatus
    percent: int
    error: str | None
    created_at: datetime


class SimulatedSend(BaseModel):
    step_id: str
    summary: str
    call: dict[str, Any]
    gas_used: Amount
    needs_approval: bool


class RehearsedRun(BaseModel):
    trigger: Any
    matrix: dict[str, Any] | None
    status: str
    output: Any = None
    error: ErrorView | None
    steps: list[dict[str, Any]]
    sends: list[SimulatedSend]
    http_calls: list[dict[str, Any]]
    notices: list[dict[str, Any]]
    live_run_id: UUID | None
    differences: list[str]
    """Where the live run of the same trigger did otherwise."""


class RehearsalView(SessionView):
    runs: list[RehearsedRun]
    totals: list[Total]
    notes: list[str]
    """Where the rehearsal falls short of the real thing."""


def session_view(rehearsal: RehearsalSummary) -> SessionView:
    return view_of(SessionView, rehearsal)


async def rehearsal_view(db: Connection, rehearsal_id: UUID, *, with_runs: bool) -> RehearsalView:
    if (found := await rehearsals.get(db, rehearsal_id)) is None:
        raise ApiError(Code.NOT_FOUND, f"there is no rehearsal {rehearsal_id}")
    runs = await rehearsals.reports(db, rehearsal_id) if with_runs else []
    return view_of(RehearsalView, found, runs=runs, totals=total_views(found.totals), notes=found.notes or [])
