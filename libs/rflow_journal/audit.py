"""The audit log. The database refuses to update, delete or truncate it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict, Unpack

from sqlalchemy.dialects.postgresql import insert

from rflow_journal.base import Connection
from rflow_journal.statuses import AuditKind
from rflow_journal.tables.audit import AuditTable


@dataclass(frozen=True, slots=True)
class AuditEntry:
    id: int
    kind: AuditKind
    action: str
    target: str
    workflow_name: str | None
    args: Any
    reason: str | None
    actor: str
    summary: str | None  # of the plan
    plan_id: str | None
    created_at: datetime


class Details(TypedDict, total=False):
    workflow_name: str | None
    args: Any
    reason: str | None
    summary: str
    plan_id: str


async def record(
    db: Connection, kind: AuditKind, *, actor: str, action: str, target: str, **details: Unpack[Details]
) -> None:
    await db.execute(
        insert(AuditTable).values(kind=kind, actor=actor, action=action, target=target, **details)
    )


async def record_changes(db: Connection, changes: Sequence[Mapping[str, object]]) -> None:
    """Many at once. Each has what `record` takes."""
    if changes:
        await db.execute(insert(AuditTable), [{"kind": AuditKind.CHANGE, **change} for change in changes])


async def record_plan(
    db: Connection, *, actor: str, action: str, target: str, **details: Unpack[Details]
) -> bool:
    """Whether the change was recorded, which it is not if its plan's id has been used."""
    statement = insert(AuditTable).values(
        kind=AuditKind.CHANGE, actor=actor, action=action, target=target, **details
    )
    return await db.scalar(statement.on_conflict_do_nothing().returning(AuditTable.id)) is not None
