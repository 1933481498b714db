"""A step: one action and the options around it."""

from datetime import timedelta
from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from rflow_project.models.actions import Assert, HttpCall, Read, SendTransaction
from rflow_project.models.base import Condition, Count, Duration, Model, Period, StepId


class Retry(Model):
    attempts: Count = 5
    """Includes the first."""
    backoff: Duration = timedelta(seconds=1)
    """The wait before the second attempt. It doubles each time, up to 5m."""


class Action(Model):
    send_transaction: SendTransaction | None = None
    read: Read | None = None
    http_call: HttpCall | None = None
    set: dict[str, Any] | None = None
    assert_: Assert | None = Field(None, alias="assert")

    @cached_property
    def action(self) -> str:
        return self.one_of(*Action.model_fields, what="action")

    @property
    def settings(self) -> Any:
        """The value under the action's key."""
        return self.assert_ or getattr(self, self.action)

    @model_validator(mode="after")
    def _has_one_action(self) -> Self:
        _ = self.action
        return self


class Step(Action):
    id: StepId
    if_: Condition = Field(True, alias="if")
    timeout: Period | None = None
    """For each attempt. A send's timeout stops applying once it is in flight."""
    retry: Retry | None = None
