"""Sends whose `if` tests the same var are branches of one choice. An edit of that var must not have a run take two."""

from collections.abc import Iterable

from rflow_engine.lineages import step_keys
from rflow_journal.sends import Send
from rflow_project.expressions import templates
from rflow_project.models.steps import Task
from rflow_project.models.workflows import Workflow


def rivals_that_paid(workflow: Workflow, step: Task, paid: Iterable[Send]) -> list[Send]:
    """Those of these sends that are for other branches of the step's choice."""
    tested = _vars_tested(step) if step.is_send else set()
    rivals = {
        other.id
        for other in workflow.steps
        if tested and other.id != step.id and tested & _vars_tested(other)
    }
    return [send for send in paid if step_keys.step_id_of(send.step_key) in rivals] if rivals else []


def _vars_tested(step: Task) -> set[tuple[str, ...]]:
    return {tuple(path[:2]) for path in templates.references(step.if_) if path[0] == "vars"}
