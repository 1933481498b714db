"""A step: one action and the options around it."""

from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from rflow_project.expressions import templates
from rflow_project.models.actions import (
    Assert,
    Delay,
    HttpCall,
    Notify,
    OnTimeout,
    Read,
    SendTransaction,
    WaitFor,
)
from rflow_project.models.base import (
    Condition,
    Count,
    Duration,
    Key,
    Many,
    Model,
    OrScalar,
    Period,
    StepId,
    Text,
    accepting,
    shorthand,
    whole_number,
)
from rflow_project.models.binding import ROUTE_FIELDS
from rflow_values.errors import BadValue

MAX_ITEMS = 10_000
_MAX_PARALLEL = 1000


class Retry(Model):
    attempts: Count = 5
    """Includes the first."""
    backoff: Duration = timedelta(seconds=1)
    """The wait before the second attempt. It doubles each time, up to 5m."""


class Approval(Model):
    if_: Condition = Field(True, alias="if")
    timeout: Period | None = None
    on_timeout: OnTimeout = "fail"
    """proceed broadcasts the transaction when nobody has answered."""
    required: Count = 1
    """How many distinct tokens must approve."""
    notify: Many[Text] = Field(default_factory=list)


class Poll(Model):
    until: Condition
    """It sees each result as `output`."""
    every: Period = timedelta(seconds=10)
    timeout: Period | None = None
    on_timeout: OnTimeout = "fail"


def _width(value: Any) -> int:
    if isinstance(value, bool):
        return _MAX_PARALLEL if value else 1
    return whole_number(1, _MAX_PARALLEL)(value)


class ForEach(Model):
    items: Any
    key: Key = "${{ item }}"
    """What tells items apart. Each key has its own idempotency key."""
    parallel: Annotated[int, PlainValidator(_width), accepting("integer", "string", "boolean")] = 1
    """How many items may be under way at once. true is as many as are allowed."""


class Cooldown(Model):
    period: Period
    key: Text | None = None
    """Sends count against each other when this is the same. By default all of the step's do, or each item's."""


class Action(Model):
    send_transaction: SendTransaction | None = None
    read: Read | None = None
    http_call: HttpCall | None = None
    set: dict[str, Any] | None = None
    assert_: Assert | None = Field(None, alias="assert")
    notify: Notify | None = None
    delay: Annotated[Delay | None, shorthand("duration"), OrScalar] = None
    wait_for: WaitFor | None = None

    @cached_property
    def action(self) -> str:
        return self.one_of(*Action.model_fields, what="action")

    @cached_property
    def needs_binding(self) -> bool:
        route = getattr(self.settings, "event", self.settings)
        return not templates.is_constant([getattr(route, name, None) for name in ROUTE_FIELDS])

    @cached_property
    def settings(self) -> Any:
        """The value under the action's key."""
        return self.assert_ or getattr(self, self.action)

    @model_validator(mode="after")
    def _has_one_action(self) -> Self:
        _ = self.action
        return self


class Task(Action):
    """What a step and a compensation have in common."""

    id: StepId
    if_: Condition = Field(True, alias="if")
    timeout: Period | None = None
    """For each attempt. A send's timeout stops applying once it is in flight."""
    retry: Retry | None = None
    on_failure: Literal["continue", "dead_letter"] | None = None
    """Overrides the workflow's."""
    approval: Annotated[Approval | None, shorthand("if"), OrScalar] = None

    poll: Poll | None = None
    cooldown: Annotated[Cooldown | None, shorthand("period"), OrScalar] = None

    @model_validator(mode="after")
    def _options_fit_the_action(self) -> Self:
        if "approval" in self.model_fields_set and self.approval is None:
            raise BadValue("approval is empty. Write `approval: {}` to require one, or remove it.")
        if self.approval and not self.send_transaction:
            raise BadValue("only a send_transaction can have an approval. Move it there.")
        if self.cooldown and not self.send_transaction:
            raise BadValue("only a send_transaction can have a cooldown. Move it there.")
        if self.poll and not (self.read or self.http_call):
            raise BadValue("only a read or an http_call can be polled. Remove poll.")
        if self.timeout and self.delay:
            raise BadValue("a delay has no timeout. Remove it.")
        return self


class Compensation(Task):
    id: StepId = "undo"

    @model_validator(mode="after")
    def _waits_for_no_event(self) -> Self:
        if self.wait_for:
            raise BadValue("a compensation cannot wait for an event. Poll a read in its place.")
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
    def _repeats_no_wait(self) -> Self:
        if self.for_each and (self.wait_for or self.delay):
            raise BadValue(f"a {self.action} cannot have a for_each. Remove it.")
        return self

    @cached_property
    def tests_each_item(self) -> bool:
        """Whether `if` is asked of each item, and not once of the step."""
        return any(reference[0] == "item" for reference in templates.references(self.if_))
