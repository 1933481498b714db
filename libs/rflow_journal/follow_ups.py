"""What a change or a webhook leaves to be done under its workflow's lock, which it does not wait for."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TypedDict
from uuid import UUID

from sqlalchemy import delete, exists, insert, select, text, union

from rflow_journal import locks
from rflow_journal.base import Connection, columns_of, row
from rflow_journal.documents import ErrorRecord
from rflow_journal.statuses import RunStatus
from rflow_journal.tables.follow_ups import FollowUpTable
from rflow_journal.tables.tallies import TallyChangeTable


class Failure(TypedDict):
    """How a run ended, since it may be dismissed or retried before the follow-up is done."""

    run_id: str
    status: RunStatus
    error: ErrorRecord | None


@dataclass(frozen=True, slots=True)
class FollowUp:
    concurrency_keys: list[str]  # under which a slot may be free for a run that waits
    claimed: list[str]  # the ids of new runs, which may have rivals
    failed: list[Failure]  # that the breaker and the watchers have yet to hear of


async def add(
    db: Connection,
    workflow: str,
    *,
    concurrency_keys: Collection[str] = (),
    claimed: Collection[UUID] = (),
    failed: Collection[Failure] = (),
) -> None:
    if concurrency_keys or claimed or failed:
        lists = {"concurrency_keys": list(concurrency_keys), "claimed": list(claimed), "failed": list(failed)}
        await db.execute(insert(FollowUpTable).values(workflow_name=workflow, **lists))
        locks.note_follow_up(db, workflow)


async def take_oldest(db: Connection, workflow: str) -> FollowUp | None:
    """The workflow's oldest follow-up, which is removed. The caller holds its lock."""
    own = select(FollowUpTable.id).where(FollowUpTable.workflow_name == workflow)
    oldest = own.order_by(FollowUpTable.id).limit(1).correlate(None).scalar_subquery()
    statement = delete(FollowUpTable).where(FollowUpTable.id == oldest)
    return await row(db, FollowUp, statement.returning(*columns_of(FollowUp, FollowUpTable)))


async def has_just_added(db: Connection, workflow: str) -> bool:
    """Whether this transaction has put work off again, so that going on at once would only spin."""
    is_own = text("xmin = CAST(pg_current_xact_id() AS xid)")
    return bool(await db.scalar(select(exists().where(FollowUpTable.workflow_name == workflow, is_own))))


async def claimed(db: Connection, workflow: str) -> list[str]:
    """The ids of the workflow's new runs that have not yet met their rivals."""
    lists = await db.scalars(select(FollowUpTable.claimed).where(FollowUpTable.workflow_name == workflow))
    return [run_id for each in lists for run_id in each]


async def workflows_with_any(db: Connection) -> list[str]:
    return list(
        await db.scalars(union(select(FollowUpTable.workflow_name), select(TallyChangeTable.workflow_name)))
    )
