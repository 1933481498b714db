"""The audit log."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import Listing, listing, view_of
from rflow_journal import audit
from rflow_journal.audit import AuditEntry
from rflow_journal.base import Connection
from rflow_journal.listings import Page
from rflow_journal.statuses import AuditKind

_RUNS_LISTED = 20


class AuditView(BaseModel):
    id: int
    kind: AuditKind
    action: str
    target: str
    workflow: str | None
    args: Any
    reason: str | None
    actor: str
    summary: str | None
    created_at: datetime
    run_ids: list[UUID]
    """The first of the runs that it started or acted on. `/v1/lineages` lists them all, by `change`."""
    run_count: int


class PlanOutcome(BaseModel):
    applied: bool
    """False may mean that a call which carries it is still under way. Sending it again is safe."""
    by: str | None
    at: datetime | None


def audit_view(entry: AuditEntry, run_ids: list[UUID]) -> AuditView:
    return view_of(AuditView, entry, run_ids=run_ids[:_RUNS_LISTED], run_count=len(run_ids))


async def audit_listing(db: Connection, page: Page[AuditEntry]) -> Listing[AuditView]:
    run_ids = await audit.runs_of(db, [entry.id for entry in page.items])
    return listing(page, lambda entry: audit_view(entry, run_ids.get(entry.id, [])))


async def plan_outcome(db: Connection, plan_id: str) -> PlanOutcome:
    entry = await audit.of_plan(db, plan_id)
    return PlanOutcome(applied=entry is not None, by=entry and entry.actor, at=entry and entry.created_at)
