"""What a change or a webhook leaves to be done under its workflow's lock, which it does not wait for."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import delete, insert, select, union

from rflow_journal import locks
from rflow_journal.base import Connection, columns_of, row
from rflow_journal.tables.follow_ups import FollowUpTable
from rflow_journal.tables.tallies import TallyChangeTable


@dataclass(frozen=True, slots=True)
class FollowUp:
    concurrency_keys: list[str]  # under which a slot may be free for a run that waits
    claimed: list[str]  # the ids of new runs, which may have rivals
    failed: list[str]  # and of those that the breaker and the watchers have yet to hear of


async def add(
    db: Connection,
    workflow: str,
    *,
    concurrency_keys: Collection[str] = (),
    claimed: Collection[UUID] = (),
    failed: Collection[UUID] = (),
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


async def workflows_with_any(db: Connection) -> list[str]:
    return list(
        await db.scalars(union(select(FollowUpTable.workflow_name), select(TallyChangeTable.workflow_name)))
    )
