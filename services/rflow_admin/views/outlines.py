"""What a workflow does, step by step. It leaves out URLs, headers and bodies, which may hold credentials."""

from datetime import timedelta
from typing import Any

from pydantic import BaseModel, RootModel

from rflow_admin.views.cursors import CursorView, list_cursors
from rflow_admin.views.workflows import CircuitView, WorkflowView, circuit_view, find_workflow, workflow_view
from rflow_journal.base import Connection, now
from rflow_journal.listings import Window
from rflow_project.checks.names import as_written
from rflow_project.models.project import Project
from rflow_project.models.steps import Step
from rflow_project.models.workflows import Workflow
from rflow_values.durations import duration_text

_SHOWN = (
    "network signer contract function name args to from value token tokens method signal event channels "
    "duration until schedule timezone every workflows that where key max per"
)
_LONGEST = 300


class StepOutline(BaseModel):
    id: str
    action: str
    settings: dict[str, str]
    """As the file has them."""
    condition: str | None
    for_each: str | None
    approval: str | None
    """When one is needed: always, or a condition."""
    compensate: list[str] | None
    """The actions that undo it."""


class WorkflowDetail(WorkflowView):
    trigger_settings: dict[str, str]
    steps: list[StepOutline]
    on_failure: str | None
    circuit: CircuitView
    cursors: list[CursorView]


def _text(value: Any) -> str:
    if isinstance(value, timedelta):
        return duration_text(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        text = ", ".join(f"{name}: {_text(each)}" for name, each in value.items() if each is not None)
    else:
        text = ", ".join(map(_text, value)) if isinstance(value, list) else str(value)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _settings(model: Any) -> dict[str, str]:
    if isinstance(model, RootModel):
        return {"sets": _text(list(model.root))}
    written = as_written(model)
    given = {type(model).model_fields[name].alias or name for name in model.model_fields_set}
    return {name: _text(written[name]) for name in _SHOWN.split() if name in given}


def outline_of(workflow: Workflow) -> list[StepOutline]:
    def outline(step: Step) -> StepOutline:
        approval = step.approval and ("always" if step.approval.if_ is True else _text(step.approval.if_))
        return StepOutline(
            id=step.id,
            action=step.action.kind,
            settings=_settings(step.action),
            condition=None if step.if_ is True else _text(step.if_),
            for_each=_text(step.for_each.items) if step.for_each else None,
            approval=approval,
            compensate=None if step.compensate is None else [task.action.kind for task in step.compensate],
        )

    return list(map(outline, workflow.steps))


async def workflow_detail(db: Connection, project: Project, name: str) -> WorkflowDetail:
    state = await find_workflow(db, project, name)
    workflow = project.workflows.get(name)
    return WorkflowDetail(
        **dict(workflow_view(project, state)),
        trigger_settings=_settings(workflow.trigger) if workflow else {},
        steps=outline_of(workflow) if workflow else [],
        on_failure=workflow.on_failure if workflow else None,
        circuit=circuit_view(project, state, await now(db)),
        cursors=(await list_cursors(db, project, Window(1000, workflow=name))).items,
    )
