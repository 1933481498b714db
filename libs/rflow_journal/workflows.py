"""Each workflow's live state. Its row is the first lock that any transaction takes.

The order of locks is: workflows by name, cursors, leases, lanes, runs by id, then what belongs to a run.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, and_, case, or_, select, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import InstrumentedAttribute, Mapped, mapped_column

from rflow_journal.base import (
    SCHEMA,
    Base,
    Connection,
    Document,
    Flag,
    Serial,
    Stamp,
    among,
    one_of,
    row,
    rows,
)


class CircuitState(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half_open"


class WorkflowState(Base):
    __tablename__ = "workflows"
    __table_args__ = (one_of("workflows_circuit_state", "circuit_state", CircuitState),)

    name: Mapped[str] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    declared: Mapped[bool]  # the row outlives the declaration, to keep its claims
    is_watcher: Mapped[Flag]
    concurrency_limit: Mapped[int | None]
    paused_by_operator: Mapped[Flag]
    paused_by_halt: Mapped[Flag]
    resumed_at: Mapped[Stamp]
    circuit_state: Mapped[str] = mapped_column(server_default=CircuitState.CLOSED)
    circuit_failures: Mapped[Document]  # the times of the consecutive failures
    circuit_opened_at: Mapped[datetime | None]
    circuit_trial_run_id: Mapped[UUID | None]
    circuit_override: Mapped[Document]


_UNPAUSED = and_(~WorkflowState.paused_by_operator, ~WorkflowState.paused_by_halt)
RUNNING = and_(_UNPAUSED, WorkflowState.circuit_state == CircuitState.CLOSED)


TRIAL = case((_UNPAUSED, WorkflowState.circuit_trial_run_id))  # the one run that a tripped breaker lets go


def lets_go(run_id: InstrumentedAttribute[UUID]) -> ColumnElement[bool]:
    """Whether the workflow lets this run start a step or take a nonce."""
    return or_(RUNNING, TRIAL.is_not_distinct_from(run_id))


def paused_by(workflow: WorkflowState) -> str | None:
    if workflow.paused_by_operator:
        return "operator"
    if workflow.paused_by_halt:
        return "halt"
    return None if workflow.circuit_state == CircuitState.CLOSED else "circuit_breaker"


async def lock(
    db: Connection, names: Iterable[str], *, with_watchers: bool = False
) -> dict[str, WorkflowState]:
    """While any of these locks is held, no revision can be applied."""
    wanted = among(WorkflowState.name, names)
    query = select(WorkflowState).where(or_(wanted, WorkflowState.is_watcher) if with_watchers else wanted)
    locked = await rows(db, WorkflowState, query.order_by(WorkflowState.name).with_for_update(key_share=True))
    return {workflow.name: workflow for workflow in locked}


async def lock_all(db: Connection) -> None:
    """Waits out every claim, settlement and nonce. It takes no snapshot, so it can open a SERIALIZABLE one."""
    await db.execute(text(f"LOCK TABLE {SCHEMA}.workflows IN EXCLUSIVE MODE"))


async def get(db: Connection, name: str) -> WorkflowState | None:
    return await row(db, WorkflowState, select(WorkflowState).where(WorkflowState.name == name))


async def list_all(db: Connection) -> Sequence[WorkflowState]:
    return await rows(db, WorkflowState, select(WorkflowState).order_by(WorkflowState.name))


async def declare(db: Connection, name: str, **settings: Any) -> None:
    values = {"declared": True, **settings}
    statement = insert(WorkflowState).values(name=name, **values)
    await db.execute(statement.on_conflict_do_update(index_elements=["name"], set_=values))


async def change(db: Connection, which: str, **values: Any) -> None:
    await db.execute(update(WorkflowState).where(WorkflowState.name == which).values(**values))


async def tripped(db: Connection) -> list[str]:
    """Those whose breaker is not closed and has no trial under way."""
    is_tripped = WorkflowState.circuit_state != CircuitState.CLOSED
    return list(
        await db.scalars(
            select(WorkflowState.name).where(is_tripped, WorkflowState.circuit_trial_run_id.is_(None))
        )
    )
