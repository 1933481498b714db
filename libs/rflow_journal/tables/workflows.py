"""The schema behind `rflow_journal.workflows`."""

from datetime import datetime
from uuid import UUID

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.statuses import CircuitState
from rflow_journal.tables.base import Base, Document, Flag, Serial, Stamp, Word, one_of


class WorkflowTable(Base):
    __tablename__ = "workflows"
    __table_args__ = (one_of("workflows_circuit_state", "circuit_state", CircuitState),)

    name: Mapped[str] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    declared: Mapped[bool]
    is_watcher: Mapped[Flag]
    concurrency_limit: Mapped[int | None]
    paused_by_operator: Mapped[Flag]
    paused_by_halt: Mapped[Flag]
    resumed_at: Mapped[Stamp]
    circuit_state: Mapped[CircuitState] = mapped_column(
        Word(CircuitState), server_default=CircuitState.CLOSED
    )
    circuit_failures: Mapped[Document]
    circuit_opened_at: Mapped[datetime | None]
    circuit_trial_run_id: Mapped[UUID | None]
    circuit_override: Mapped[Document]
    first_name: Mapped[str | None]
