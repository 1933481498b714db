"""A step: one action and the options around it."""

from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from rflow_project.actions import ACTIONS
from rflow_project.checks.names import as_written
from rflow_project.expressions import set_questions, templates
from rflow_project.models.action import Action, Effect, StepOption
from rflow_project.models.base import (
    Condition,
    Count,
    Duration,
    Key,
    Many,
    Model,
    OnTimeout,
    OrScalar,
    Period,
    StepId,
    Text,
    accepting,
    shorthand,
    whole_number,
)
from rflow_project.models.binding import route_of
from rflow_project.models.kinds import field_name, model_with_keys
from rflow_values.errors import BadValue

MAX_ITEMS = 10_000
_MAX_PARALLEL = 1000
_BATCHED_AT_ONCE = 2000  # as many as a send loop takes in one turn


class Retry(Model):
    attempts: Count = 5
    """Includes the first."""
    backoff: Duration = timedelta(seconds=1)
    """The wait before the second attempt. It doubles each time, up to 5m."""


class Approval(Model):
    if_: Condition = Field(True, alias="if")
    """Approval is asked for only if this holds."""
    timeout: Period | None = None
    """How long to wait for an answer."""
    on_timeout: OnTimeout = "fail"
    """proceed broadcasts the transaction when nobody has answered."""
    required: Count = 1
    """How many distinct people or tokens must approve."""
    exclude_starter: bool = False
    """Whoever triggered, replayed or rolled back the run cannot approve it."""
    notify: Many[Text] = Field(default_factory=list)
    """The channels that hear of the request."""


class Poll(Model):
    until: Condition
    """It sees each result as `output`."""
    every: Period = timedelta(seconds=10)
    """The pause between tries."""
    timeout: Period | None = None
    """How long to go on trying."""
    on_timeout: OnTimeout = "fail"
    """proceed goes on, with `timed_out` set."""


def _width(value: Any) -> int:
    if isinstance(value, bool):
        return _MAX_PARALLEL if value else 1
    return whole_number(1, _MAX_PARALLEL)(value)


class ForEach(Model):
    items: Any
    """A list. It is frozen when the step begins."""
    key: Key = "${{ item }}"
    """What tells items apart. Each key has its own idempotency key."""
    parallel: Annotated[int, PlainValidator(_width), accepting("integer", "string", "boolean")] = 1
    """How many items may be under way at once. true is 1,000. Without it, a step with a `batch` has 2,000."""


class Cooldown(Model):
    period: Period
    """How long after one send the next is skipped."""
    key: Text | None = None
    """Sends count against each other when this is the same. By default all of the step's do, or each item's."""


if TYPE_CHECKING:
    _ActionKeys = Model
else:
    _ActionKeys = model_with_keys("_ActionKeys", ACTIONS.values())


def _kinds_with(option: StepOption) -> str:
    kinds = [kind for kind, action in ACTIONS.items() if option in action.facts.options]
    *others, last = sorted(map(_with_article, kinds))
    return f"{', '.join(others)} or {last}" if others else last


def _with_article(kind: str) -> str:
    return f"{'an' if kind.startswith((*'aeiou', 'http')) else 'a'} {kind}"


class Task(_ActionKeys):
    """What a step and a compensation have in common."""

    id: StepId
    """Later steps see its output as `steps.<id>`."""
    if_: Condition = Field(True, alias="if")
    """It is skipped unless this holds."""
    timeout: Period | None = None
    """For each attempt. A send's timeout stops applying once it is in flight."""
    retry: Retry | None = None
    on_failure: Literal["continue", "dead_letter"] | None = None
    """Overrides the workflow's."""
    approval: Annotated[Approval | None, shorthand("if"), OrScalar] = None

    poll: Poll | None = None
    cooldown: Annotated[Cooldown | None, shorthand("period"), OrScalar] = None

    @cached_property
    def action(self) -> Action:
        """The value under the one action's key that it has."""
        kind = self.one_of(*map(field_name, ACTIONS.values()), what="action")
        action: Action = getattr(self, field_name(ACTIONS[kind]))
        return action

    @cached_property
    def needs_binding(self) -> bool:
        """Whether its network, contract or signer depends on the matrix."""
        return not templates.is_constant(list(route_of(self.action)))

    @cached_property
    def set_tests(self) -> list[str]:
        """Its texts that call `in_set`, but for those that see a poll's output or make a list."""
        parts = [self.if_, self.action, self.approval, self.cooldown]
        return set_questions.tests_in([as_written(part) for part in parts])

    @property
    def is_send(self) -> bool:
        return self.action.effect is Effect.TRANSACTION

    @model_validator(mode="after")
    def _options_fit_the_action(self) -> Self:
        options = self.action.facts.options
        if "approval" in self.model_fields_set and self.approval is None:
            raise BadValue("approval is empty. Write `approval: {}` to require one, or remove it.")
        if self.approval and "approval" not in options:
            raise BadValue(f"only {_kinds_with('approval')} can have an approval. Move it there.")
        if self.cooldown and "cooldown" not in options:
            raise BadValue(f"only {_kinds_with('cooldown')} can have a cooldown. Move it there.")
        if self.poll and "poll" not in options:
            raise BadValue(f"only {_kinds_with('poll')} can be polled. Remove poll.")
        if self.timeout and "timeout" not in options:
            raise BadValue(f"{_with_article(self.action.kind)} has no timeout. Remove it.")
        if self.timeout and (batch := self.action.batch_settings) and self.timeout <= batch.wait:
            raise BadValue("the timeout could pass while its batch fills. Make it longer than batch.wait.")
        return self


class Compensation(Task):
    id: StepId = "undo"
    """Needed only in a list of them."""

    @model_validator(mode="after")
    def _action_may_compensate(self) -> Self:
        if why := self.action.facts.why_no_compensation:
            raise BadValue(why)
        return self


def _named_compensations(value: Any) -> Any:
    """Those without an id are undo, undo2 and so on, by their place."""
    if not isinstance(value, list):
        return [] if value == "none" else value
    return [
        {"id": f"undo{place}", **task} if place > 1 and isinstance(task, dict) else task
        for place, task in enumerate(value, start=1)
    ]


class Step(Task):
    for_each: Annotated[ForEach | None, shorthand("items"), OrScalar] = None
    compensate: Annotated[Many[Compensation] | None, BeforeValidator(_named_compensations), OrScalar] = None
    """What undoes this step in a rollback: one action, a list of steps, or none if nothing need be done."""

    @model_validator(mode="after")
    def _step_options_fit_the_action(self) -> Self:
        options = self.action.facts.options
        if self.for_each and "for_each" not in options:
            raise BadValue(f"{_with_article(self.action.kind)} cannot have a for_each. Remove it.")
        if self.compensate and "compensate" not in options:
            raise BadValue(f"{_with_article(self.action.kind)} cannot be compensated. Remove compensate.")
        return self

    @property
    def items_at_once(self) -> int:
        """How many items may be under way. Payments that went one at a time would never fill a batch."""
        if self.for_each and "parallel" in self.for_each.model_fields_set:
            return self.for_each.parallel
        return _BATCHED_AT_ONCE if self.action.batch_settings else 1

    @cached_property
    def tests_each_item(self) -> bool:
        """Whether `if` is asked of each item, and not once of the step."""
        return any(reference[0] == "item" for reference in templates.references(self.if_))
