"""What expressions can see."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from rflow_journal.runs import Run
from rflow_journal.statuses import RESULTS, Outcome
from rflow_journal.steps import NewAttempt
from rflow_project.models.project import Project
from rflow_values.withheld import live_value

_REDACTED_BY_THE_FIRST_RELEASE = ("http_call", "set", "for_each")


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
        "trigger": live_trigger(run),
        "matrix": run.matrix or {},
        "run": {"id": str(run.id), "workflow": run.workflow_name},
        "steps": outputs,
    }


def live_trigger(run: Run) -> Any:
    """The run's trigger as its steps get it. Only what came in a request is ever redacted."""
    is_request = "input" in run.trigger or "body" in run.trigger
    return live_value(run.trigger, run.live_trigger) if is_request else run.trigger


def live_output(attempt: NewAttempt) -> Any:
    """The attempt's output as later steps get it."""
    was_redacted = attempt.outcome == Outcome.COMPLETED and attempt.action in _REDACTED_BY_THE_FIRST_RELEASE
    return (
        live_value(attempt.output, attempt.live_output)
        if was_redacted or attempt.live_output
        else attempt.output
    )


def outputs_of(attempts: Iterable[NewAttempt]) -> dict[str, Any]:
    """The output of each step that has a result, by step key, as later steps get it."""
    return {attempt.step_key: live_output(attempt) for attempt in attempts if attempt.outcome in RESULTS}
