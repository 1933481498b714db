"""A workflow: a trigger, its steps and its options."""

import itertools
import math
from collections.abc import Set
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, PlainValidator

from rflow_project.expressions import set_questions, templates
from rflow_project.expressions.values import identity
from rflow_project.models.action import Action, AwaitedSignal
from rflow_project.models.base import (
    Count,
    Many,
    Model,
    Name,
    OrScalar,
    Period,
    Some,
    Text,
    accepting,
    shorthand,
    whole_number,
)
from rflow_project.models.binding import Route, bindings, route_of
from rflow_project.models.chain import SecretUrl
from rflow_project.models.inputs import InputType, to_input_type
from rflow_project.models.steps import Step
from rflow_project.models.trigger import ChainTrigger, ClockTrigger, FailureTrigger, Trigger
from rflow_project.models.trigger_keys import TriggerKeys
from rflow_project.timetable import Timetable
from rflow_values.durations import to_duration
from rflow_values.errors import BadValue

MAX_COMBINATIONS = 1000

_NEVER_THE_SAME = ("now", "run", "signal_url")


class Concurrency(Model):
    key: Text = ""
    """Runs count against each other when this is the same. By default all of the workflow's do."""
    limit: Count = 1
    """The most unfinished runs for each key."""
    on_conflict: Literal["queue", "skip", "supersede"] = "queue"
    """What becomes of one more."""


class Liveness(Model):
    max_silence: Period
    """How long the workflow may go without a new run."""
    notify: Many[Text] | None = None
    """By default the channels of config.monitoring."""


class Callback(Model):
    url: SecretUrl
    """Where each result is posted."""
    secret: Text
    """Signs each request as Standard Webhooks describes."""


class CircuitBreaker(Model):
    enabled: bool = True
    """Whether it counts failures."""
    failure_threshold: Annotated[
        int, PlainValidator(whole_number(1, 1000)), accepting("integer", "string")
    ] = 5
    """How many failed runs in a row pause the workflow."""
    window: Period | None = None
    """Failures older than this no longer count."""
    reset_timeout: Period | None = None
    """When one run may try again. Without it, only `circuit reset` closes the breaker."""


def _matrix(matrix: dict[str, list[Any]]) -> dict[str, list[Any]]:
    if math.prod(map(len, matrix.values())) > MAX_COMBINATIONS:
        raise BadValue(f"the matrix is past the limit of {MAX_COMBINATIONS:,} combinations")
    for name, values in matrix.items():
        if len({identity(value) for value in values}) < len(values):
            raise BadValue(f"{name} lists a value twice. Remove one.")
    return matrix


def _window(value: Any) -> Any:
    return value if value in ("unlimited", "never") else to_duration(value)


class Workflow(Model):
    description: Text | None = None
    """For people."""
    trigger_keys: Annotated[TriggerKeys, OrScalar] = Field(alias="trigger")
    input: Annotated[InputType | None, PlainValidator(to_input_type), accepting("object")] = None
    """The type of each field of a manual trigger's input."""
    steps: Some[Step]
    """They run in order."""
    output: Any = None
    """What a completed run gives back."""
    callback: Callback | None = None
    """Where each run's result is posted."""
    renamed_from: Name | None = None
    """The workflow's earlier name, whose claims, cursors and runs it takes over."""
    on_failure: Literal["dead_letter", "drop", "halt", "rollback"] = "dead_letter"
    """What becomes of a run whose step has failed for good."""
    rollback_window: Annotated[Any, PlainValidator(_window), accepting("string")] = timedelta(minutes=30)
    """How long after it settles a run can be rolled back: a duration, unlimited or never."""
    matrix: Annotated[dict[str, Some[Any]], AfterValidator(_matrix)] = Field(default_factory=dict)
    """One run for each combination of these values."""
    concurrency: Annotated[Concurrency | None, shorthand("limit"), OrScalar] = None
    liveness: Liveness | None = None
    circuit_breaker: CircuitBreaker | None = None
    on_definition_change: Literal["dead_letter", "finish"] = "dead_letter"
    """What an unfinished run does when its steps are edited."""
    on_reorg: Literal["halt", "rollback"] = "halt"
    """What follows when a log leaves the chain after its run has taken a nonce."""

    @property
    def trigger(self) -> Trigger:
        return self.trigger_keys.chosen

    @cached_property
    def sending_actions(self) -> list[Action]:
        """Each action of its steps and compensations that pays or signs, for every value of the matrix."""
        tasks = [task for step in self.steps for task in (step, *(step.compensate or ())) if task.is_send]
        return [form for task in tasks for form, _ in bindings(task.action, self.combinations)]

    @cached_property
    def sends(self) -> list[Route]:
        routes = [route_of(action) for action in self.sending_actions]
        return routes + [
            route._replace(signer=action.gas_payer)
            for route, action in zip(routes, self.sending_actions, strict=True)
            if action.gas_payer
        ]

    @cached_property
    def chain_triggers(self) -> list[tuple[ChainTrigger, list[dict[str, Any]]]]:
        """Each form that the matrix gives a trigger which has a cursor, with the combinations that give it."""
        return bindings(self.trigger, self.combinations) if isinstance(self.trigger, ChainTrigger) else []

    @property
    def timetable(self) -> Timetable | None:
        return self.trigger.timetable if isinstance(self.trigger, ClockTrigger) else None

    @property
    def watches_failures(self) -> bool:
        return isinstance(self.trigger, FailureTrigger)

    @property
    def needs_newer_replicas(self) -> str | None:
        """A key of it that the first release does not know, if any."""
        keys = self.model_fields_set & {"input", "output", "callback"}
        for task in (task for step in self.steps for task in (step, *(step.compensate or ()))):
            keys |= task.approval.model_fields_set & {"exclude_starter"} if task.approval else set()
        return min(keys, default=None)

    def typed_input(self, given: Any) -> Any:
        """A manual trigger's input as its run sees it. Raises BadValue if it is not as declared."""
        return given if self.input is None else self.input.convert(given)

    @cached_property
    def actions(self) -> list[Action]:
        """Of its steps and their compensations."""
        return [task.action for step in self.steps for task in (step, *(step.compensate or ()))]

    @cached_property
    def signals(self) -> dict[AwaitedSignal, str]:
        """Those that it waits for, each with the id of its step."""
        return {signal: step.id for step in self.steps if (signal := step.action.awaited_signal)}

    def require_url_signal(self, name: str) -> None:
        if AwaitedSignal(name, "url") not in self.signals:
            raise BadValue(
                f"signal_url needs a step with `wait_for: {{signal: {name}, from: url}}`. Add one."
            )

    @cached_property
    def steps_by_id(self) -> dict[str, Step]:
        return {step.id: step for step in self.steps}

    def steps_that_read(self, step_id: str) -> set[str]:
        """The steps whose outcome can depend on this one's output, at first hand or through another's."""
        found = {step_id}
        for step in self.steps:
            if _refers_to(step, found, leave_out="compensate"):
                found.add(step.id)
        return found - {step_id}

    @cached_property
    def varying_steps(self) -> set[str]:
        """The steps whose calls could come out otherwise if the same trigger were run again."""
        found: set[str] = set()
        unsteady: set[str] = set()  # those, and the ones whose outputs come from outside
        for step in self.steps:
            written = _as_data(
                [
                    step.for_each,
                    step.if_ if self._has_branches else None,
                    *(task.action for task in (step, *(step.compensate or ()))),
                ]
            )
            for path in templates.references(written):
                if path[0] in _NEVER_THE_SAME or (
                    path[0] == "steps" and (len(path) == 1 or path[1] in unsteady)
                ):
                    found.add(step.id)
            is_read = step.action.facts.reaches_outside or step.action.is_decided_in_journal
            if step.id in found or (is_read and not step.is_send):
                unsteady.add(step.id)
        return found

    @property
    def _has_branches(self) -> bool:
        """Whether an `if` can choose between payments."""
        return sum(step.is_send for step in self.steps) > 1

    def is_read(self, step_id: str) -> bool:
        """Whether any step or compensation refers to this step's output."""
        return any(_refers_to(step, {step_id}) for step in self.steps)

    @cached_property
    def combinations(self) -> list[dict[str, Any]]:
        """Each combination of the matrix's values, or one empty one when there is no matrix."""
        return [
            dict(zip(self.matrix, values, strict=True)) for values in itertools.product(*self.matrix.values())
        ]

    @cached_property
    def names_used_when_claiming(self) -> set[str]:
        expressions = [
            self.trigger.condition,
            self.concurrency and self.concurrency.key,
        ]
        return {reference[0] for reference in templates.references(expressions)}

    def claims_depend_on(self, address_set: str) -> bool:
        """Whether that set's members decide which triggers start a run."""
        trigger = self.trigger
        return address_set in trigger.watched_sets or set_questions.may_ask_of(trigger.condition, address_set)


def _refers_to(step: Step, step_ids: Set[str], leave_out: str = "") -> bool:
    written = [_as_data(value) for name, value in step if name != leave_out]
    # `steps` by itself, or indexed by an expression, may mean any of them.
    return any(
        path[0] == "steps" and (len(path) == 1 or path[1] in step_ids)
        for path in templates.references(written)
    )


def _as_data(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_data(member) for member in value]
    return [_as_data(member) for _, member in value] if isinstance(value, BaseModel) else value
