"""Checks a list of steps, each against the ones before it."""

from collections.abc import Sequence
from contextlib import suppress

from rflow_project.checks.actions import ACTION_CHECKS
from rflow_project.checks.checker import Checker
from rflow_project.checks.names import Outline, Unavailable, check_expressions, outline_of
from rflow_project.expressions import templates
from rflow_project.models.steps import Step
from rflow_project.problems import Location
from rflow_values.errors import BadValue

_JOURNALED_ACTIONS = ("send_transaction",)


def check_steps(
    checker: Checker, steps: Sequence[Step], scope: dict[str, Outline], location: Location
) -> None:
    outputs: dict[str, Outline] = {
        step.id: Unavailable(f'step "{step.id}" has not run yet at this point. Refer to an earlier step.')
        for step in steps
    }
    scope = {**scope, "steps": outputs, "secrets": outline_of(checker.project.secrets)}
    seen: set[str] = set()
    for index, step in enumerate(steps):
        if step.id in seen:
            checker.report.error(
                (*location, index, "id"), f'the id "{step.id}" is already taken. Rename this step.'
            )
        seen.add(step.id)
        outputs[step.id] = _check_step(checker, step, scope, (*location, index))


def _check_step(checker: Checker, step: Step, scope: dict[str, Outline], location: Location) -> Outline:
    report, at_action = checker.report, (*location, step.action)
    check_expressions(step.if_, scope, (*location, "if"), report)
    if step.action in _JOURNALED_ACTIONS:
        scope = {
            **scope,
            "secrets": Unavailable(f"a {step.action} is stored whole, so it cannot use a secret"),
        }
    check_expressions(step.settings, scope, at_action, report)
    with suppress(BadValue):  # reported just above
        if any(reference[0] == "secrets" for reference in templates.references(step.set)):
            report.warn(at_action, "later steps will see this secret redacted. Use it where it is needed.")
    return ACTION_CHECKS[step.action](checker, step.settings, at_action)
