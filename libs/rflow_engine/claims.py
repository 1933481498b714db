"""The claim gate: one trigger, one run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from rflow_engine.definitions import Revision
from rflow_engine.failures import ErrorKind, error_record
from rflow_journal import runs, signals
from rflow_journal.base import Connection, now
from rflow_journal.runs import RunStatus
from rflow_journal.signals import Signal
from rflow_project.expressions import templates
from rflow_values.errors import BadValue


@dataclass(frozen=True, slots=True)
class Firing:
    identity: str
    trigger: dict[str, Any]
    undecodable: str | None = None


async def claim(
    db: Connection, revision: Revision, name: str, firings: Sequence[Firing], scope: dict[str, Any]
) -> int:
    """Makes a run for each firing that has none. The caller holds the workflow's lock."""
    trigger = revision.project.workflows[name].trigger
    taken = {
        identity for identity, _ in await runs.claimed(db, name, [firing.identity for firing in firings])
    }
    moment, new_runs = await now(db), []
    for firing in firings:
        if firing.identity in taken:
            continue
        error = error_record(ErrorKind.UNDECODABLE, firing.undecodable) if firing.undecodable else None
        try:
            if (
                not error
                and trigger.event
                and not templates.holds(trigger.event.where, {**scope, "trigger": firing.trigger})
            ):
                continue
        except BadValue as failure:
            error = error_record(ErrorKind.EXPRESSION, f"where: {failure}")
        run_id = uuid4()
        new_runs.append(
            {
                "id": run_id,
                "lineage_id": run_id,
                "workflow_name": name,
                "defined_as": name,
                "revision": revision.number,
                "trigger_key": firing.identity,
                "trigger_kind": trigger.kind,
                "trigger": firing.trigger,
                "status": RunStatus.DEAD_LETTER if error else RunStatus.QUEUED,
                "error": error,
                "due_at": None if error else moment,
                "settled_at": moment if error else None,
            }
        )
    await runs.add(db, new_runs)
    if new_runs:
        await signals.send(db, Signal.RUNS)
    return len(new_runs)
