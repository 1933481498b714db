"""Executors' leases on runs: picking those that are due, taking them, and checking that they still stand."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import Interval, bindparam, case, func, null, select, text, update

from rflow_journal import locks, moves, revisions, workflows
from rflow_journal.base import Connection, among, among_given, columns_of, rows
from rflow_journal.locks import Gate
from rflow_journal.runs import Run
from rflow_journal.statuses import RunStatus
from rflow_journal.tables.base import SCHEMA
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.workflows import WorkflowTable

_NOW = func.clock_timestamp()
SUSPECT_AFTER = 2  # losses. Further ones count only while the run is executed apart from other suspects

# The rows are picked in a materialised CTE: as a plain subquery the planner may run it more than once,
# and lease more runs than the limit. Ordering by place takes turns between workflows.
_PICK = text(f"""
    WITH room AS (
        SELECT workflows.*, greatest(:each - coalesce(busy.held, 0), 0) AS free FROM {SCHEMA}.workflows
        LEFT JOIN unnest(CAST(:names AS text[]), CAST(:held AS bigint[])) AS busy(name, held) USING (name)
        WHERE {locks.passing_sql(Gate.RUNS)}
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
""")


async def pick_due(db: Connection, total: int, each: int, held: Mapping[str, int]) -> dict[UUID, bool]:
    """The runs that are due, locked, each with whether an executor lost it in mid-step.

    A workflow gets at most `each`, less those of it that the caller already holds.
    """
    limits = {"total": total, "each": each, "names": list(held), "held": list(held.values())}
    return {run_id: owner is not None for run_id, owner in (await db.execute(_PICK, limits)).all()}


_WAS_LOST = (RunTable.lease_owner != bindparam("owner")) & (RunTable.losses < SUSPECT_AFTER)
_LEASE = (
    update(RunTable)
    .where(among_given(RunTable.id, "ids"), RunTable.due_at <= _NOW)
    .values(
        status=case(
            *((RunTable.status == source, RunStatus.RUNNING) for source in sorted(moves.LEASE.sources)),
            else_=RunTable.status,
        ),
        epoch=RunTable.epoch + 1,
        lease_owner=bindparam("owner"),
        due_at=_NOW + bindparam("duration", type_=Interval),
        woken=False,
        losses=RunTable.losses + case((_WAS_LOST, 1), else_=0),
    )
    .returning(
        *(
            case((~among_given(RunTable.id, "known"), column), else_=null()).label(column.key)
            if column.key in ("trigger", "live_trigger")
            else column
            for column in columns_of(Run, RunTable)
        )
    )
)


async def lease(
    db: Connection, run_ids: Iterable[UUID], owner: UUID, duration: timedelta, known: Collection[UUID] = ()
) -> list[Run]:
    """The runs that are now this owner's, oldest first. The caller has picked them in the same transaction.

    The `known` ones come without their triggers, which the caller still has.
    """
    given = {"ids": list(run_ids), "owner": owner, "duration": duration, "known": list(known)}
    return sorted(await rows(db, Run, _LEASE, given), key=lambda run: run.seq)


async def count_loss_ahead(db: Connection, run: Run) -> bool:
    """Whether the run is still leased as it was read, after counting a loss that its next commit takes back."""
    statement = update(RunTable).where(RunTable.id == run.id, RunTable.epoch == run.epoch)
    return bool((await db.execute(statement.values(losses=RunTable.losses + 1))).rowcount)


@dataclass(slots=True)
class LeaseState:
    """What an executor must know before it starts a run's next step."""

    # An apply can change both of these while the run is leased.
    workflow_name: str
    concurrency_key: str | None
    may_go: bool
    revision: int
    now: datetime


_WORKFLOW_STATES = select(
    WorkflowTable.name, workflows.RUNNING, workflows.TRIAL, revisions.NEWEST, _NOW
).where(among_given(WorkflowTable.name, "names"))


async def lease_states_of(db: Connection, leased: Sequence[Run]) -> dict[UUID, LeaseState]:
    """The state of each run that this transaction has just leased."""
    found = await db.execute(_WORKFLOW_STATES, {"names": list({run.workflow_name for run in leased})})
    states: dict[str, list[Any]] = {name: state for name, *state in found}
    lease_states = {}
    for run in leased:
        is_running, trial, revision, moment = states[run.workflow_name]
        lease_states[run.id] = LeaseState(
            run.workflow_name, run.concurrency_key, is_running or trial == run.id, revision, moment
        )
    return lease_states


@dataclass(frozen=True, slots=True)
class StandingLeases:
    locked: dict[UUID, LeaseState]
    busy: set[UUID]  # another transaction holds these, and may be about to end them


_IS_LEASED = (among_given(RunTable.id, "ids"), RunTable.lease_owner.is_not(None), RunTable.due_at > _NOW)
_LOCK_LEASED = (
    select(
        RunTable.id,
        RunTable.epoch,
        RunTable.workflow_name,
        RunTable.concurrency_key,
        workflows.lets_go(RunTable.id),
        revisions.NEWEST,
        _NOW,
    )
    .join(WorkflowTable)
    .where(*_IS_LEASED, locks.passing(Gate.RUNS))
    .with_for_update(of=RunTable, key_share=True, skip_locked=True)
)


async def lock_leased(db: Connection, epochs: Mapping[UUID, int]) -> StandingLeases:
    """Those of these runs whose leases still stand. The rest must be left alone.

    It waits for none, since a bulk change may hold one for seconds.
    """
    given = {"ids": list(epochs)}
    locked = {
        run_id: LeaseState(name, key, may_go, revision, moment)
        for run_id, epoch, name, key, may_go, revision, moment in (
            await db.execute(_LOCK_LEASED, given)
        ).all()
        if epoch == epochs[run_id]
    }
    if len(locked) == len(epochs):
        return StandingLeases(locked, set())
    seen = await db.execute(select(RunTable.id, RunTable.epoch).where(*_IS_LEASED), given)
    return StandingLeases(
        locked, {run_id for run_id, epoch in seen if epoch == epochs[run_id]} - locked.keys()
    )


async def renew(db: Connection, run_ids: Collection[UUID], duration: timedelta) -> None:
    """Extends the leases of runs that `lock_leased` returned."""
    statement = update(RunTable).where(among(RunTable.id, run_ids), RunTable.lease_owner.is_not(None))
    await db.execute(statement.values(due_at=_NOW + duration))


_NOTE_PROGRESS = (
    update(RunTable)
    .where(among_given(RunTable.id, "ids"))
    .values(losses=case((among_given(RunTable.id, "advanced"), 0), else_=RunTable.losses))
)


async def note_progress(db: Connection, run_ids: Collection[UUID], advanced: Collection[UUID]) -> None:
    """Rewrites the rows of leased runs that have recorded a step, as `locks` requires.

    Only those that have `advanced` to a result are cleared of their losses: a failure can come back with every lease.
    """
    if run_ids:
        await db.execute(_NOTE_PROGRESS, {"ids": list(run_ids), "advanced": list(advanced)})
