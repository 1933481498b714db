"""A run and its replays, which share one idempotency key per step."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID, uuid5

from rflow_journal import rollbacks, runs, sends, steps
from rflow_journal.base import Connection
from rflow_journal.rollbacks import Rollback
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.steps import NewAttempt, Outcome, StepAttempt


def external_id(lineage_id: UUID, step_key: str) -> UUID:
    """Stored with sends and sent to other systems, so its form must never change."""
    return uuid5(lineage_id, step_key)


def step_id_of(step_key: str) -> str:
    """A key is a step's id, or a path below it: pay/item/7, pay/undo, pay/item/7/undo/refund."""
    return step_key.partition("/")[0]


def items_key(step_id: str) -> str:
    """Where a for_each keeps its frozen list."""
    return f"{step_id}/items"


def item_key(step_id: str, key: str) -> str:
    return f"{step_id}/item/{key}"


def is_item(step_key: str) -> bool:
    return step_key.split("/")[1:2] == ["item"]


def are_other_items(step_key: str, current: str) -> bool:
    """Whether it is another item of the current for_each, and so one that the current job does not depend on."""
    return (
        step_key != current
        and is_item(step_key)
        and not is_undo(step_key)
        and step_id_of(step_key) == step_id_of(current)
    )


def undo_key(step_key: str, compensation_id: str) -> str:
    return f"{step_key}/undo" if compensation_id == "undo" else f"{step_key}/undo/{compensation_id}"


def is_undo(step_key: str) -> bool:
    return step_key.split("/")[3 if is_item(step_key) else 1 :][:1] == ["undo"]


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


async def histories(
    db: Connection, lineage_ids: Collection[UUID], *, lock: bool = False
) -> dict[UUID, History]:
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


async def history_of(db: Connection, run: Run, *, lock: bool = False) -> History:
    return (await histories(db, [run.lineage_id], lock=lock))[run.lineage_id]


def own_attempt(
    run: Run, number: int, key: str, action: str, outcome: Outcome, moment: datetime, **fields: Any
) -> NewAttempt:
    """A row that the engine writes for a run, in no executor's name."""
    fields = {"output": None, "error": None, "revision": run.revision, **fields}
    where: dict[str, Any] = {
        "steps_revision": run.revision,
        "defined_as": run.defined_as,
        "started_at": moment,
    }
    return NewAttempt(run.id, run.life, number, key, action, outcome, **where | fields)
