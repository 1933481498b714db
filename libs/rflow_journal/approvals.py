"""Requests for a person's yes to one exact call."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import Text, cast, func, insert, select, update

from rflow_journal import audit, runs
from rflow_journal.base import Connection, among, among_given, field_names, row, rows, select_record
from rflow_journal.documents import CallBatch, DecodedCall, TokenTotal
from rflow_journal.statuses import ApprovalStatus, RunStatus
from rflow_journal.tables.approvals import ApprovalTable
from rflow_journal.tables.runs import RunTable


@dataclass(frozen=True, slots=True)
class NewApproval:
    id: UUID
    run_id: UUID
    lineage_id: UUID
    step_key: str
    call: DecodedCall | CallBatch
    call_digest: str
    totals: list[TokenTotal]  # what the call moves, with each token's decimals
    required: int
    on_timeout: str
    expires_at: datetime | None
    item_keys: list[str] | None  # of a for_each's calls


@dataclass(frozen=True, slots=True)
class ApprovalRequest:
    """A request without its call, which for a for_each is as long as the list."""

    id: UUID
    run_id: UUID
    lineage_id: UUID
    step_key: str
    call_digest: str
    required: int
    on_timeout: str
    expires_at: datetime | None
    seq: int
    status: ApprovalStatus
    approvers: list[str]
    badges: dict[str, list[str]] | None  # of each approver who is a person, as of their last sign-in
    decided_by: str | None
    reason: str | None
    created_at: datetime
    decided_at: datetime | None

    @property
    def reason_text(self) -> str:
        """The reason, for a message. The API has always taken a rejection without one."""
        return self.reason or "no reason given"


@dataclass(frozen=True, slots=True)
class ApprovalWithCall(ApprovalRequest):
    call: DecodedCall | CallBatch
    totals: list[TokenTotal]
    item_keys: list[str] | None


@dataclass(frozen=True, slots=True)
class ApprovalOfWorkflow(ApprovalWithCall):
    workflow_name: str


_PENDING = update(ApprovalTable).where(ApprovalTable.status == ApprovalStatus.PENDING)
_NOW = func.clock_timestamp()


async def add(db: Connection, request: NewApproval) -> None:
    values = {name: getattr(request, name) for name in field_names(NewApproval)}
    await db.execute(insert(ApprovalTable).values(approvers=[], **values))


async def get(db: Connection, approval_id: UUID) -> ApprovalOfWorkflow | None:
    query = select_record(ApprovalOfWorkflow, ApprovalTable, RunTable).where(ApprovalTable.id == approval_id)
    return await row(db, ApprovalOfWorkflow, query)


async def with_calls(db: Connection, approval_ids: Collection[UUID]) -> list[ApprovalWithCall]:
    query = select_record(ApprovalWithCall, ApprovalTable).where(among(ApprovalTable.id, approval_ids))
    return await rows(db, ApprovalWithCall, query.order_by(ApprovalTable.seq)) if approval_ids else []


_OF_LINEAGES = (
    select_record(ApprovalRequest, ApprovalTable)
    .where(among_given(ApprovalTable.lineage_id, "lineage_ids"))
    .order_by(ApprovalTable.seq)
)


async def of_lineages(db: Connection, lineage_ids: Collection[UUID]) -> dict[UUID, list[ApprovalRequest]]:
    """The requests of each lineage that has any, oldest first."""
    found: dict[UUID, list[ApprovalRequest]] = {}
    if lineage_ids:
        for request in await rows(db, ApprovalRequest, _OF_LINEAGES, {"lineage_ids": list(lineage_ids)}):
            found.setdefault(request.lineage_id, []).append(request)
    return found


async def count_pending(db: Connection) -> int:
    return await db.scalar(select(func.count()).where(ApprovalTable.status == ApprovalStatus.PENDING)) or 0


async def pending_for_rollbacks(db: Connection) -> list[ApprovalOfWorkflow]:
    """The pending requests of compensations, oldest first. Their runs' status, `rolling_back`, hides the wait."""
    query = select_record(ApprovalOfWorkflow, ApprovalTable, RunTable).where(
        ApprovalTable.status == ApprovalStatus.PENDING, RunTable.status == RunStatus.ROLLING_BACK
    )
    return await rows(db, ApprovalOfWorkflow, query.order_by(ApprovalTable.seq))


async def count_vote(
    db: Connection, approval_id: UUID, approvers: list[str], badges: dict[str, list[str]]
) -> None:
    statement = _PENDING.where(ApprovalTable.id == approval_id)
    await db.execute(statement.values(approvers=approvers, badges=badges or None))


async def set_badges(db: Connection, voter: str, badges: list[str]) -> None:
    """Stores a person's current groups and email address with each of their votes.

    Requests of settled runs are included: a retry, a replay or a reorg can make an old approval count again.
    """
    names_them = func.strpos(cast(ApprovalTable.badges, Text), json.dumps(voter)) > 0
    query = select(ApprovalTable.id, ApprovalTable.badges).where(names_them)
    outdated = [found for found, known in await db.execute(query) if known.get(voter, badges) != badges]
    for approval_id, known in await db.execute(
        query.where(among(ApprovalTable.id, outdated)).with_for_update()
    ):
        statement = update(ApprovalTable).where(ApprovalTable.id == approval_id)
        await db.execute(statement.values(badges=known | {voter: badges}))


async def decide(
    db: Connection, approval_id: UUID, status: ApprovalStatus, actor: str, reason: str | None
) -> None:
    statement = _PENDING.where(ApprovalTable.id == approval_id)
    await db.execute(statement.values(status=status, decided_by=actor, reason=reason, decided_at=_NOW))


async def expire_overdue(db: Connection, run_ids: Collection[UUID]) -> None:
    statement = _PENDING.where(among(ApprovalTable.run_id, run_ids), ApprovalTable.expires_at <= _NOW)
    statement = statement.values(status=ApprovalStatus.EXPIRED, decided_at=_NOW)
    expired = statement.returning(ApprovalTable.id, ApprovalTable.run_id, ApprovalTable.on_timeout)
    for approval_id, run_id, on_timeout in await db.execute(expired):
        then = "so the call goes ahead" if on_timeout == "proceed" else "so its step fails without sending"
        await audit.record_change(
            db,
            [run_id],
            actor="rflow",
            action="approvals.time_out",
            target=str(approval_id),
            workflow_name=(await runs.workflow_names(db, [run_id]))[0],
            summary=f"nobody answered in time, {then}",
        )


async def withdraw(db: Connection, run_ids: Collection[UUID]) -> None:
    statement = _PENDING.where(among(ApprovalTable.run_id, run_ids))
    await db.execute(statement.values(status=ApprovalStatus.WITHDRAWN, decided_at=_NOW))
