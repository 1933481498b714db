"""The results that are posted to backends. Each lineage's are numbered, and go out in that order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import exists, func, select, update
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import aliased

from rflow_journal import bulk
from rflow_journal.base import Connection, among, columns_of, rows, select_record
from rflow_journal.documents import LineageResult
from rflow_journal.tables.callbacks import CallbackTable
from rflow_journal.tables.workflows import WorkflowTable

_NOW = func.clock_timestamp()
_OTHER = aliased(CallbackTable)


@dataclass(frozen=True, slots=True)
class NewCallback:
    id: UUID
    lineage_id: UUID
    number: int
    workflow_name: str
    # Where its URL is written, should the file no longer have it.
    revision: int
    defined_as: str
    result: LineageResult


@dataclass(frozen=True, slots=True)
class Callback(NewCallback):
    attempts: int
    error: str | None  # of the last attempt
    queued_at: datetime


async def add(db: Connection, new: Sequence[NewCallback]) -> None:
    """The caller holds their lineages' locks."""
    await bulk.insert(db, CallbackTable, NewCallback, new)


async def newest(db: Connection, lineage_ids: Collection[UUID]) -> dict[UUID, Callback]:
    query = select_record(Callback, CallbackTable).where(among(CallbackTable.lineage_id, lineage_ids))
    query = query.ext(distinct_on(CallbackTable.lineage_id)).order_by(
        CallbackTable.lineage_id, CallbackTable.number.desc()
    )
    return {callback.lineage_id: callback for callback in await rows(db, Callback, query)}


_IS_DUE = CallbackTable.due_at <= func.now()
_IS_BEHIND = exists().where(
    _OTHER.lineage_id == CallbackTable.lineage_id,
    _OTHER.number < CallbackTable.number,
    _OTHER.due_at.is_not(None),
)
_WORKFLOWS_WITH_DUE = select(WorkflowTable.name).where(
    exists().where(CallbackTable.workflow_name == WorkflowTable.name, _IS_DUE)
)


async def take_due(db: Connection, each: int, busy: Mapping[str, int], hold: timedelta) -> list[Callback]:
    """Up to `each` of a workflow, less those that it is busy with. No other monitor gets them until `hold` is over."""
    ids: list[UUID] = []
    for name in list(await db.scalars(_WORKFLOWS_WITH_DUE)):
        query = select(CallbackTable.id).where(CallbackTable.workflow_name == name, _IS_DUE, ~_IS_BEHIND)
        query = query.order_by(CallbackTable.due_at).limit(max(each - busy.get(name, 0), 0))
        ids += await db.scalars(query.with_for_update(of=CallbackTable, skip_locked=True))
    if not ids:
        return []
    statement = update(CallbackTable).where(among(CallbackTable.id, ids))
    statement = statement.values(attempts=CallbackTable.attempts + 1, due_at=_NOW + hold)
    return await rows(db, Callback, statement.returning(*columns_of(Callback, CallbackTable)))


async def record_attempt(
    db: Connection, callback: Callback, error: str | None, retry_in: timedelta | None
) -> None:
    """One that has an error and no next attempt is given up."""
    statement = update(CallbackTable).filter_by(id=callback.id, attempts=callback.attempts)
    await db.execute(
        statement.values(
            error=error,
            due_at=None if retry_in is None else _NOW + retry_in,
            given_up_at=_NOW if error and retry_in is None else None,
        )
    )


async def undelivered(db: Connection, given_up_within: timedelta, late_after: timedelta) -> list[Callback]:
    """Those that were given up lately with no later one of their lineage, and those that are long overdue."""
    has_later = exists().where(
        _OTHER.lineage_id == CallbackTable.lineage_id, _OTHER.number > CallbackTable.number
    )
    is_lost = (CallbackTable.given_up_at > func.now() - given_up_within) & ~has_later
    is_late = CallbackTable.due_at.is_not(None) & (CallbackTable.queued_at < func.now() - late_after)
    query = select_record(Callback, CallbackTable).where(is_lost | is_late)
    return await rows(db, Callback, query.order_by(CallbackTable.queued_at).limit(1000))
