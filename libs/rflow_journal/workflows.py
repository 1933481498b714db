"""Each workflow's live state. Its row is the first lock that any transaction takes.

The order of locks is: workflows by name, cursors, leases, accounts, runs by id, then what belongs to a run.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict, Unpack
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    and_,
    bindparam,
    case,
    exists,
    func,
    or_,
    select,
    true,
    update,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import InstrumentedAttribute, aliased

from rflow_journal.base import AnySelect, Connection, among_given, row, rows, select_record
from rflow_journal.documents import CircuitOverride
from rflow_journal.statuses import CircuitState
from rflow_journal.tables.presence import HeartbeatTable
from rflow_journal.tables.revisions import RevisionTable
from rflow_journal.tables.workflows import WorkflowTable


@dataclass(frozen=True, slots=True)
class WorkflowState:
    name: str
    seq: int
    declared: bool  # the row outlives the declaration, to keep its claims
    is_watcher: bool
    concurrency_limit: int | None
    paused_by_operator: bool
    paused_by_halt: bool
    resumed_at: datetime
    circuit_state: CircuitState
    circuit_failures: list[str] | None  # the times of the consecutive failures
    circuit_opened_at: datetime | None
    circuit_trial_run_id: UUID | None
    circuit_override: CircuitOverride | None
    first_name: str | None  # once it has been renamed


_UNPAUSED = and_(~WorkflowTable.paused_by_operator, ~WorkflowTable.paused_by_halt)
RUNNING = and_(_UNPAUSED, WorkflowTable.circuit_state == CircuitState.CLOSED)


TRIAL = case((_UNPAUSED, WorkflowTable.circuit_trial_run_id))  # the one run that a tripped breaker lets go


def lets_go(run_id: InstrumentedAttribute[UUID]) -> ColumnElement[bool]:
    """Whether the workflow lets this run start a step or take a nonce."""
    return or_(RUNNING, TRIAL.is_not_distinct_from(run_id))


def paused_by(workflow: WorkflowState) -> str | None:
    if workflow.paused_by_operator:
        return "operator"
    if workflow.paused_by_halt:
        return "halt"
    return None if workflow.circuit_state == CircuitState.CLOSED else "circuit_breaker"


def _locking(wanted: ColumnElement[bool]) -> AnySelect:
    query = select_record(WorkflowState, WorkflowTable).where(wanted).order_by(WorkflowTable.name)
    locked = query.with_for_update(key_share=True).cte().prefix_with("MATERIALIZED")
    # A pause needs the row, so its holder must not wait long for anything else, such as a run in a bulk change.
    return select(locked).where(func.set_config("lock_timeout", "100ms", True).is_not(None))


_IS_NAMED = among_given(WorkflowTable.name, "names")
_LOCK = _locking(_IS_NAMED)
_LOCK_WITH_WATCHERS = _locking(_IS_NAMED | WorkflowTable.is_watcher)
_LOCK_EACH = _locking(true())


async def lock(
    db: Connection, names: Iterable[str], *, with_watchers: bool = False
) -> dict[str, WorkflowState]:
    """The states of these workflows, locked. While any such lock is held, no revision can be applied."""
    query = _LOCK_WITH_WATCHERS if with_watchers else _LOCK
    return {state.name: state for state in await rows(db, WorkflowState, query, {"names": list(names)})}


async def lock_each(db: Connection) -> None:
    """Locks every workflow, which waits out each settlement and each nonce."""
    await db.execute(_LOCK_EACH)


async def get(db: Connection, name: str) -> WorkflowState | None:
    return await row(
        db, WorkflowState, select_record(WorkflowState, WorkflowTable).where(WorkflowTable.name == name)
    )


_ALL = select_record(WorkflowState, WorkflowTable).order_by(WorkflowTable.name)


async def list_all(db: Connection) -> Sequence[WorkflowState]:
    return await rows(db, WorkflowState, _ALL)


_REMOVED = select(WorkflowTable.name).where(~WorkflowTable.declared)


async def removed(db: Connection) -> list[str]:
    """The workflows that have left the file."""
    return list(await db.scalars(_REMOVED))


async def declare(db: Connection, name: str, *, is_watcher: bool, concurrency_limit: int | None) -> None:
    values = {"declared": True, "is_watcher": is_watcher, "concurrency_limit": concurrency_limit}
    statement = insert(WorkflowTable).values(name=name, **values)
    await db.execute(statement.on_conflict_do_update(index_elements=["name"], set_=values))


class WorkflowChanges(TypedDict, total=False):
    declared: bool
    is_watcher: bool
    paused_by_operator: bool
    paused_by_halt: bool
    resumed_at: datetime
    circuit_state: CircuitState
    circuit_failures: list[datetime] | None
    circuit_opened_at: datetime | None
    circuit_trial_run_id: UUID | None
    circuit_override: CircuitOverride | None


_earlier = aliased(WorkflowTable, name="earlier")
_NAMESAKES = (
    select(func.count())
    .where(func.split_part(_earlier.first_name, "#", 1) == WorkflowTable.name)
    .correlate(WorkflowTable)
)
# A name may be used again once its workflow has been renamed, and must not be taken for that one's.
_FIRST_NAME = func.coalesce(
    WorkflowTable.first_name, func.concat(WorkflowTable.name, "#", _NAMESAKES.scalar_subquery())
)


async def rename(db: Connection, before: str, after: str) -> None:
    await db.execute(
        update(WorkflowTable).where(WorkflowTable.name == before).values(name=after, first_name=_FIRST_NAME)
    )


_ORIGIN = select(
    select(RevisionTable.created_at).where(RevisionTable.number == 1).scalar_subquery(), _FIRST_NAME
).where(
    WorkflowTable.name == bindparam("name"),
    ~exists().where(HeartbeatTable.expires_at > func.clock_timestamp(), HeartbeatTable.version.is_(None)),
)


async def origin(db: Connection, name: str) -> tuple[datetime, str] | None:
    """When the deployment began, and the workflow's first name. None while a replica of the first release is alive."""
    found = (await db.execute(_ORIGIN, {"name": name})).first()
    return (found[0], found[1]) if found else None


async def change(db: Connection, name: str, **values: Unpack[WorkflowChanges]) -> None:
    await db.execute(update(WorkflowTable).where(WorkflowTable.name == name).values(**values))


async def tripped(db: Connection) -> list[str]:
    """The workflows whose breaker is not closed and has no trial under way."""
    is_tripped = WorkflowTable.circuit_state != CircuitState.CLOSED
    return list(
        await db.scalars(
            select(WorkflowTable.name).where(is_tripped, WorkflowTable.circuit_trial_run_id.is_(None))
        )
    )
