"""The audit log."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from rflow_admin.views.common import project_row
from rflow_journal.audit import AuditEntry, AuditKind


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
    return project_row(AuditView, entry)
