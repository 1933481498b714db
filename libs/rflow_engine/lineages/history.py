"""What the journal holds of a run and its replays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from rflow_journal import rollbacks, runs, sends, steps
from rflow_journal.base import Connection
from rflow_journal.rollbacks import Rollback
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.statuses import Outcome
from rflow_journal.steps import NewAttempt, StepAttempt


@dataclass(frozen=True)
class History:
    """All that a lineage has done. Everything is oldest first."""

    runs: Sequence[Run]
    attempts: dict[UUID, list[StepAttempt]]
    sends: Sequence[Send]
    rollbacks: Sequence[Rollback]

    @property
    def newest(self) -> Run:
        return self.runs[-1]

    @property
    def took_nonce(self) -> bool:
        return any(send.nonce is not None for send in self.sends)


async def load_histories(
    db: Connection, lineage_ids: Collection[UUID], *, lock: bool = False
) -> dict[UUID, History]:
    """The history of each lineage. With `lock`, all their runs are locked."""
    members: dict[UUID, list[Run]] = {}
    for run in await runs.of_lineages(db, lineage_ids, lock=lock):
        members.setdefault(run.lineage_id, []).append(run)
    lineage_of = {run.id: lineage_id for lineage_id, found in members.items() for run in found}
    attempts = await steps.of_runs(db, lineage_of)
    made = await sends.of_lineages(db, lineage_ids)
    asked: dict[UUID, list[Rollback]] = {}
    for rollback in await rollbacks.of_runs(db, lineage_of):
        asked.setdefault(lineage_of[rollback.run_id], []).append(rollback)
    return {
        lineage_id: History(
            found, {run.id: attempts[run.id] for run in found}, made[lineage_id], asked.get(lineage_id, ())
        )
        for lineage_id, found in members.items()
    }


async def load_history(db: Connection, run: Run, *, lock: bool = False) -> History:
    """The history of the lineage that this run belongs to."""
    return (await load_histories(db, [run.lineage_id], lock=lock))[run.lineage_id]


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
        error=None,
        inherited=False,
        revision=run.revision,
        steps_revision=run.revision,
        defined_as=run.defined_as,
        started_at=moment,
    )
