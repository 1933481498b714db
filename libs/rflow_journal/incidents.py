"""Incidents, and the notices that are yet to be delivered to channels."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from uuid import UUID

from sqlalchemy import Executable, bindparam, exists, func, select, text, update
from sqlalchemy.dialects.postgresql import distinct_on, insert
from sqlalchemy.orm import aliased

from rflow_channels.alert import Alert
from rflow_journal.base import Connection, among, among_given, columns_of, row, rows, select_record
from rflow_journal.documents import Delivery
from rflow_journal.tables.incidents import IncidentTable, NoticeTable

_NOW = func.clock_timestamp()


@dataclass(frozen=True, slots=True)
class IncidentOpening:
    kind: str
    subject: str
    workflow_name: str | None
    severity: str
    message: str
    mark: str | None  # the state of things when it opened, for a check that must see them change
    channels: Sequence[str]  # those that were told, and so must hear of the recovery


@dataclass(frozen=True, slots=True)
class Incident(IncidentOpening):
    id: UUID
    seq: int
    notified: dict[str, dict[str, Delivery]]  # by channel, then by the alert's state
    opened_at: datetime
    resolved_at: datetime | None


@dataclass(frozen=True, slots=True)
class Notice:
    id: int
    incident_id: UUID | None
    channel: str
    alert: Alert
    attempts: int
    due_at: datetime | None  # null once delivered or given up
    outcome: Delivery | None
    queued_at: datetime
    given_up_at: datetime | None


async def open_one(db: Connection, opening: IncidentOpening) -> Incident | None:
    """The incident as it was opened, or None if its subject already has an open one."""
    statement = insert(IncidentTable).values(notified={}, **asdict(opening))
    statement = statement.on_conflict_do_nothing(
        index_elements=["subject"], index_where=text("resolved_at IS NULL")
    )
    return await row(db, Incident, statement.returning(*columns_of(Incident, IncidentTable)))


_OPEN = (
    select_record(Incident, IncidentTable)
    .where(IncidentTable.resolved_at.is_(None))
    .order_by(IncidentTable.seq)
)


async def list_open(db: Connection) -> Sequence[Incident]:
    return await rows(db, Incident, _OPEN)


async def resolve(db: Connection, incident_ids: Collection[UUID]) -> Sequence[Incident]:
    statement = update(IncidentTable).where(
        among(IncidentTable.id, incident_ids), IncidentTable.resolved_at.is_(None)
    )
    return await rows(
        db, Incident, statement.values(resolved_at=_NOW).returning(*columns_of(Incident, IncidentTable))
    )


async def queue_notices(
    db: Connection, channels: Collection[str], alert: Alert, incident_id: UUID | None
) -> list[int]:
    notices = [{"channel": name, "alert": alert, "incident_id": incident_id} for name in channels]
    return list(await db.scalars(insert(NoticeTable).returning(NoticeTable.id), notices))


async def outcome_of(db: Connection, notice_id: int) -> Delivery | None:
    outcome: Delivery | None = await db.scalar(select(NoticeTable.outcome).where(NoticeTable.id == notice_id))
    return outcome


_IS_DUE = NoticeTable.due_at <= func.now()


@cache
def _next_notices() -> Executable:
    earlier = aliased(NoticeTable)
    # A recovery must not overtake its alert, or the pager would be left open.
    is_behind = exists().where(
        earlier.incident_id == NoticeTable.incident_id,
        earlier.channel == NoticeTable.channel,
        earlier.id < NoticeTable.id,
        earlier.due_at.is_not(None),
    )
    firsts = select(NoticeTable.id).where(_IS_DUE, ~is_behind, ~among_given(NoticeTable.channel, "resting"))
    # An incident's page must not wait behind a crowd of approval requests.
    order = (NoticeTable.channel, NoticeTable.incident_id.is_(None), NoticeTable.due_at)
    return firsts.ext(distinct_on(NoticeTable.channel)).order_by(*order).limit(bindparam("limit"))


async def take_due_notices(
    db: Connection, limit: int, hold: timedelta, resting: Collection[str]
) -> Sequence[Notice]:
    """The next notice of each channel that is not resting. No other monitor gets it until `hold` is over."""
    if not (ids := list(await db.scalars(_next_notices(), {"resting": list(resting), "limit": limit}))):
        return []
    free = select(NoticeTable.id).where(among(NoticeTable.id, ids), _IS_DUE).with_for_update(skip_locked=True)
    ids = list(await db.scalars(free))
    statement = (
        update(NoticeTable)
        .where(among(NoticeTable.id, ids))
        .values(attempts=NoticeTable.attempts + 1, due_at=_NOW + hold)
    )
    return await rows(db, Notice, statement.returning(*columns_of(Notice, NoticeTable)))


async def record_delivery(
    db: Connection, notice: Notice, outcome: Delivery, retry_in: timedelta | None
) -> None:
    statement = update(NoticeTable).where(
        NoticeTable.id == notice.id, NoticeTable.attempts == notice.attempts
    )
    changed = await db.execute(
        statement.values(
            outcome=outcome,
            attempts=outcome["attempts"],
            due_at=None if retry_in is None else _NOW + retry_in,
            given_up_at=_NOW if outcome["status"] == "failed" else None,
        )
    )
    if changed.rowcount and notice.incident_id:
        of_incident = IncidentTable.id == notice.incident_id
        notified: Any = await db.scalar(
            select(IncidentTable.notified).where(of_incident).with_for_update(key_share=True)
        )
        notified.setdefault(notice.channel, {})[notice.alert.state] = outcome
        await db.execute(update(IncidentTable).where(of_incident).values(notified=notified))


async def given_up(db: Connection, within: timedelta) -> Sequence[Notice]:
    """The notices that were given up lately, oldest first, unless their channel has taken a newer one since."""
    later = aliased(NoticeTable)
    is_mended = exists().where(
        later.channel == NoticeTable.channel,
        later.queued_at > NoticeTable.given_up_at,
        later.id > NoticeTable.id,
        later.due_at.is_(None),
        later.given_up_at.is_(None),
    )
    query = select_record(Notice, NoticeTable).where(
        NoticeTable.given_up_at > func.now() - within, ~is_mended
    )
    return await rows(db, Notice, query.order_by(NoticeTable.id).limit(1000))
