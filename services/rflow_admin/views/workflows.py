"""Workflows and their breakers."""

from datetime import datetime, timedelta
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.problems import ApiError, Code
from rflow_admin.views.common import Listing, listing
from rflow_engine.workflows import breaker
from rflow_journal import listings, workflows
from rflow_journal.base import Connection, now
from rflow_journal.listings import Window
from rflow_journal.statuses import CircuitState
from rflow_journal.workflows import WorkflowState
from rflow_project.models.project import Project
from rflow_values.errors import suggest


class WorkflowView(BaseModel):
    name: str
    paused_by: str | None
    trigger: str | None
    """Null for one that has left the file, and is listed because it is paused."""
    description: str | None


class CircuitSettings(BaseModel):
    enabled: bool
    failure_threshold: int
    window_ms: int | None
    reset_timeout_ms: int | None


class CircuitView(BaseModel):
    workflow: str
    state: CircuitState
    failures: int
    opened_at: datetime | None
    trial_run_id: UUID | None
    settings: CircuitSettings
    overridden: list[str]
    """The settings that `circuit set` has overridden."""


def workflow_view(project: Project, state: WorkflowState) -> WorkflowView:
    workflow = project.workflows.get(state.name)
    return WorkflowView(
        name=state.name,
        paused_by=workflows.paused_by(state),
        trigger=workflow.trigger.kind if workflow else None,
        description=workflow.description if workflow else None,
    )


def _milliseconds(duration: timedelta | None) -> int | None:
    return None if duration is None else duration // timedelta(milliseconds=1)


def circuit_view(project: Project, state: WorkflowState, moment: datetime) -> CircuitView:
    settings = breaker.settings_of(project, state)
    return CircuitView(
        workflow=state.name,
        state=CircuitState(state.circuit_state),
        failures=len(breaker.counted_failures(state, settings, state.circuit_opened_at or moment)),
        opened_at=state.circuit_opened_at,
        trial_run_id=state.circuit_trial_run_id,
        settings=CircuitSettings(
            enabled=settings.enabled,
            failure_threshold=settings.failure_threshold,
            window_ms=_milliseconds(settings.window),
            reset_timeout_ms=_milliseconds(settings.reset_timeout),
        ),
        overridden=sorted(state.circuit_override or ()),
    )


async def find_workflow(db: Connection, project: Project, name: str) -> WorkflowState:
    if state := await workflows.get(db, name):
        return state
    raise ApiError(Code.NOT_FOUND, f"there is no workflow {name}. {suggest(name, project.workflows)}")


async def list_circuits(db: Connection, project: Project, window: Window) -> Listing[CircuitView]:
    guarded = [name for name, workflow in project.workflows.items() if workflow.circuit_breaker]
    moment = await now(db)
    return listing(
        await listings.circuits(db, window, guarded), lambda state: circuit_view(project, state, moment)
    )
