"""The schema behind `rflow_journal.incidents`."""

from dataclasses import asdict
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import JSON, Dialect, ForeignKey, Index, Text, TypeDecorator, Uuid, func
from sqlalchemy.orm import Mapped, mapped_column

from rflow_channels.alert import Alert
from rflow_journal.tables.base import Base, Document, Serial, Stamp, Tally


class _StoredAlert(TypeDecorator[Alert]):
    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Alert | None, dialect: Dialect) -> Any:
        return value and asdict(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Alert | None:
        return Alert(**value) if value else None


class IncidentTable(Base):
    __tablename__ = "liveness_events"
    __table_args__ = (
        Index("incidents_one_open", "subject", unique=True, postgresql_where="resolved_at IS NULL"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, server_default=func.gen_random_uuid())
    seq: Mapped[Serial]
    kind: Mapped[str]
    subject: Mapped[str]
    workflow_name: Mapped[str | None] = mapped_column(Text, ForeignKey("workflows.name", onupdate="CASCADE"))
    severity: Mapped[str]
    message: Mapped[Document]
    mark: Mapped[str | None]
    channels: Mapped[Document]
    notified: Mapped[Document]
    opened_at: Mapped[Stamp]
    resolved_at: Mapped[datetime | None]


class NoticeTable(Base):
    __tablename__ = "notices"
    __table_args__ = (
        Index("notices_due", "due_at", postgresql_where="due_at IS NOT NULL"),
        Index("notices_given_up", "given_up_at", postgresql_where="given_up_at IS NOT NULL"),
    )

    id: Mapped[Serial] = mapped_column(primary_key=True)
    incident_id: Mapped[UUID | None] = mapped_column(Uuid, ForeignKey("liveness_events.id"), index=True)
    channel: Mapped[str]
    alert: Mapped[Alert | None] = mapped_column(_StoredAlert)
    attempts: Mapped[Tally]
    due_at: Mapped[datetime | None] = mapped_column(server_default=func.clock_timestamp())
    outcome: Mapped[Document]
    queued_at: Mapped[datetime] = mapped_column(server_default=func.now())
    given_up_at: Mapped[datetime | None]
