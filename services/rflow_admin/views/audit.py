"""The audit log."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from rflow_admin.views.common import view_of
from rflow_journal.audit import AuditEntry
from rflow_journal.statuses import AuditKind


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


def audit_view(entry: AuditEntry) -> AuditView:
    return view_of(AuditView, entry)
