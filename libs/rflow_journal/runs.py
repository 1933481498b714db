"""Runs: the claim gate, and what is known of each.

`due_at` says when an executor should next take a run: now for one that is ready, the wake time for a
parked one, the end of the lease for one that is being executed, and null for one that waits on something else.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import (
    CheckConstraint,
    ForeignKey,
    Index,
    Select,
    Text,
    UniqueConstraint,
    cast,
    func,
    or_,
    select,
    text,
    true,
)
from sqlalchemy.dialects.postgresql import aggregate_order_by
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal import bulk
from rflow_journal.base import (
    SCHEMA,
    Base,
    Connection,
    Document,
    Flag,
    Serial,
    Stamp,
    Tally,
    WorkflowName,
    among,
    one_of,
    row,
    rows,
    sql_list,
)
from rflow_journal.workflows import WorkflowState


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING_TX = "waiting_tx"
    WAITING_EVENT = "waiting_event"
    WAITING_DELAY = "waiting_delay"
    WAITING_APPROVAL = "waiting_approval"
    ROLLING_BACK = "rolling_back"
    COMPLETED = "completed"
    FAILED = "failed"
    DEAD_LETTER = "dead_letter"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"
    SUPERSEDED = "superseded"
    ORPHANED = "orphaned"
    ROLLED_BACK = "rolled_back"
    ROLLBACK_FAILED = "rollback_failed"


PARKED = frozenset(status for status in RunStatus if status.startswith("waiting_"))
UNFINISHED = PARKED | {RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.ROLLING_BACK}

# A trigger key is the trigger's identity, then for a matrix run this mark and the combination. Identities
# hold no character that sorts at or below the next one, so one index range finds all of a trigger's runs.
MATRIX_MARK = "#"
PRUNABLE = (
    "settled_at IS NOT NULL AND NOT pruned AND status NOT IN ('dead_letter', 'orphaned', 'rollback_failed')"
)
_UNDECODABLE = "status = 'dead_letter' AND error_kind = 'undecodable' AND trigger_kind = 'event'"


class Run(Base):
    __tablename__ = "workflow_runs"
    __table_args__ = (
        UniqueConstraint("workflow_name", "trigger_key"),
        one_of("runs_status", "status", RunStatus),
        CheckConstraint(f"(settled_at IS NULL) = (status IN {sql_list(UNFINISHED)})", name="runs_settled"),
        CheckConstraint(
            "settled_at IS NULL OR (due_at IS NULL AND lease_owner IS NULL)", name="runs_at_rest"
        ),
        Index("runs_newest", "seq"),
        Index("runs_of_workflow", "workflow_name", "seq"),
        Index("runs_by_status", "status", "workflow_name", "seq"),
        Index(
            "runs_ready", "workflow_name", "seq", postgresql_where="status = 'queued' AND due_at IS NOT NULL"
        ),
        Index(
            "runs_due",
            "workflow_name",
            "due_at",
            postgresql_where="status <> 'queued' AND due_at IS NOT NULL",
        ),
        Index("runs_prunable", "workflow_name", "settled_at", postgresql_where=PRUNABLE),
        Index("runs_undecodable", "workflow_name", postgresql_where=_UNDECODABLE),
        Index("runs_replays", "lineage_id", postgresql_where="parent_run_id IS NOT NULL"),
        Index("runs_one_replay", "parent_run_id", unique=True, postgresql_where="parent_run_id IS NOT NULL"),
        Index(
            "runs_concurrent",
            *("workflow_name", "concurrency_key", "blocked", "seq"),
            postgresql_where="concurrency_key IS NOT NULL AND settled_at IS NULL",
        ),
    )

    # Version 7, which rises with time, so that new rows keep to a few pages of each index however long history is.
    id: Mapped[UUID] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    workflow_name: Mapped[WorkflowName]
    trigger_key: Mapped[str] = mapped_column(Text(collation="C"))
    trigger_kind: Mapped[str]
    trigger: Mapped[Document]
    matrix: Mapped[Document]
    lineage_id: Mapped[UUID]
    parent_run_id: Mapped[UUID | None] = mapped_column(ForeignKey("workflow_runs.id"))
    replay_metadata: Mapped[Document]
    # Where its steps are written: a revision, and the workflow's name in that revision.
    revision: Mapped[int]
    defined_as: Mapped[str]
    status: Mapped[str]
    error: Mapped[Document]
    error_kind: Mapped[str | None]  # a copy that SQL can read
    life: Mapped[Tally]  # how often it has started over, after a reorg
    pruned: Mapped[Flag]  # retention has removed its steps
    progress: Mapped[Document]  # the attempt that is under way
    concurrency_key: Mapped[str | None]
    blocked: Mapped[Flag]  # behind its workflow's concurrency limit
    epoch: Mapped[Tally]
    lease_owner: Mapped[UUID | None]
    due_at: Mapped[datetime | None]
    woken: Mapped[Flag]  # something that it may wait for happened since it was leased
    triggered_at: Mapped[datetime]  # a replay keeps its parent's
    moved_to: Mapped[int | None]  # the lowest block that a reorg has put its trigger in
    created_at: Mapped[Stamp]
    settled_at: Mapped[datetime | None]


IS_NEWEST = text(
    f"NOT EXISTS (SELECT FROM {SCHEMA}.workflow_runs replay WHERE replay.parent_run_id = workflow_runs.id)"
)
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
        db, Run, select(Run).where(Run.workflow_name == workflow, Run.trigger_key == trigger_key)
    )


async def add(db: Connection, new_runs: Sequence[dict[str, Any]]) -> None:
    await bulk.insert(db, Run, new_runs)


async def note_moved_triggers(db: Connection, blocks: Mapping[UUID, int]) -> None:
    """By lineage."""
    found = await of_lineages(db, blocks, lock=True) if blocks else ()
    await bulk.update(
        db,
        Run,
        [{"id": run.id, "moved_to": blocks[run.lineage_id]} for run in found],
        "true",
        moved_to="least(old.moved_to, new.moved_to)",
    )


async def get(db: Connection, run_id: UUID) -> Run | None:
    return await row(db, Run, select(Run).where(Run.id == run_id))


async def lock(db: Connection, run_ids: Iterable[UUID]) -> dict[UUID, Run]:
    query = select(Run).where(among(Run.id, run_ids)).order_by(Run.id).with_for_update(key_share=True)
    return {run.id: run for run in await rows(db, Run, query)}


async def lock_all(db: Connection) -> None:
    """Holds off every executor. It takes no snapshot, so it can open a SERIALIZABLE transaction."""
    await db.execute(text(f"LOCK TABLE {SCHEMA}.workflow_runs IN EXCLUSIVE MODE"))


async def workflow_names(db: Connection, run_ids: Iterable[UUID]) -> list[str]:
    return list(await db.scalars(select(Run.workflow_name).where(among(Run.id, run_ids)).distinct()))


async def of_lineages(db: Connection, lineage_ids: Collection[UUID], *, lock: bool = False) -> Sequence[Run]:
    """Oldest first."""
    replays = among(Run.lineage_id, lineage_ids) & Run.parent_run_id.is_not(None)
    query = select(Run).where(or_(among(Run.id, lineage_ids), replays)).order_by(Run.id)
    found = await rows(db, Run, query.with_for_update(key_share=True) if lock else query)
    return sorted(found, key=lambda run: run.seq)


async def count_unfinished(db: Connection, examples: int) -> Sequence[tuple[str, int, str, int, list[UUID]]]:
    """By workflow, revision and the workflow's name in that revision, each with its oldest few."""
    oldest = func.array_agg(aggregate_order_by(Run.id, Run.seq))[1:examples]
    query = select(Run.workflow_name, Run.revision, Run.defined_as, func.count(), oldest).where(IS_UNFINISHED)
    return (await db.execute(query.group_by(Run.workflow_name, Run.revision, Run.defined_as))).all()


async def lock_in_status(
    db: Connection, statuses: Collection[str], workflow: str | None, limit: int
) -> Sequence[Run]:
    """The oldest, leaving out those that have been replayed."""
    query = select(Run).where(among(Run.status, statuses), IS_NEWEST).order_by(Run.seq).limit(limit)
    if workflow:
        query = query.where(Run.workflow_name == workflow)
    return await rows(db, Run, query.with_for_update(key_share=True))


async def count_in_status(db: Connection, status: RunStatus) -> Sequence[tuple[str, str | None, int, UUID]]:
    """By workflow and kind of error, with one run as an example. Replayed runs are left out."""
    query = select(Run.workflow_name, Run.error_kind, func.count(), func.min(cast(Run.id, Text)))
    query = query.where(Run.status == status, IS_NEWEST).group_by(Run.workflow_name, Run.error_kind)
    return [(name, kind, count, UUID(example)) for name, kind, count, example in await db.execute(query)]


def newest_by_workflow(query: Select[*tuple[Any, ...]], limit: int) -> Select[*tuple[Any, ...]]:
    """The newest few of each workflow, from that workflow's own range of an index.

    Given an equality on the name, the planner walks all runs from the newest back, hoping to meet the workflow
    soon. For a quiet one that is all of history. A range of one name leaves it only the right index.
    """
    own = query.where(Run.workflow_name.between(WorkflowState.name, WorkflowState.name))
    own = own.order_by(Run.workflow_name.desc(), Run.seq.desc()).limit(limit)
    newest = own.correlate(WorkflowState).lateral()
    return select(newest).select_from(WorkflowState).join(newest, true())


async def newest_of_each_workflow(db: Connection) -> dict[str, Run]:
    """The last that a trigger claimed."""
    claimed = select(Run.id, Run.workflow_name, Run.status, Run.created_at).where(Run.parent_run_id.is_(None))
    return {run.workflow_name: run for run in await rows(db, Run, newest_by_workflow(claimed, 1))}


async def count_undecodable(db: Connection) -> dict[str, int]:
    query = (
        select(Run.workflow_name, func.count())
        .where(text(_UNDECODABLE), IS_NEWEST)
        .group_by(Run.workflow_name)
    )
    return {name: count for name, count in await db.execute(query)}  # noqa: C416
