"""The audit log. The database refuses to update, delete or truncate it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypedDict, Unpack
from uuid import UUID

from sqlalchemy import ARRAY, Uuid, func, literal, select, text
from sqlalchemy.dialects.postgresql import insert

from rflow_journal.base import Connection, among, row, select_record
from rflow_journal.runs import in_lineages
from rflow_journal.statuses import AuditKind
from rflow_journal.tables.audit import AuditedRunTable, AuditTable
from rflow_journal.tables.runs import RunTable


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


async def record_change(
    db: Connection,
    run_ids: Collection[UUID],
    *,
    actor: str,
    action: str,
    target: str,
    **details: Unpack[Details],
) -> bool:
    """Whether the change was recorded with its runs, which it is not if its plan's id has been used."""
    statement = insert(AuditTable).values(
        kind=AuditKind.CHANGE, actor=actor, action=action, target=target, **details
    )
    audit_id = await db.scalar(statement.on_conflict_do_nothing().returning(AuditTable.id))
    if audit_id is not None and run_ids:
        pairs = select(literal(audit_id), func.unnest(literal(list(set(run_ids)), ARRAY(Uuid))))
        await db.execute(insert(AuditedRunTable).from_select(["audit_id", "run_id"], pairs))
    return audit_id is not None


async def of_plan(db: Connection, plan_id: str) -> AuditEntry | None:
    return await row(
        db, AuditEntry, select_record(AuditEntry, AuditTable).where(AuditTable.plan_id == plan_id)
    )


async def runs_of(db: Connection, audit_ids: Collection[int]) -> dict[int, list[UUID]]:
    """The runs that each of these changes concerns, if it has any."""
    query = select(AuditedRunTable.audit_id, func.array_agg(AuditedRunTable.run_id))
    query = query.where(among(AuditedRunTable.audit_id, audit_ids)).group_by(AuditedRunTable.audit_id)
    return {audit_id: sorted(run_ids) for audit_id, run_ids in await db.execute(query)}


async def starters_of(
    db: Connection, lineage_ids: Collection[UUID], *, with_rollbacks: bool
) -> dict[UUID, list[str]]:
    """For each lineage that has any, who has triggered or replayed it, and perhaps who has rolled it back."""
    if not lineage_ids:
        return {}
    actions = ["workflow.trigger", "runs.replay", *["runs.rollback"] * with_rollbacks]
    query = select(RunTable.lineage_id, AuditTable.actor).select_from(RunTable)
    query = query.join(AuditedRunTable, AuditedRunTable.run_id == RunTable.id)
    query = query.join(AuditTable, AuditTable.id == AuditedRunTable.audit_id)
    query = query.where(in_lineages(lineage_ids), AuditTable.action.in_(actions)).order_by(AuditTable.id + 0)
    found: dict[UUID, list[str]] = {}
    for lineage_id, actor in dict.fromkeys((await db.execute(query)).all()):
        found.setdefault(lineage_id, []).append(actor)
    return found


async def last_time(db: Connection, action: str, target: str) -> datetime | None:
    query = select(func.max(AuditTable.created_at + timedelta())).where(text("kind = 'change'"))
    return await db.scalar(query.where(AuditTable.action == action, AuditTable.target == target))
