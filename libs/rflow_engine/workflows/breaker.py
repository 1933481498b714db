"""The circuit breaker."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_engine.runs.endings import Ending
from rflow_engine.workflows import definitions, pausing
from rflow_journal import runs, workflows
from rflow_journal.base import Connection, now
from rflow_journal.statuses import CircuitState, RunStatus
from rflow_journal.workflows import WorkflowState
from rflow_project.models.project import Project
from rflow_project.models.workflows import CircuitBreaker

_OFF = CircuitBreaker(enabled=False)


@dataclass(frozen=True)
class BreakerSettings:
    enabled: bool
    failure_threshold: int
    window: timedelta | None
    reset_timeout: timedelta | None


def settings_of(project: Project, state: WorkflowState) -> BreakerSettings:
    """The breaker's settings: the file's, with what `circuit set` overrides."""
    workflow = project.workflows.get(state.name)
    written = (workflow and workflow.circuit_breaker) or _OFF
    override = state.circuit_override or {}
    timeout_ms = override.get("reset_timeout_ms")
    return BreakerSettings(
        enabled=override.get("enabled", written.enabled),
        failure_threshold=override.get("failure_threshold", written.failure_threshold),
        window=written.window,
        reset_timeout=written.reset_timeout if timeout_ms is None else timedelta(milliseconds=timeout_ms),
    )


def counted_failures(state: WorkflowState, settings: BreakerSettings, moment: datetime) -> list[datetime]:
    """The times of the consecutive failures that are still inside the window."""
    times = [datetime.fromisoformat(text) for text in state.circuit_failures or ()]
    return [time for time in times if settings.window is None or moment - time <= settings.window]


async def observe(db: Connection, project: Project, state: WorkflowState, endings: Sequence[Ending]) -> None:
    """Opens or closes the breaker for a workflow's endings, taken in order. The caller holds its lock."""
    settings = settings_of(project, state)
    if not settings.enabled:
        return
    if state.circuit_state != CircuitState.CLOSED:
        for trial in (ending for ending in endings if ending.run.id == state.circuit_trial_run_id):
            if trial.status == RunStatus.COMPLETED:
                await close(db, state.name)
            elif trial.is_failure:
                await _open(db, project, state.name, [*counted_failures(state, settings, await now(db))])
            else:
                await workflows.change(db, state.name, circuit_trial_run_id=None)
        return
    if not state.circuit_failures and not any(ending.is_failure for ending in endings):
        return
    moment = await now(db)
    failures = counted_failures(state, settings, moment)
    for ending in endings:
        if ending.status == RunStatus.COMPLETED:
            failures = []
        elif ending.is_failure:
            failures.append(moment)
            if len(failures) >= settings.failure_threshold:
                await _open(db, project, state.name, failures)
                return
    await workflows.change(db, state.name, circuit_failures=failures)


async def forget_ended_trial(db: Connection, state: WorkflowState) -> bool:
    """Whether the trial run has been ended from outside, after making room for another. The caller holds the lock."""
    trial = await runs.get(db, state.circuit_trial_run_id) if state.circuit_trial_run_id else None
    if trial is None or trial.settled_at is None:
        return False
    await workflows.change(db, state.name, circuit_trial_run_id=None)
    return True


async def _open(db: Connection, project: Project, name: str, failures: list[datetime]) -> None:
    await workflows.change(
        db,
        name,
        circuit_state=CircuitState.OPEN,
        circuit_opened_at=await now(db),
        circuit_failures=failures,
        circuit_trial_run_id=None,
    )
    message = f"the circuit breaker of {name} is open after {len(failures)} failed run(s) in a row"
    await alerts.open_incident(db, project, NewIncident(IncidentKind.CIRCUIT, name, message, name))


async def close(db: Connection, name: str) -> None:
    """Closes the breaker, and forgets its failures."""
    await pausing.lift(
        db,
        name,
        circuit_state=CircuitState.CLOSED,
        circuit_failures=None,
        circuit_opened_at=None,
        circuit_trial_run_id=None,
    )
    await alerts.resolve_for(db, name, IncidentKind.CIRCUIT)


async def close_if_disabled(db: Connection, project: Project, name: str) -> None:
    """Clears a breaker that its settings no longer enable."""
    state = await workflows.get(db, name)
    if state and not settings_of(project, state).enabled:
        if state.circuit_state != CircuitState.CLOSED:
            await close(db, name)
        elif state.circuit_failures:
            await workflows.change(db, name, circuit_failures=None)


async def tend(db: Connection) -> bool:
    """Whether any breaker is tripped, after half-opening those whose time has come and finding each a trial."""
    if not (tripped := await workflows.tripped(db)):
        return False
    states = await workflows.lock(db, tripped)
    project = (await definitions.load(db)).project
    moment = await now(db)
    for name, state in states.items():
        timeout = settings_of(project, state).reset_timeout
        opened_at = state.circuit_opened_at if state.circuit_state == CircuitState.OPEN else None
        if timeout and opened_at and opened_at + timeout <= moment:
            await pausing.lift(db, name, circuit_state=CircuitState.HALF_OPEN)
    for state in (await workflows.lock(db, tripped)).values():
        await pausing.choose_trial(db, state)
    return True
