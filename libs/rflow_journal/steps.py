"""Finished attempts at steps. Rows are only ever added, and checkpoints are derived from them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import select

from rflow_journal import bulk
from rflow_journal.base import Connection, among, row, rows, select_record
from rflow_journal.documents import ErrorRecord
from rflow_journal.statuses import Outcome
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.steps import StepAttemptTable
from rflow_values.records import fast_record
from rflow_values.withheld import LiveCopy


@fast_record
class NewAttempt:
    run_id: UUID
    life: int
    number: int  # its place in the run, from 1
    step_key: str  # the step's id, or a path below it such as pay/undo/refund
    action: str
    outcome: Outcome
    output: Any  # redacted
    live_output: LiveCopy | None
    error: ErrorRecord | None
    inherited: bool  # a replay took it from the record
    is_pure: bool  # it changed nothing outside, though its kind of action may
    # The revision whose vars and contracts it used, then where the step itself was written.
    revision: int
    steps_revision: int
    defined_as: str
    started_at: datetime


@fast_record
class StepAttempt(NewAttempt):
    finished_at: datetime


async def add(db: Connection, attempts: Sequence[NewAttempt]) -> None:
    # A commit whose reply was lost is sent again, and must then change nothing.
    await bulk.insert(
        db, StepAttemptTable, NewAttempt, attempts, "ON CONFLICT (run_id, life, number) DO NOTHING"
    )


async def of_runs(db: Connection, run_ids: Collection[UUID]) -> dict[UUID, list[StepAttempt]]:
    """Each run's attempts since it last started over, oldest first."""
    found: dict[UUID, list[StepAttempt]] = {run_id: [] for run_id in run_ids}
    if run_ids:
        query = (
            select_record(StepAttempt, StepAttemptTable)
            .join(RunTable, RunTable.id == StepAttemptTable.run_id)
            .where(among(RunTable.id, run_ids), StepAttemptTable.life == RunTable.life)
        )
        query = query.order_by(StepAttemptTable.number)
        for attempt in await rows(db, StepAttempt, query):
            found[attempt.run_id].append(attempt)
    return found


async def of_every_life(db: Connection, run_ids: Collection[UUID]) -> list[StepAttempt]:
    """These runs' attempts in order, with those from before a run started over."""
    query = select_record(StepAttempt, StepAttemptTable).where(among(StepAttemptTable.run_id, run_ids))
    order = (StepAttemptTable.run_id, StepAttemptTable.life, StepAttemptTable.number)
    return await rows(db, StepAttempt, query.order_by(*order))


async def after(db: Connection, known: NewAttempt) -> list[StepAttempt] | None:
    """The attempts of its run that follow this one, or None if the journal does not hold it, as after a restore."""
    of_life = (StepAttemptTable.run_id == known.run_id, StepAttemptTable.life == known.life)
    stored = select(StepAttemptTable.step_key, StepAttemptTable.started_at)
    found = (await db.execute(stored.where(*of_life, StepAttemptTable.number == known.number))).first()
    if found is None or tuple(found) != (known.step_key, known.started_at):
        return None
    query = select_record(StepAttempt, StepAttemptTable).where(
        *of_life, StepAttemptTable.number > known.number
    )
    return await rows(db, StepAttempt, query.order_by(StepAttemptTable.number))


async def last_completed(
    db: Connection, run_ids: Collection[UUID], step_key: str, action: str
) -> StepAttempt | None:
    """The newest completion of this action under the key, in any life of these runs."""
    query = select_record(StepAttempt, StepAttemptTable).where(
        among(StepAttemptTable.run_id, run_ids),
        StepAttemptTable.step_key == step_key,
        StepAttemptTable.action == action,
        StepAttemptTable.outcome == Outcome.COMPLETED,
        ~StepAttemptTable.is_pure,
    )
    return await row(db, StepAttempt, query.order_by(StepAttemptTable.finished_at.desc()).limit(1))
