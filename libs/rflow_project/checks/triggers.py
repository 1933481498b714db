"""Checks a trigger, and works out what `trigger.` will hold."""

from rflow_project.checks.checker import Checker, log_outline
from rflow_project.checks.names import ERROR_OUTLINE, Outline, Unavailable, check_expressions, outline_of
from rflow_project.expressions import templates
from rflow_project.models.project import declared
from rflow_project.models.triggers import ErrorTrigger, EventTrigger
from rflow_project.models.workflows import Workflow
from rflow_project.problems import Location
from rflow_values.errors import BadValue


def check_trigger(checker: Checker, name: str, workflow: Workflow, scope: dict[str, Outline]) -> Outline:
    trigger = workflow.trigger
    location = ("workflows", name, "trigger", trigger.kind)
    if checker.draft.is_broken(*location):
        return None
    if trigger.event:
        outlines = [
            _check_event(checker, form, scope, location) for form in checker.forms_of(trigger.event, location)
        ]
        return outlines[0] if outlines else None
    if trigger.block:
        for form in checker.forms_of(trigger.block, location):
            checker.has_network(form.network, location)
        return outline_of(["network", "block_number"])
    if trigger.webhook:
        outline = outline_of(["body", "headers"])
        before_matrix = {
            **scope,
            "trigger": outline,
            "matrix": Unavailable("a key is worked out before the matrix"),
        }
        check_expressions(trigger.webhook.key, before_matrix, (*location, "key"), checker.report)
        return outline
    if trigger.workflow_error:
        _check_watched(checker, name, trigger.workflow_error, (*location, "workflows"))
        return {"failed": {**outline_of(["workflow", "run_id", "step_id", "status"]), "error": ERROR_OUTLINE}}
    return outline_of(["scheduled_at", "input"] if trigger.schedule else ["input"])


def _check_watched(checker: Checker, name: str, trigger: ErrorTrigger, location: Location) -> None:
    for index, watched in enumerate(trigger.workflows):
        if watched == "*" or checker.draft.is_broken("workflows", watched):
            continue
        with checker.report.at(*location, index):
            if watched == name:
                raise BadValue("a workflow cannot watch itself. Remove its name.")
            if declared(checker.project.workflows, watched, "workflow").trigger.workflow_error:
                checker.report.warn(
                    (*location, index), f"{watched} is a watcher, and a watcher's failure fires no other."
                )


def _check_event(
    checker: Checker, trigger: EventTrigger, scope: dict[str, Outline], location: Location
) -> Outline:
    project = checker.project
    report = checker.report
    event = checker.event(trigger, location)
    outline = log_outline(event)
    check_expressions(trigger.where, {**scope, "trigger": outline}, (*location, "where"), report)
    with report.at(*location, "where"):
        if not any(templates.references(trigger.where)) and not templates.holds(trigger.where, {}):
            report.error(
                (*location, "where"), "this is never true, so the trigger could never fire. Remove it."
            )
    deployment = project.contracts[trigger.contract].deployments.get(trigger.network) if event else None
    if (
        deployment
        and trigger.from_block == "deployment"
        and deployment.start_block is None
        and not deployment.factory
    ):
        fix = f"Add it to contracts.{trigger.contract}.deployments.{trigger.network}."
        report.error((*location, "from_block"), f"the deployment has no start_block. {fix}")
    return outline
