"""Runs: the claim gate, and what is known of each.

`due_at` says when an executor should next take a run: now for one that is ready, the wake time for a
parked one, the end of the lease for one that is being executed, and null for one that waits on something else.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Executable,
    Text,
    Uuid,
    any_,
    cast,
    exists,
    func,
    literal_column,
    or_,
    select,
    text,
    true,
    update,
)
from sqlalchemy.dialects.postgresql import aggregate_order_by

from rflow_journal import bulk, locks
from rflow_journal.base import AnySelect, Connection, among, among_given, columns_of, row, rows, select_record
from rflow_journal.documents import ErrorRecord, ReplayOrigin, StoredProgress
from rflow_journal.locks import Gate
from rflow_journal.statuses import UNFINISHED, RunStatus
from rflow_journal.tables.base import (
    SCHEMA,
    sql_list,
)
from rflow_journal.tables.lineage_notes import ClosureTable
from rflow_journal.tables.runs import UNDECODABLE, RunTable
from rflow_journal.tables.sends import SendTable
from rflow_journal.tables.workflows import WorkflowTable
from rflow_values.records import fast_record
from rflow_values.withheld import LiveCopy

# A trigger key is the trigger's identity, then for a matrix run this mark and the combination. Identities
# hold no character that sorts at or below the next one, so one index range finds all of a trigger's runs.
MATRIX_MARK = "#"


@fast_record
class NewRun:
    id: UUID
    workflow_name: str
    trigger_key: str
    trigger_kind: str
    trigger: dict[str, Any]  # redacted
    live_trigger: LiveCopy | None
    given_key: str | None  # a request's key, if `trigger_key` does not spell it
    matrix: dict[str, Any] | None
    lineage_id: UUID
    parent_run_id: UUID | None
    replay_metadata: ReplayOrigin | None
    # Where its steps are written: a revision, and the workflow's name in that revision.
    revision: int
    defined_as: str
    status: RunStatus
    concurrency_key: str | None
    blocked: bool  # behind its workflow's concurrency limit
    due_at: datetime | None
    triggered_at: datetime  # a replay keeps its parent's
    moved_to: int | None  # the lowest block that a reorg has put its trigger in
    key_space: UUID | None  # what its idempotency keys are made from. Without one, that is its lineage's id


@fast_record
class Run(NewRun):
    seq: int
    error: ErrorRecord | None
    error_kind: str | None  # a copy that SQL can read
    life: int  # how often it has started over, after a reorg
    pruned: bool  # retention has removed its steps
    was_partly_paid: bool | None  # as those steps showed
    progress: StoredProgress | None
    epoch: int
    lease_owner: UUID | None
    woken: bool  # something that it may wait for happened since it was leased
    created_at: datetime
    settled_at: datetime | None
    superseded_by: UUID | None  # the run that last took its place
    losses: int  # how often in a row its executor has died with it
    output: Any  # redacted. It counts only while the run is completed
    live_output: LiveCopy | None


@dataclass(frozen=True, slots=True)
class LatestRun:
    id: UUID
    workflow_name: str
    status: RunStatus
    created_at: datetime


@dataclass(frozen=True, slots=True)
class UnfinishedRuns:
    """The unfinished runs of one workflow whose steps are written in one place."""

    workflow_name: str
    revision: int
    defined_as: str
    count: int
    oldest: list[UUID]


@dataclass(frozen=True, slots=True)
class FailureCount:
    workflow_name: str
    error_kind: str | None
    count: int
    example: UUID


@dataclass(frozen=True, slots=True)
class RunVersion:
    """While a run's version is the same, so is all that its lineage holds."""

    id: UUID
    lineage_id: UUID
    version: str


IS_NEWEST = text(
    f"NOT EXISTS (SELECT FROM {SCHEMA}.workflow_runs replay WHERE replay.parent_run_id = workflow_runs.id)"
)
IS_OPEN_TO_REPAIR = ~exists().where(ClosureTable.lineage_id == RunTable.lineage_id)
IS_UNFINISHED = text(f"workflow_runs.status IN {sql_list(UNFINISHED)}")


# Asked as "the next keys", with the name hidden in a subquery. Given an equality on the name, the planner takes
# a workflow that its statistics have not met for an empty one, and reads all of its runs for each identity.
_CLAIMED = f"""
    SELECT identity, run.id FROM unnest(CAST(:identities AS text[])) AS identity, LATERAL (
        SELECT id, workflow_name, trigger_key FROM {SCHEMA}.workflow_runs
        WHERE (workflow_name, trigger_key) >= ((SELECT CAST(:workflow AS text)), identity)
        ORDER BY workflow_name, trigger_key LIMIT :most
    ) AS run
    WHERE run.workflow_name = :workflow AND run.trigger_key < identity || '$'
"""


async def claimed(
    db: Connection, workflow: str, identities: Collection[str], most: int = 1
) -> Sequence[tuple[str, UUID]]:
    """Up to `most` of the runs that each of these triggers already has, with its identity."""
    given = {"workflow": workflow, "identities": list(identities), "most": most}
    return [(identity, run_id) for identity, run_id in await db.execute(text(_CLAIMED), given)]


async def by_key(db: Connection, workflow: str, trigger_key: str) -> Run | None:
    return await row(
        db,
        Run,
        select_record(Run, RunTable).where(
            RunTable.workflow_name == workflow, RunTable.trigger_key == trigger_key
        ),
    )


async def add(db: Connection, new_runs: Sequence[NewRun]) -> None:
    await bulk.insert(db, RunTable, NewRun, new_runs)


async def note_moved_triggers(db: Connection, blocks: Mapping[UUID, int]) -> None:
    """Records the block that each lineage's trigger is in now, if that is lower than before."""
    found = await of_lineages(db, blocks, lock=True) if blocks else ()
    await bulk.update(
        db,
        RunTable,
        [{"id": run.id, "moved_to": blocks[run.lineage_id]} for run in found],
        "true",
        moved_to="least(old.moved_to, new.moved_to)",
    )


async def get(db: Connection, run_id: UUID) -> Run | None:
    return await row(db, Run, select_record(Run, RunTable).where(RunTable.id == run_id))


async def get_many(db: Connection, run_ids: Iterable[UUID]) -> dict[UUID, Run]:
    return {
        run.id: run
        for run in await rows(db, Run, select_record(Run, RunTable).where(among(RunTable.id, run_ids)))
    }


def _first_or_replay(has_id: ColumnElement[bool], has_lineage: ColumnElement[bool]) -> ColumnElement[bool]:
    return or_(has_id, has_lineage & RunTable.parent_run_id.is_not(None))


_GIVEN = among_given(RunTable.id, "ids")
_IN_GIVEN_LINEAGES = _first_or_replay(_GIVEN, among_given(RunTable.lineage_id, "ids"))


@cache
def _rewriting(
    wanted: ColumnElement[bool], *, passes_gate: bool, skip_locked: bool, gives_runs: bool
) -> Executable:
    """A statement that locks runs in the order of their ids, and rewrites them unchanged. `locks` says why."""
    ids = select(RunTable.id).where(wanted).order_by(RunTable.id)
    ids = ids.with_for_update(key_share=True, skip_locked=skip_locked)
    if passes_gate:
        ids = ids.where(locks.passing(Gate.RUNS))
    locked = any_(func.array(ids.correlate(None).scalar_subquery()))
    statement = update(RunTable).where(RunTable.id == locked).values(woken=RunTable.woken)
    return statement.returning(*columns_of(Run, RunTable) if gives_runs else [RunTable.id])


def _locking(
    db: Connection,
    wanted: ColumnElement[bool] = _GIVEN,
    *,
    skip_locked: bool = False,
    gives_runs: bool = False,
) -> Executable:
    passes_gate = not locks.leaves_follow_ups(db)  # an admin change may be the one that has closed the gate
    return _rewriting(wanted, passes_gate=passes_gate, skip_locked=skip_locked, gives_runs=gives_runs)


async def lock(db: Connection, run_ids: Iterable[UUID]) -> dict[UUID, Run]:
    found = await rows(db, Run, _locking(db, gives_runs=True), {"ids": list(run_ids)})
    return {run.id: run for run in sorted(found, key=lambda run: run.id)}


async def lock_unread(db: Connection, run_ids: Iterable[UUID]) -> None:
    """Locks runs without reading them, since a trigger can be large."""
    await db.execute(_locking(db), {"ids": list(run_ids)})


async def lock_free(db: Connection, run_ids: Iterable[UUID]) -> set[UUID]:
    """Those of the runs that nobody else holds, now locked. A bulk change may hold one for seconds."""
    return set(await db.scalars(_locking(db, skip_locked=True), {"ids": list(run_ids)}))


def in_lineages(lineage_ids: Collection[UUID]) -> ColumnElement[bool]:
    return _first_or_replay(among(RunTable.id, lineage_ids), among(RunTable.lineage_id, lineage_ids))


_IDS_IN_LINEAGES = select(RunTable.id).where(_IN_GIVEN_LINEAGES)


async def ids_in_lineage(db: Connection, lineage_id: UUID) -> list[UUID]:
    return list(await db.scalars(_IDS_IN_LINEAGES, {"ids": [lineage_id]}))


async def lineage_ids_of(db: Connection, run_ids: Iterable[UUID]) -> set[UUID]:
    return set(await db.scalars(select(RunTable.lineage_id).where(among(RunTable.id, run_ids))))


async def settled_lineages(db: Connection, lineage_ids: Collection[UUID]) -> set[UUID]:
    """Those of them that have no unfinished run."""
    query = select(RunTable.lineage_id).where(in_lineages(lineage_ids), RunTable.settled_at.is_(None))
    return set(lineage_ids) - set(await db.scalars(query))


async def lock_lineages(db: Connection, lineage_ids: Collection[UUID]) -> list[UUID]:
    """The ids of all the runs in these lineages, locked."""
    if not lineage_ids:
        return []
    given = {"ids": list(lineage_ids)}
    locked = set(await db.scalars(_locking(db, _IN_GIVEN_LINEAGES), given))
    # A replay may have been committed while that waited for its parent.
    found = list(await db.scalars(_IDS_IN_LINEAGES, given))
    if replays := set(found) - locked:
        await lock_unread(db, replays)
    return found


_WORKFLOW_NAMES = select(RunTable.workflow_name).where(_GIVEN).distinct()


async def workflow_names(db: Connection, run_ids: Iterable[UUID]) -> list[str]:
    return list(await db.scalars(_WORKFLOW_NAMES, {"ids": list(run_ids)}))


async def of_lineages(db: Connection, lineage_ids: Collection[UUID], *, lock: bool = False) -> Sequence[Run]:
    """The runs of these lineages, oldest first."""
    if lock:
        await lock_lineages(db, lineage_ids)
    found = await rows(db, Run, select_record(Run, RunTable).where(in_lineages(lineage_ids)))
    return sorted(found, key=lambda run: run.seq)


async def count_unfinished(db: Connection, examples: int) -> list[UnfinishedRuns]:
    """The unfinished runs in groups, each with the ids of its oldest few."""
    group = (RunTable.workflow_name, RunTable.revision, RunTable.defined_as)
    oldest = func.array_agg(aggregate_order_by(RunTable.id, RunTable.seq))[1:examples]
    query = select(*group, func.count().label("count"), oldest.label("oldest"))
    return await rows(db, UnfinishedRuns, query.where(IS_UNFINISHED).group_by(*group))


async def versions_in_status(
    db: Connection,
    statuses: Collection[str],
    workflow: str | None,
    limit: int,
    only: Collection[UUID] | None = None,
    error_kind: str | None = None,
) -> Sequence[RunVersion]:
    """The oldest runs in these statuses. Replayed ones are left out, and closed ones unless `only` names them."""
    version = cast(literal_column("workflow_runs.xmin"), Text).label("version")
    query = select(RunTable.id, RunTable.lineage_id, version).where(
        among(RunTable.status, statuses),
        IS_NEWEST,
        IS_OPEN_TO_REPAIR if only is None else among(RunTable.id, only),
    )
    if workflow:
        query = query.where(RunTable.workflow_name == workflow)
    if error_kind:
        query = query.where(RunTable.error_kind == error_kind)
    return await rows(db, RunVersion, query.order_by(RunTable.seq).limit(limit))


async def lock_for_bulk_change(db: Connection, run_ids: Collection[UUID]) -> None:
    """Locks runs that the caller will rewrite if it changes them.

    Those with a send in flight are spared, so that their send loop goes on. No change takes such a run.
    """
    is_in_flight = exists().where(
        SendTable.lineage_id == RunTable.lineage_id, text("sends.status = 'pending'")
    )
    query = select(RunTable.id).where(among(RunTable.id, run_ids), ~is_in_flight).order_by(RunTable.id)
    await db.execute(select(func.count()).select_from(query.with_for_update(key_share=True).subquery()))


async def set_triggers(db: Connection, triggers: Mapping[UUID, dict[str, Any]]) -> None:
    await bulk.update(
        db, RunTable, [{"id": run_id, "trigger": new} for run_id, new in triggers.items()], "true"
    )


async def count_in_status(db: Connection, status: RunStatus) -> list[FailureCount]:
    """How many runs have the status, by workflow and kind of error. Replayed and closed ones are left out."""
    group = (RunTable.workflow_name, RunTable.error_kind)
    example = cast(func.min(cast(RunTable.id, Text)), Uuid)
    query = select(*group, func.count().label("count"), example.label("example"))
    return await rows(
        db,
        FailureCount,
        query.where(RunTable.status == status, IS_NEWEST, IS_OPEN_TO_REPAIR).group_by(*group),
    )


def newest_by_workflow(query: AnySelect, limit: int) -> AnySelect:
    """The newest few of each workflow, from that workflow's own range of an index.

    Given an equality on the name, the planner walks all runs from the newest back, hoping to meet the workflow
    soon. For a quiet one that is all of history. A range of one name leaves it only the right index.
    """
    own = query.where(RunTable.workflow_name.between(WorkflowTable.name, WorkflowTable.name))
    own = own.order_by(RunTable.workflow_name.desc(), RunTable.seq.desc()).limit(limit)
    newest = own.correlate(WorkflowTable).lateral()
    return select(newest).select_from(WorkflowTable).join(newest, true())


async def newest_of_each_workflow(db: Connection) -> dict[str, LatestRun]:
    """The last run that a trigger claimed, by workflow."""
    claimed = select_record(LatestRun, RunTable).where(RunTable.parent_run_id.is_(None))
    return {run.workflow_name: run for run in await rows(db, LatestRun, newest_by_workflow(claimed, 1))}


async def count_undecodable(db: Connection) -> dict[str, int]:
    query = (
        select(RunTable.workflow_name, func.count())
        .where(text(UNDECODABLE), IS_NEWEST)
        .group_by(RunTable.workflow_name)
    )
    return {name: count for name, count in await db.execute(query)}  # noqa: C416


async def note_rivals(db: Connection, rivals: Mapping[UUID, UUID]) -> None:
    """Records which run takes the place of each of these."""
    await bulk.update(
        db, RunTable, [{"id": run_id, "superseded_by": by} for run_id, by in rivals.items()], "true"
    )


async def superseded_by(db: Connection, run_ids: Collection[UUID]) -> list[Run]:
    """The runs whose place one of these has taken."""
    query = select_record(Run, RunTable).where(among(RunTable.superseded_by, run_ids))
    return await rows(db, Run, query.where(RunTable.status == RunStatus.SUPERSEDED).order_by(RunTable.seq))
