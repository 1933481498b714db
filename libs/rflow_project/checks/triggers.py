"""Checks a trigger, and works out what `trigger.` will hold."""

from rflow_project.checks.checker import Checker, log_outline
from rflow_project.checks.names import Outline, check_expressions
from rflow_project.expressions import templates
from rflow_project.models.triggers import EventTrigger
from rflow_project.models.workflows import Workflow
from rflow_project.problems import Location


def check_trigger(checker: Checker, name: str, workflow: Workflow, scope: dict[str, Outline]) -> Outline:
    trigger = workflow.trigger
    location = ("workflows", name, "trigger", trigger.kind)
    if checker.draft.is_broken(*location):
        return None
    if trigger.event:
        return _check_event(checker, trigger.event, scope, location)
    return None


def _check_event(
    checker: Checker, trigger: EventTrigger, scope: dict[str, Outline], location: Location
) -> Outline:
    project, report = checker.project, checker.report
    event = checker.event(trigger, location)
    outline = log_outline(event)
    check_expressions(trigger.where, {**scope, "trigger": outline}, (*location, "where"), report)
    with report.at(*location, "where"):
        if not any(templates.references(trigger.where)) and not templates.holds(trigger.where, {}):
            report.error(
                (*location, "where"), "this is never true, so the trigger could never fire. Remove it."
            )
    deployment = project.contracts[trigger.contract].deployments.get(trigger.network) if event else None
    if deployment and trigger.from_block == "deployment" and deployment.start_block is None:
        fix = f"Add it to contracts.{trigger.contract}.deployments.{trigger.network}."
        report.error((*location, "from_block"), f"the deployment has no start_block. {fix}")
    return outline
