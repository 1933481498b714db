"""Checks a list of steps, each against the ones before it."""

from collections.abc import Sequence

from rflow_project.checks.checker import Checker
from rflow_project.checks.names import (
    ERROR_OUTLINE,
    WITHOUT_SETS,
    Outline,
    Unavailable,
    as_written,
    check_addresses,
    check_expressions,
    outline_of,
)
from rflow_project.models.steps import MAX_ITEMS, Approval, ForEach, Step, Task
from rflow_values.problems import Location


def check_steps(
    checker: Checker, steps: Sequence[Task], scope: dict[str, Outline], location: Location
) -> dict[str, Outline]:
    """The scope after the last of them."""
    outer = scope["steps"] if isinstance(scope["steps"], dict) else {}
    outputs: dict[str, Outline] = outer | {
        step.id: Unavailable(f'step "{step.id}" has not run yet at this point. Refer to an earlier step.')
        for step in steps
    }
    scope = {**scope, "steps": outputs, "secrets": outline_of(checker.project.secrets), "signal_url": None}
    seen = set(outer)
    for index, step in enumerate(steps):
        if step.id in seen:
            checker.report.error(
                (*location, index, "id"), f'the id "{step.id}" is already taken. Give this step another.'
            )
        seen.add(step.id)
        at = (*location, index)
        own_scope = scope
        each = step.for_each if isinstance(step, Step) else None
        if each:
            own_scope = {**scope, "item": None}
            _check_for_each(checker, each, scope, (*at, "for_each"))
        outputs[step.id] = _check_step(checker, step, own_scope, at)
        if isinstance(step, Step) and step.compensate:
            check_steps(checker, step.compensate, own_scope, (*at, "compensate"))
        if each:
            outputs[step.id] = None
    return scope


def _without_secrets(scope: dict[str, Outline], what: str) -> dict[str, Outline]:
    hidden = Unavailable(f"a {what} is stored whole, so it cannot use a secret")
    return {**scope, "secrets": hidden, "signal_url": hidden}


def _check_for_each(checker: Checker, each: ForEach, scope: dict[str, Outline], location: Location) -> None:
    scope = _without_secrets(scope, "for_each list")
    check_addresses(each.items, (*location, "items"), checker.report, checker.project.chain_ids)
    check_expressions(each.items, scope, (*location, "items"), checker.report)
    check_expressions(each.key, {**scope, **WITHOUT_SETS, "item": None}, (*location, "key"), checker.report)
    if isinstance(each.items, list) and len(each.items) > MAX_ITEMS:
        checker.report.error((*location, "items"), f"the list is past the limit of {MAX_ITEMS:,} items")


def _check_step(checker: Checker, step: Task, scope: dict[str, Outline], location: Location) -> Outline:
    action = step.action
    report = checker.report
    at_action = (*location, action.kind)
    check_expressions(step.if_, scope, (*location, "if"), report)
    if action.facts.is_stored:
        scope = _without_secrets(scope, action.kind)
    outline: Outline = None
    for form in checker.forms_of(action, at_action):
        outline = form.check(checker, at_action)
    for key, value in as_written(action).items():
        check_expressions(value, scope | action.names_for(key, outline), (*at_action, key), report)
        check_addresses(value, (*at_action, key), report, checker.project.chain_ids)
    if step.approval:
        _check_approval(checker, step.approval, scope, (*location, "approval"))
    if step.cooldown:
        check_expressions(step.cooldown.key, scope, (*location, "cooldown", "key"), report)
    if step.poll:
        check_expressions(step.poll.until, {**scope, "output": outline}, (*location, "poll", "until"), report)
    extras = ({"timed_out": None} if step.poll else {}) | (
        {"error": ERROR_OUTLINE} if step.on_failure == "continue" else {}
    )
    return outline | extras if isinstance(outline, dict) else outline


def _check_approval(
    checker: Checker, approval: Approval, scope: dict[str, Outline], location: Location
) -> None:
    check_expressions(approval.if_, scope, (*location, "if"), checker.report)
    checker.check_channels(approval.notify, (*location, "notify"))
    config = checker.project.config
    approvers = config.approvers
    is_short = approval.required > len(approvers) and not config.oidc
    if is_short and not checker.draft.is_broken("config", "tokens"):
        message = (
            f"only {len(approvers)} token(s) can approve, counting RFLOW_TOKEN. Add more under config.tokens."
        )
        checker.report.warn((*location, "required"), message)
