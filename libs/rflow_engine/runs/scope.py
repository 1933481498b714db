"""What expressions can see."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from rflow_journal.runs import Run
from rflow_journal.statuses import RESULTS
from rflow_journal.steps import NewAttempt
from rflow_project.models.project import Project


def clock(moment: datetime) -> Callable[[], int]:
    """The `now` of expressions, standing still at this moment."""
    return lambda: int(moment.timestamp())


def project_scope(project: Project, signer_addresses: Mapping[str, str], now: datetime) -> dict[str, Any]:
    """The names that expressions get from the project file."""
    return {
        "vars": project.vars,
        "contracts": project.addresses,
        "signers": {name: {"address": address} for name, address in signer_addresses.items()},
        "now": clock(now),
    }


def run_scope(run: Run, outputs: Mapping[str, Any]) -> dict[str, Any]:
    """The names that expressions get from a run."""
    return {
        "trigger": run.trigger,
        "matrix": run.matrix or {},
        "run": {"id": str(run.id), "workflow": run.workflow_name},
        "steps": outputs,
    }


def outputs_of(attempts: Iterable[NewAttempt]) -> dict[str, Any]:
    """The output of each step that has a result, by step key."""
    return {attempt.step_key: attempt.output for attempt in attempts if attempt.outcome in RESULTS}
