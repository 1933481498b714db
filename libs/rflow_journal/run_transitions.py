"""Every change of a run's status. Each UPDATE checks what it expects to find, epoch included."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import case, func, select, text, update

from rflow_journal import activity, bulk, revisions, tallies, workflows
from rflow_journal.base import SCHEMA, Connection, among, rows
from rflow_journal.runs import Run, RunStatus
from rflow_journal.workflows import WorkflowState

_NOW = func.clock_timestamp()
_AS_EXPECTED = "old.epoch = new.epoch AND old.settled_at IS NULL"

# The rows are picked in a materialised CTE: as a plain subquery the planner may run it more than once,
# and lease more runs than the limit. Ordering by place takes turns between workflows.
_PICK = f"""
    WITH room AS (
        SELECT workflows.*, greatest(:each - coalesce(busy.held, 0), 0) AS free FROM {SCHEMA}.workflows
        LEFT JOIN unnest(CAST(:names AS text[]), CAST(:held AS bigint[])) AS busy(name, held) USING (name)
    ), candidates AS MATERIALIZED (
        SELECT run.*, room.name, room.free FROM room, LATERAL (
            SELECT id, seq, lease_owner, 0 AS rank FROM {SCHEMA}.workflow_runs
            WHERE workflow_name = room.name AND status <> 'queued' AND due_at <= now()
            ORDER BY due_at LIMIT least(room.free, :total) FOR NO KEY UPDATE SKIP LOCKED
        ) AS run
        UNION ALL
        SELECT run.*, room.name, room.free FROM room, LATERAL (
            SELECT id, seq, lease_owner, 1 AS rank FROM {SCHEMA}.workflow_runs
            WHERE workflow_name = room.name AND status = 'queued' AND due_at IS NOT NULL
            ORDER BY seq LIMIT least(room.free, :total) FOR NO KEY UPDATE SKIP LOCKED
        ) AS run
        WHERE NOT (room.paused_by_operator OR room.paused_by_halt) AND room.circuit_state = 'closed'
        UNION ALL
        SELECT run.*, room.name, room.free FROM room, LATERAL (
            SELECT id, seq, lease_owner, 1 AS rank FROM {SCHEMA}.workflow_runs
            WHERE id = room.circuit_trial_run_id AND status = 'queued' AND due_at IS NOT NULL
            FOR NO KEY UPDATE SKIP LOCKED
        ) AS run
        WHERE NOT (room.paused_by_operator OR room.paused_by_halt) AND room.circuit_state = 'half_open'
    )
    SELECT id, lease_owner FROM (
        SELECT *, row_number() OVER (PARTITION BY name ORDER BY rank, seq) AS place FROM candidates
    ) AS placed
    WHERE place <= free ORDER BY place LIMIT :total
"""


async def pick_due(db: Connection, total: int, each: int, held: Mapping[str, int]) -> dict[UUID, bool]:
    """Locks runs that are due, and says of each whether an executor lost it in mid-step.

    A workflow gets at most `each`, less those of it that the caller already holds.
    """
    limits = {"total": total, "each": each, "names": list(held), "held": list(held.values())}
    return {run_id: owner is not None for run_id, owner in await db.execute(text(_PICK), limits)}


async def lease(db: Connection, run_ids: Iterable[UUID], owner: UUID, duration: timedelta) -> list[Run]:
    statement = (
        update(Run)
        .where(among(Run.id, run_ids), Run.due_at <= _NOW)
        .values(
            status=case((Run.status == RunStatus.ROLLING_BACK, Run.status), else_=RunStatus.RUNNING),
            epoch=Run.epoch + 1,
            lease_owner=owner,
            due_at=_NOW + duration,
            woken=False,
        )
    )
    return sorted(await rows(db, Run, statement.returning(Run)), key=lambda run: run.seq)


@dataclass(slots=True)
class LeaseState:
    """What an executor must know before it starts a run's next step."""

    place: tuple[str, str | None]  # its workflow's name and its concurrency key, which an apply can change
    may_go: bool
    revision: int
    now: datetime


async def lease_states_of(db: Connection, leased: Sequence[Run]) -> dict[UUID, LeaseState]:
    """For runs that this transaction has just leased."""
    query = select(WorkflowState.name, workflows.RUNNING, workflows.TRIAL, revisions.NEWEST, _NOW)
    states: dict[str, list[Any]] = {
        name: state
        for name, *state in await db.execute(
            query.where(among(WorkflowState.name, {run.workflow_name for run in leased}))
        )
    }
    lease_states = {}
    for run in leased:
        is_running, trial, revision, moment = states[run.workflow_name]
        lease_states[run.id] = LeaseState(
            (run.workflow_name, run.concurrency_key), is_running or trial == run.id, revision, moment
        )
    return lease_states


async def lock_leased(db: Connection, epochs: Mapping[UUID, int]) -> dict[UUID, LeaseState]:
    """Locks those of these runs whose lease still stands. The rest must be left alone."""
    query = (
        select(
            Run.id,
            Run.epoch,
            Run.workflow_name,
            Run.concurrency_key,
            workflows.lets_go(Run.id),
            revisions.NEWEST,
            _NOW,
        )
        .join(WorkflowState)
        .where(among(Run.id, epochs), Run.lease_owner.is_not(None), Run.due_at > _NOW)
        .order_by(Run.id)
        .with_for_update(of=Run, key_share=True)
    )
    return {
        run_id: LeaseState((name, key), may_go, revision, moment)
        for run_id, epoch, name, key, may_go, revision, moment in await db.execute(query)
        if epoch == epochs[run_id]
    }


async def renew(db: Connection, run_ids: Collection[UUID], duration: timedelta) -> None:
    """For runs that `lock_leased` returned."""
    statement = update(Run).where(among(Run.id, run_ids), Run.lease_owner.is_not(None))
    await db.execute(statement.values(due_at=_NOW + duration))


@dataclass(slots=True)
class Parking:
    run_id: UUID
    epoch: int
    status: RunStatus
    due_at: datetime | None
    progress: Any


async def park(db: Connection, parkings: Sequence[Parking]) -> None:
    """Ends leases, leaving each run as a row."""
    await bulk.update(
        db,
        Run,
        [
            {"id": p.run_id, "epoch": p.epoch, "status": p.status, "progress": p.progress, "due_at": p.due_at}
            for p in parkings
        ],
        f"{_AS_EXPECTED} AND old.lease_owner IS NOT NULL",
        lease_owner="NULL",
        # What it is about to wait for may have happened while it was leased.
        due_at="CASE WHEN old.woken THEN clock_timestamp() ELSE new.due_at END",
    )


async def wake(db: Connection, run_ids: Collection[UUID]) -> None:
    """Has executors look at these runs again. A step that finds nothing new parks again."""
    is_parked = Run.lease_owner.is_(None) & Run.settled_at.is_(None) & ~Run.blocked
    due_at = case((is_parked, _NOW), else_=Run.due_at)
    await db.execute(update(Run).where(among(Run.id, run_ids)).values(woken=True, due_at=due_at))


async def touch(db: Connection, run_ids: Collection[UUID]) -> None:
    """Goes with a write to what a run owns, so that a SERIALIZABLE call which missed the write is retried."""
    await db.execute(update(Run).where(among(Run.id, run_ids)).values(woken=Run.woken))


_AT_REST = {
    "settled_at": "clock_timestamp()",
    "epoch": "old.epoch + 1",
    "blocked": "false",
    **dict.fromkeys(("lease_owner", "due_at", "progress"), "NULL"),
}


async def settle(db: Connection, endings: Sequence[tuple[Run, RunStatus, Any]]) -> None:
    """Gives locked, unfinished runs a final status and an error."""
    values = [
        {
            "id": run.id,
            "epoch": run.epoch,
            "status": status,
            "error": error,
            "error_kind": error and error["kind"],
        }
        for run, status, error in endings
    ]
    if values:
        await bulk.update(db, Run, values, _AS_EXPECTED, **_AT_REST)
        ended = Counter[tuple[str, str]]((run.workflow_name, status) for run, status, _ in endings)
        await tallies.add(db, ended)
        await activity.add(db, ended)


async def reopen(db: Connection, found: Sequence[Run], status: RunStatus, **changes: Any) -> list[Run]:
    """Makes locked runs unfinished, or takes them from their executors. Their errors stay, unless changed.

    One that is queued is left blocked, for the caller to give it a concurrency slot.
    """
    is_queued = status == RunStatus.QUEUED
    statement = update(Run).where(among(Run.id, [run.id for run in found]))
    statement = statement.values(
        status=status,
        settled_at=None,
        epoch=Run.epoch + 1,
        lease_owner=None,
        progress=None,
        blocked=is_queued,
        due_at=None if is_queued else _NOW,
        **changes,
    )
    settled = Counter((run.workflow_name, run.status) for run in found if run.settled_at)
    await tallies.add(db, {key: -count for key, count in settled.items()})
    return list(await rows(db, Run, statement.returning(Run)))


async def cut_delay_short(db: Connection, run: Run) -> None:
    statement = update(Run).where(Run.id == run.id, Run.status == RunStatus.WAITING_DELAY)
    await db.execute(
        statement.values(epoch=Run.epoch + 1, due_at=_NOW, progress={**run.progress, "not_before": None})
    )
