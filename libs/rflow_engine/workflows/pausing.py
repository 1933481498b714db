"""The three independent causes of a pause, and what gets past a half-open breaker."""

import math
from typing import Unpack

from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_journal import notify, slots, source_logs, workflows
from rflow_journal.base import Connection, now
from rflow_journal.notify import Topic
from rflow_journal.statuses import CircuitState
from rflow_journal.workflows import WorkflowChanges, WorkflowState
from rflow_project.models.project import Project


async def pause(db: Connection, name: str) -> None:
    await workflows.change(db, name, paused_by_operator=True)


async def halt(
    db: Connection, project: Project, name: str, why: str, kind: IncidentKind = IncidentKind.HALT
) -> None:
    """Pauses the workflow until an operator resumes it, and opens an incident."""
    await workflows.change(db, name, paused_by_halt=True)
    message = f"workflow {name} is halted: {why}. Lift it with `rflowctl workflow resume {name}`."
    await alerts.open_incident(db, project, NewIncident(kind, name, message, name))


async def resume(db: Connection, name: str) -> None:
    """Lifts an operator's pause and a halt, and leaves the breaker as it is."""
    await lift(db, name, paused_by_operator=False, paused_by_halt=False)
    await source_logs.stop_halting(db, name)
    await alerts.resolve_for(db, name, IncidentKind.HALT, IncidentKind.REORG)


async def lift(db: Connection, name: str, **changes: Unpack[WorkflowChanges]) -> None:
    """Ends a cause of a pause, and tells every service that held work may move."""
    changes["resumed_at"] = await now(db)
    await workflows.change(db, name, **changes)
    await notify.send(db, Topic.RUNS, Topic.SENDS, Topic.CURSORS)


def seeks_trial(state: WorkflowState) -> bool:
    """Whether only a half-open breaker holds the workflow, and it has no trial run yet."""
    is_half_open = (
        workflows.paused_by(state) == "circuit_breaker" and state.circuit_state == CircuitState.HALF_OPEN
    )
    return is_half_open and state.circuit_trial_run_id is None


async def room_for_triggers(db: Connection, state: WorkflowState) -> float:
    """How many triggers the workflow takes now: any number, none, or one as a trial."""
    if workflows.paused_by(state) is None:
        return math.inf
    if not seeks_trial(state):
        return 0
    _, has_queue = await slots.oldest_held(db, state.name)
    return 0 if has_queue else 1


async def choose_trial(db: Connection, state: WorkflowState) -> None:
    """Lets the oldest held run past a half-open breaker."""
    if seeks_trial(state):
        run_id, _ = await slots.oldest_held(db, state.name)
        if run_id:
            await workflows.change(db, state.name, circuit_trial_run_id=run_id)
            await notify.send(db, Topic.RUNS, Topic.SENDS)
