"""What the journal holds of a run and its replays. Decisions read it through `account`."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar
from uuid import UUID

from rflow_engine.workflows import definitions
from rflow_journal import approvals, lineage_notes, rollbacks, runs, sends, source_logs, steps
from rflow_journal.approvals import ApprovalRequest
from rflow_journal.base import Connection
from rflow_journal.lineage_notes import Closure, EarlierSettlement, Flag
from rflow_journal.rollbacks import Rollback
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.source_logs import SourceLog
from rflow_journal.statuses import Outcome
from rflow_journal.steps import NewAttempt, StepAttempt
from rflow_project.models.workflows import Workflow

# Where a step is written: a revision, and the workflow's name in that revision.
Origin = tuple[int, str]


@dataclass(frozen=True)
class History:
    """All that a lineage has done. Everything is oldest first."""

    runs: Sequence[Run]
    attempts: Sequence[StepAttempt] = ()  # of every run, with those from before one started over
    sends: Sequence[Send] = ()
    rollbacks: Sequence[Rollback] = ()
    approvals: Sequence[ApprovalRequest] = ()
    source_logs: Sequence[SourceLog] = ()
    flags: Sequence[Flag] = ()
    settlements: Sequence[EarlierSettlement] = ()
    closure: Closure | None = None
    written: Mapping[Origin, Workflow] = field(default_factory=dict)  # wherever its runs, steps and sends are


async def load_histories(
    db: Connection, lineage_ids: Collection[UUID], *, lock: bool = False
) -> dict[UUID, History]:
    """The history of each lineage. With `lock`, all their runs are locked."""
    if not lineage_ids:
        return {}
    members: dict[UUID, list[Run]] = defaultdict(list)
    for run in await runs.of_lineages(db, lineage_ids, lock=lock):
        members[run.lineage_id].append(run)
    run_ids = [run.id for found in members.values() for run in found]
    attempts = _by("run_id", await steps.of_every_life(db, run_ids))
    asked = _by("run_id", await rollbacks.of_runs(db, run_ids))
    settlements = _by("run_id", await lineage_notes.settlements_of(db, run_ids))
    flags = _by("lineage_id", await lineage_notes.flags_of(db, lineage_ids))
    closures = {closure.lineage_id: closure for closure in await lineage_notes.closures_of(db, lineage_ids)}
    made = await sends.of_lineages(db, lineage_ids)
    requests = await approvals.of_lineages(db, lineage_ids)
    logs = await source_logs.of_lineages(db, lineage_ids)

    origins = {(run.revision, run.defined_as) for found in members.values() for run in found}
    origins |= {(done.steps_revision, done.defined_as) for own in attempts.values() for done in own}
    origins |= {
        (send.steps_revision, send.defined_as)
        for own in made.values()
        for send in own
        if send.steps_revision and send.defined_as
    }
    written = {origin: await definitions.workflow_at(db, *origin) for origin in origins}
    return {
        lineage_id: History(
            runs=found,
            attempts=[attempt for run in found for attempt in attempts[run.id]],
            sends=made[lineage_id],
            rollbacks=[rollback for run in found for rollback in asked[run.id]],
            approvals=requests.get(lineage_id, ()),
            source_logs=logs[lineage_id],
            flags=flags[lineage_id],
            settlements=[settlement for run in found for settlement in settlements[run.id]],
            closure=closures.get(lineage_id),
            written=written,
        )
        for lineage_id, found in members.items()
    }


_Row = TypeVar("_Row")


def _by(column: str, found: Sequence[_Row]) -> defaultdict[UUID, list[_Row]]:
    groups: defaultdict[UUID, list[_Row]] = defaultdict(list)
    for row in found:
        groups[getattr(row, column)].append(row)
    return groups


def engine_attempt(
    run: Run, number: int, key: str, action: str, outcome: Outcome, moment: datetime
) -> NewAttempt:
    """An attempt with no output, which the engine records for a run in no executor's name."""
    return NewAttempt(
        run_id=run.id,
        life=run.life,
        number=number,
        step_key=key,
        action=action,
        outcome=outcome,
        output=None,
        live_output=None,
        error=None,
        inherited=False,
        is_pure=False,
        revision=run.revision,
        steps_revision=run.revision,
        defined_as=run.defined_as,
        started_at=moment,
    )
