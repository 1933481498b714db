"""Jobs that need a chain, which an executor does for admin: reconciliations, balances and recoveries."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import Interval, bindparam, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from rflow_journal import listings, notify
from rflow_journal.base import Connection, among_given, columns_of, row, select_record
from rflow_journal.leases import LeaseLost
from rflow_journal.listings import Page, Window
from rflow_journal.notify import Topic
from rflow_journal.statuses import JobKind, JobStatus
from rflow_journal.tables.jobs import JobTable

_NOW = func.clock_timestamp()


@dataclass(frozen=True, slots=True)
class Job:
    id: UUID
    seq: int
    kind: JobKind
    subject: str | None  # only one job of a kind runs for it at a time
    actor: str
    request: Any
    status: JobStatus
    percent: int
    result: Any
    error: str | None
    epoch: int
    created_at: datetime


async def add(
    db: Connection, kind: JobKind, actor: str, request: Mapping[str, Any], subject: str | None = None
) -> UUID:
    """The new job's id, or that of the one which is running for its subject."""
    values = {"id": (job_id := uuid4()), "kind": kind, "actor": actor, "request": request, "subject": subject}
    await db.execute(insert(JobTable).values(values).on_conflict_do_nothing())
    await notify.send(db, Topic.BOOKS)
    running = subject and await newest(db, kind, subject)
    return running.id if running else job_id


async def get(db: Connection, job_id: UUID) -> Job | None:
    return await row(db, Job, select_record(Job, JobTable).where(JobTable.id == job_id))


async def newest(db: Connection, kind: JobKind, subject: str, status: JobStatus | None = None) -> Job | None:
    query = select_record(Job, JobTable).where(JobTable.kind == kind, JobTable.subject == subject)
    query = query.where(JobTable.status == status) if status else query
    return await row(db, Job, query.order_by(JobTable.seq.desc()).limit(1))


async def page(db: Connection, window: Window, kind: JobKind) -> Page[Job]:
    query = select_record(Job, JobTable).where(JobTable.kind == kind)
    return await listings.page(db, Job, query, JobTable.seq, JobTable.subject, window)


_FIRST_DUE = (
    select(JobTable.id)
    .where(JobTable.due_at <= _NOW, ~among_given(JobTable.kind, "but"))
    .order_by(JobTable.seq)
    .limit(1)
    .with_for_update(skip_locked=True)
)
_TAKE = (
    update(JobTable)
    .where(JobTable.id == _FIRST_DUE.scalar_subquery())
    .values(epoch=JobTable.epoch + 1, due_at=_NOW + bindparam("hold", type_=Interval))
    .returning(*columns_of(Job, JobTable))
)


async def take(db: Connection, hold: timedelta, but: Collection[JobKind]) -> Job | None:
    """The oldest job that no executor holds, unless it is of these kinds."""
    return await row(db, Job, _TAKE, {"hold": hold, "but": list(but)})


async def _change(db: Connection, job: Job, **values: object) -> None:
    statement = update(JobTable).where(JobTable.id == job.id, JobTable.epoch == job.epoch)
    if not (await db.execute(statement.values(**values))).rowcount:
        raise LeaseLost


async def renew(db: Connection, job: Job, hold: timedelta, percent: int) -> None:
    """Raises LeaseLost if another executor has taken it over."""
    await _change(db, job, percent=percent, due_at=_NOW + hold)


async def finish(db: Connection, job: Job, result: Mapping[str, Any] | None, error: str | None) -> None:
    status = JobStatus.FAILED if result is None else JobStatus.DONE
    await _change(db, job, status=status, percent=100, result=result, error=error, due_at=None)
    # A reconciliation is evidence, and is kept.
    is_old = (JobTable.kind != JobKind.RECONCILE) & (JobTable.created_at < _NOW - timedelta(days=1))
    await db.execute(delete(JobTable).where(is_old, JobTable.kind == job.kind, JobTable.due_at.is_(None)))
