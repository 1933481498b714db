"""The schema behind `rflow_journal.webhook_bodies`."""

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, WorkflowName


class WebhookBodyTable(Base):
    __tablename__ = "webhook_bodies"

    workflow_name: Mapped[WorkflowName] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    identity: Mapped[str]
