"""Lineages in lists, each as its newest run, and their payments at a glance."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    Boolean,
    ColumnElement,
    Text,
    case,
    cast,
    func,
    literal,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import aggregate_order_by, distinct_on
from sqlalchemy.orm import aliased

from rflow_journal import tallies
from rflow_journal.base import AnySelect, Connection, among, rows, select_record
from rflow_journal.documents import DecodedCall, ErrorRecord
from rflow_journal.listings import Page, Window
from rflow_journal.runs import IS_NEWEST, IS_OPEN_TO_REPAIR, Run, in_lineages
from rflow_journal.statuses import RunStatus, SendEffect, SendStatus
from rflow_journal.tables.lineage_notes import ClosureTable
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendTable
from rflow_journal.tables.workflows import WorkflowTable


@dataclass(frozen=True)
class LineageFilter:
    statuses: Collection[RunStatus] = tuple(RunStatus)
    error_kind: str | None = None
    is_closed: bool | None = None
    lineage_ids: Collection[UUID] | None = None


@dataclass(frozen=True, slots=True)
class RunGroup:
    workflow_name: str
    status: RunStatus
    error_kind: str | None
    count: int
    first_seq: int


@dataclass(frozen=True, slots=True)
class RunMark:
    id: UUID
    seq: int
    error: ErrorRecord | None
    since: datetime


@dataclass(frozen=True, slots=True)
class SendCount:
    """Of the keys of one lineage whose newest sends stand alike."""

    lineage_id: UUID
    is_undo: bool
    state: str
    count: int
    first_ids: list[UUID]


@dataclass(frozen=True, slots=True)
class KeyedSend:
    step_key: str
    call: DecodedCall
    state: str
    created_at: datetime


def _conditions(wanted: LineageFilter) -> list[Any]:
    found: list[Any] = [IS_NEWEST]
    if wanted.error_kind:
        found.append(RunTable.error_kind == wanted.error_kind)
    if wanted.is_closed is not None:
        is_closed = RunTable.lineage_id.in_(select(ClosureTable.lineage_id))
        found.append(is_closed if wanted.is_closed else IS_OPEN_TO_REPAIR)
    if wanted.lineage_ids is not None:
        found.append(in_lineages(wanted.lineage_ids))
    return found


def _plainly(query: AnySelect, wanted: LineageFilter, workflow: str | None) -> AnySelect:
    query = query.where(among(RunTable.status, wanted.statuses), *_conditions(wanted))
    return query.where(RunTable.workflow_name == workflow) if workflow else query


async def page(db: Connection, window: Window, wanted: LineageFilter, *, oldest_first: bool) -> Page[Run]:
    def ordered(column: Any) -> Any:
        return column if oldest_first else column.desc()

    own = select(RunTable.id, RunTable.seq).limit(window.limit + 1)
    if window.after is not None:
        own = own.where(RunTable.seq > window.after if oldest_first else RunTable.seq < window.after)
    if wanted.is_closed or wanted.lineage_ids is not None:
        ids = _plainly(own, wanted, window.workflow).order_by(ordered(RunTable.seq + 0))
    else:
        # Each workflow and status from its own range of an index. `runs.newest_by_workflow` says why.
        statuses = (
            func.unnest(literal(list(wanted.statuses), ARRAY(Text))).table_valued("name").render_derived()
        )
        own = own.where(
            RunTable.status == statuses.c.name,
            RunTable.workflow_name.between(WorkflowTable.name, WorkflowTable.name),
            *_conditions(wanted),
        ).order_by(ordered(RunTable.workflow_name), ordered(RunTable.seq))
        ends = own.correlate(WorkflowTable, statuses).lateral()
        ids = select(ends).select_from(WorkflowTable).join(statuses, true()).join(ends, true())
        ids = ids.where(WorkflowTable.name == window.workflow) if window.workflow else ids
        ids = ids.order_by(ordered(ends.c.seq)).limit(window.limit + 1)
    run_ids = list(await db.scalars(ids))
    query = select_record(Run, RunTable).where(among(RunTable.id, run_ids[: window.limit]))
    found = sorted(await rows(db, Run, query), key=lambda run: run.seq, reverse=not oldest_first)
    return Page(found, found[-1].seq if len(run_ids) > window.limit else None)


async def count(db: Connection, wanted: LineageFilter, workflow: str | None) -> int:
    if wanted != LineageFilter(wanted.statuses):
        return await db.scalar(_plainly(select(func.count()).select_from(RunTable), wanted, workflow)) or 0
    replay = aliased(RunTable)
    replayed = select(func.count()).select_from(RunTable).join(replay, replay.parent_run_id == RunTable.id)
    replayed = replayed.where(replay.parent_run_id.is_not(None), among(RunTable.status, wanted.statuses))
    replayed = replayed.where(RunTable.workflow_name == workflow) if workflow else replayed
    counts = [own for name, own in (await tallies.by_workflow(db)).items() if workflow in (None, name)]
    return sum(own[status] for own in counts for status in wanted.statuses) - (await db.scalar(replayed) or 0)


async def groups(db: Connection, statuses: Collection[RunStatus], *, have_failed: bool) -> list[RunGroup]:
    """The runs in these statuses, by workflow and kind of error. Replayed and closed ones are left out."""
    kind: ColumnElement[Any] = RunTable.error_kind.expression if have_failed else cast(None, Text)
    query = select(
        RunTable.workflow_name,
        RunTable.status,
        kind.label("error_kind"),
        func.count().label("count"),
        func.min(RunTable.seq).label("first_seq"),
    ).where(among(RunTable.status, statuses))
    query = query.group_by(RunTable.workflow_name, RunTable.status)
    return await rows(
        db, RunGroup, query.where(IS_NEWEST, IS_OPEN_TO_REPAIR).group_by(kind) if have_failed else query
    )


async def marks(db: Connection, seqs: Collection[int]) -> dict[int, RunMark]:
    since = func.coalesce(RunTable.settled_at, RunTable.created_at).label("since")
    query = select(RunTable.id, RunTable.seq, RunTable.error, since).where(among(RunTable.seq, seqs))
    return {mark.seq: mark for mark in await rows(db, RunMark, query)}


# As `rflow_engine.sends.standing.state_of` has it, and in the same words.
_STATE = case(
    (SendTable.status == SendStatus.QUEUED, "waiting"),
    (SendTable.status == SendStatus.PENDING, "in_flight"),
    (SendTable.status != SendStatus.CONFIRMED, case((SendTable.final, "failed"), else_="failing")),
    (SendTable.effect == SendEffect.NO_EFFECT, case((SendTable.final, "failed"), else_="failing")),
    (SendTable.effect == SendEffect.TOOK_EFFECT, "made"),
    (SendTable.effect.is_(None) & SendTable.error.is_(None), "made"),
    else_="unknown",
)
_IS_UNDO = (
    "split_part(step_key, '/', CASE split_part(step_key, '/', 2) WHEN 'item' THEN 4 ELSE 2 END) = 'undo'"
)


async def count_sends(db: Connection, lineage_ids: Collection[UUID], examples: int) -> Sequence[SendCount]:
    """Gas money is left out."""
    newest = (
        select(SendTable.id, SendTable.seq, SendTable.lineage_id, SendTable.step_key, _STATE.label("state"))
        .where(among(SendTable.lineage_id, lineage_ids), ~SendTable.is_top_up)
        .ext(distinct_on(SendTable.lineage_id, SendTable.step_key))
        .order_by(SendTable.lineage_id, SendTable.step_key, SendTable.seq.desc())
        .subquery()
    )
    query = select(
        newest.c.lineage_id,
        literal_column(_IS_UNDO, Boolean).label("is_undo"),
        newest.c.state,
        func.count().label("count"),
        func.array_agg(aggregate_order_by(newest.c.id, newest.c.seq))[1:examples].label("first_ids"),
    )
    return await rows(db, SendCount, query.group_by(newest.c.lineage_id, "is_undo", newest.c.state))


async def under_keys(
    db: Connection, lineage_id: UUID, keys: Collection[str] | None = None
) -> list[KeyedSend]:
    """The lineage's sends under these keys, or under any, oldest first. Gas money is left out."""
    query = select(SendTable.step_key, SendTable.call, _STATE.label("state"), SendTable.created_at)
    query = query.where(SendTable.lineage_id == lineage_id, ~SendTable.is_top_up).order_by(SendTable.seq)
    return await rows(db, KeyedSend, query if keys is None else query.where(among(SendTable.step_key, keys)))
