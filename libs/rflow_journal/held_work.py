"""What stands ready to be sent, and is held back."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import exists, func, select, text
from sqlalchemy.dialects.postgresql import distinct_on

from rflow_journal.base import Connection, among, rows
from rflow_journal.documents import CallBatch, DecodedCall, TokenTotal
from rflow_journal.sends import IS_OPEN
from rflow_journal.statuses import UNFINISHED, ApprovalStatus, RunStatus, SendStatus
from rflow_journal.tables.approvals import ApprovalTable
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendTable

MOST_CALLS = 10_000


@dataclass(frozen=True, slots=True)
class HeldSends:
    """One signer's sends that wait, as the oldest of them shows it."""

    signer: str
    network: str
    status: SendStatus
    carriage: str | None
    run_id: UUID
    waiting_for: str
    created_at: datetime
    count: int


async def queued_calls(
    db: Connection, *, workflow: str | None = None, signers: Collection[str] = ()
) -> list[DecodedCall]:
    """The oldest calls that wait for a nonce: those of a workflow, or else those of these signers."""
    is_its = RunTable.workflow_name == workflow if workflow else among(SendTable.signer, signers)
    query = (
        select(SendTable.call)
        .join(RunTable)
        .where(text("sends.status = 'queued'"), ~SendTable.is_carrier, is_its)
    )
    return list(await db.scalars(query.order_by(SendTable.seq + 0).limit(MOST_CALLS)))


async def cleared_calls(
    db: Connection, workflow: str
) -> list[tuple[DecodedCall | CallBatch, list[TokenTotal]]]:
    """What approvals have let through for the workflow's unfinished runs, and those have not begun to send."""
    is_let_through = (ApprovalTable.status == ApprovalStatus.APPROVED) | (
        (ApprovalTable.status == ApprovalStatus.EXPIRED) & (ApprovalTable.on_timeout == "proceed")
    )
    has_begun = exists().where(
        SendTable.lineage_id == ApprovalTable.lineage_id,
        SendTable.created_at > ApprovalTable.created_at,
        func.starts_with(SendTable.step_key + "/", ApprovalTable.step_key + "/"),
    )
    query = (
        select(ApprovalTable.call, ApprovalTable.totals)
        .join(RunTable)
        .where(
            RunTable.workflow_name == workflow,
            among(RunTable.status, UNFINISHED - {RunStatus.ROLLING_BACK}),
            is_let_through,
            ~has_begun,
        )
    )
    query = query.ext(distinct_on(ApprovalTable.run_id, ApprovalTable.step_key))
    query = query.order_by(ApprovalTable.run_id, ApprovalTable.step_key, ApprovalTable.seq.desc())
    return [(call, totals) for call, totals in await db.execute(query.limit(MOST_CALLS))]


async def held_sends(db: Connection) -> list[HeldSends]:
    """The sends whose loop has said what they wait for."""
    alike = (SendTable.signer, SendTable.network, SendTable.status, SendTable.carriage)
    count = func.count().over(partition_by=alike).label("count")
    query = select(*alike, SendTable.run_id, SendTable.waiting_for, SendTable.created_at, count).where(
        IS_OPEN,
        SendTable.status.in_([SendStatus.QUEUED, SendStatus.PENDING]),
        SendTable.waiting_for.is_not(None),
    )
    return await rows(db, HeldSends, query.ext(distinct_on(*alike)).order_by(*alike, SendTable.seq))
