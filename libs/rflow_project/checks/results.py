"""Checks what a workflow takes from a backend and gives back: its input, its output and its signals."""

import re
from collections import Counter

from rflow_project.checks.checker import Checker
from rflow_project.checks.names import Outline, Unavailable, as_written, check_expressions
from rflow_project.expressions import templates
from rflow_project.models.inputs import InputType
from rflow_project.models.workflows import Workflow
from rflow_values.errors import BadValue
from rflow_values.problems import Location

_SIGNAL_URL = re.compile(r"""signal_url\(\s*["']([^"']*)["']\s*\)""")


def with_input(checker: Checker, workflow: Workflow, trigger: Outline, location: Location) -> Outline:
    """What `trigger.` will hold, with the fields that the workflow's `input` declares."""
    if workflow.input is None or not isinstance(trigger, dict):
        return trigger
    if not workflow.trigger.facts.starts_by_hand:
        checker.report.error((*location, "input"), "only a manual or cron trigger has an input. Remove it.")
        return trigger
    if workflow.timetable:
        try:
            workflow.typed_input({})
        except BadValue as error:
            checker.report.error(location, f"{error}, but a scheduled run has none. Put ? after its type.")
    return {**trigger, "input": _outline(workflow.input)}


def _outline(kind: InputType) -> Outline:
    return (
        {name: _outline(field) for name, field in kind.form.items()} if isinstance(kind.form, dict) else None
    )


def check_output(checker: Checker, workflow: Workflow, scope: dict[str, Outline], location: Location) -> None:
    """The scope is that after the last step."""
    hidden = Unavailable("an output is stored whole, so it cannot use a secret")
    scope = {**scope, "secrets": hidden, "signal_url": hidden}
    check_expressions(workflow.output, scope, (*location, "output"), checker.report)


def check_signals(checker: Checker, workflow: Workflow, location: Location) -> None:
    names = Counter(signal.name for step in workflow.steps if (signal := step.action.awaited_signal))
    for index, step in enumerate(workflow.steps):
        at = (*location, "steps", index)
        if (signal := step.action.awaited_signal) and names[signal.name] > 1:
            checker.report.error(at, f"another step waits for the signal {signal.name}. Give each its own.")
        for _, text in templates.texts(as_written(step.action)):
            for name in _SIGNAL_URL.findall(text):
                if not checker.draft.broken:
                    with checker.report.at(*at):
                        workflow.require_url_signal(name)


def check_counters(checker: Checker, workflow: Workflow, location: Location) -> None:
    """A counter is known by its key, so a daily and a monthly limit on one key would each add to both."""
    seen = set()
    for index, step in enumerate(workflow.steps):
        if (use := step.action.memory) and use.kind == "counter" and step.if_ is True:
            if (use.namespace, use.key) in seen:
                message = (
                    "an earlier step adds to this counter too. For a second limit, name another namespace."
                )
                checker.report.warn((*location, "steps", index), message)
            seen.add((use.namespace, use.key))
