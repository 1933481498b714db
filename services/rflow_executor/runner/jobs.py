"""One piece of a run's work, and the ways in which it can stop short of a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from rflow_engine.workflows.definitions import Revision
from rflow_executor.runner.attempt import Parked
from rflow_executor.runner.progress import Progress
from rflow_journal.documents import ErrorRecord
from rflow_journal.statuses import RunStatus
from rflow_project.models.steps import Task


@dataclass(slots=True)
class Job:
    """A step, one of its items or a compensation, under the key that it is recorded by."""

    task: Task
    key: str
    scope: Mapping[str, Any] = field(default_factory=dict)  # on top of the run's
    revision: Revision | None = None  # if not the current one


@dataclass(slots=True)
class Waiting:
    """The run must be parked."""

    status: RunStatus
    progress: Progress
    due_at: datetime | None
    parked: Sequence[Parked] = ()


@dataclass(frozen=True, slots=True)
class Failed:
    """The job has failed for good."""

    error: ErrorRecord
    needs_operator: bool = False


Stop = Waiting | Failed


def waiting_on(parked: Parked, progress: Progress) -> Waiting:
    """The run's wait for a step that has parked."""
    not_before = parked.wake_at if parked.status == RunStatus.WAITING_DELAY else None
    return Waiting(
        parked.status, replace(progress, state=parked.state, not_before=not_before), parked.wake_at, [parked]
    )
