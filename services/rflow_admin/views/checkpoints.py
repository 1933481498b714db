"""Checkpoints, which are derived from a run's steps and never stored."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.problems import ApiError, Code
from rflow_journal.runs import Run
from rflow_journal.statuses import RESULTS, Outcome
from rflow_journal.steps import StepAttempt


class Checkpoint(BaseModel):
    id: str
    run_id: UUID
    step_id: str | None
    """Null for the one at the run's start."""
    created_at: datetime


class CheckpointState(BaseModel):
    trigger: Any
    steps: dict[str, Any]


class CheckpointDetail(Checkpoint):
    state: CheckpointState


def checkpoints_of(run: Run, attempts: Sequence[StepAttempt]) -> dict[int, Checkpoint]:
    """The run's checkpoints, by the number of the attempt that each follows."""
    marks: list[tuple[int, str | None, datetime]] = [] if run.pruned else [(0, None, run.created_at)]
    marks += [
        (attempt.number, attempt.step_key, attempt.finished_at)
        for attempt in attempts
        if attempt.outcome == Outcome.COMPLETED and "/" not in attempt.step_key
    ]
    return {
        number: Checkpoint(id=f"{run.id}.{number}", run_id=run.id, step_id=step_id, created_at=moment)
        for number, step_id, moment in marks
    }


def find_checkpoint(run: Run, attempts: Sequence[StepAttempt], name: str) -> int:
    """The attempt number of the checkpoint that has this id, or that follows the step of this id."""
    for number, checkpoint in checkpoints_of(run, attempts).items():
        if name in (checkpoint.id, checkpoint.step_id):
            return number
    raise ApiError(Code.NOT_FOUND, f"run {run.id} has no such checkpoint. `runs checkpoints` lists them.")


def checkpoint_detail(run: Run, attempts: Sequence[StepAttempt], name: str) -> CheckpointDetail:
    number = find_checkpoint(run, attempts, name)
    outputs = {
        attempt.step_key: attempt.output
        for attempt in attempts
        if attempt.number <= number and "/" not in attempt.step_key and attempt.outcome in RESULTS
    }
    state = CheckpointState(trigger=run.trigger, steps=outputs)
    return CheckpointDetail(**dict(checkpoints_of(run, attempts)[number]), state=state)
