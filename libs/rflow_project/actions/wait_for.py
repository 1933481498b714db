"""`wait_for`: parks the run until a matching log is confirmed."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from rflow_project.checks.names import Outline
from rflow_project.expressions import templates
from rflow_project.models.action import Action, ActionFacts, Effect
from rflow_project.models.base import (
    Condition,
    OnTimeout,
    OrExpression,
    Period,
)
from rflow_project.models.events import EventSource, log_names, log_outline
from rflow_values.errors import declared
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class WaitFor(Action):
    facts = ActionFacts(
        options={"compensate", "timeout"},
        reaches_outside=True,
        has_idempotency_key=False,
        is_stored=True,
        why_no_compensation="a compensation cannot wait for an event. Poll a read in its place.",
    )

    event: EventSource
    match: dict[str, Any] = Field(default_factory=dict)
    """Arguments of the event, and the values that they must equal."""
    where: Condition = True
    """A further test, which sees the log as `event` and its arguments as `args`."""
    timeout: Annotated[Period | None, OrExpression] = None
    on_timeout: OnTimeout = "fail"
    shared: bool = False
    """Whether one log may satisfy many runs."""

    @property
    def effect(self) -> Effect:
        return Effect.NONE

    @property
    def takes_a_log(self) -> bool:
        return not self.shared

    def check(self, checker: "Checker", location: Location) -> Outline:
        event = checker.event(self.event, (*location, "event"))
        if event:
            params = event.params_by_name
            for name, value in self.match.items():
                with checker.report.at(*location, "match", name):
                    param = declared(params, name, "argument")
                    if templates.is_constant(value):
                        param.as_logged(value)
        return {**log_outline(event), "timed_out": None}

    def names_for(self, key: str, output: Outline) -> dict[str, Outline]:
        return log_names(output) if key == "where" else {}
