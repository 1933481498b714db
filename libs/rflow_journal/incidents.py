"""Incidents, and the notices that are yet to be delivered to channels."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ForeignKey, Index, exists, func, select, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, aliased, mapped_column

from rflow_journal.base import Base, Connection, Document, Serial, Stamp, Tally, among, row, rows

_NOW = func.clock_timestamp()


class Incident(Base):
    __tablename__ = "liveness_events"
    __table_args__ = (
        Index("incidents_one_open", "subject", unique=True, postgresql_where="resolved_at IS NULL"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, server_default=func.gen_random_uuid())
    seq: Mapped[Serial]
    kind: Mapped[str]
    subject: Mapped[str]
    workflow_name: Mapped[str | None] = mapped_column(ForeignKey("workflows.name", onupdate="CASCADE"))
    severity: Mapped[str]
    message: Mapped[Document]
    mark: Mapped[str | None]  # the state of things when it opened, for a check that must see them change
    channels: Mapped[Document]  # those that were told, and so must hear of the recovery
    notified: Mapped[Document]  # how delivery went, by channel
    opened_at: Mapped[Stamp]
    resolved_at: Mapped[datetime | None]


class Notice(Base):
    __tablename__ = "notices"
    __table_args__ = (Index("notices_due", "due_at", postgresql_where="due_at IS NOT NULL"),)

    id: Mapped[Serial] = mapped_column(primary_key=True)
    incident_id: Mapped[UUID | None] = mapped_column(ForeignKey("liveness_events.id"), index=True)
    channel: Mapped[str]
    alert: Mapped[Document]
    attempts: Mapped[Tally]
    due_at: Mapped[datetime | None] = mapped_column(server_default=_NOW)  # null once delivered or given up
    outcome: Mapped[Document]


async def open_one(db: Connection, **values: Any) -> Incident | None:
    """None if its subject already has an open one."""
    statement = insert(Incident).values(notified={}, **values)
    statement = statement.on_conflict_do_nothing(
        index_elements=["subject"], index_where=text("resolved_at IS NULL")
    )
    return await row(db, Incident, statement.returning(Incident))


async def list_open(db: Connection) -> Sequence[Incident]:
    return await rows(
        db, Incident, select(Incident).where(Incident.resolved_at.is_(None)).order_by(Incident.seq)
    )


async def resolve(db: Connection, incident_ids: Collection[UUID]) -> Sequence[Incident]:
    statement = update(Incident).where(among(Incident.id, incident_ids), Incident.resolved_at.is_(None))
    return await rows(db, Incident, statement.values(resolved_at=_NOW).returning(Incident))


async def queue_notices(
    db: Connection, channels: Collection[str], alert: Any, incident_id: UUID | None
) -> list[int]:
    notices = [{"channel": name, "alert": alert, "incident_id": incident_id} for name in channels]
    return list(await db.scalars(insert(Notice).returning(Notice.id), notices))


async def outcome_of(db: Connection, notice_id: int) -> Any:
    return await db.scalar(select(Notice.outcome).where(Notice.id == notice_id))


async def take_due_notices(db: Connection, limit: int, hold: timedelta) -> Sequence[Notice]:
    """Counts the attempt before it is made, so that a crash in mid-delivery cannot make them endless."""
    earlier = aliased(Notice)
    # A recovery must not overtake its alert, or the pager would be left open.
    is_behind = exists().where(
        earlier.incident_id == Notice.incident_id,
        earlier.channel == Notice.channel,
        earlier.id < Notice.id,
        earlier.due_at.is_not(None),
    )
    due = (
        select(Notice.id).where(Notice.due_at <= func.now(), ~is_behind).order_by(Notice.due_at).limit(limit)
    )
    if not (ids := list(await db.scalars(due.with_for_update(skip_locked=True)))):
        return []
    statement = (
        update(Notice).where(among(Notice.id, ids)).values(attempts=Notice.attempts + 1, due_at=_NOW + hold)
    )
    return await rows(db, Notice, statement.returning(Notice))


async def record_delivery(
    db: Connection, notice: Notice, outcome: dict[str, Any], retry_in: timedelta | None
) -> None:
    statement = update(Notice).where(Notice.id == notice.id, Notice.attempts == notice.attempts)
    changed = await db.execute(
        statement.values(outcome=outcome, due_at=None if retry_in is None else _NOW + retry_in)
    )
    if changed.rowcount and notice.incident_id:
        of_incident = Incident.id == notice.incident_id
        notified: Any = await db.scalar(
            select(Incident.notified).where(of_incident).with_for_update(key_share=True)
        )
        notified.setdefault(notice.channel, {})[notice.alert["state"]] = outcome
        await db.execute(update(Incident).where(of_incident).values(notified=notified))
