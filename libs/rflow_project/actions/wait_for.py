"""`wait_for`: parks the run until a matching log is confirmed, or a signal comes."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from rflow_project.checks.names import Outline, outline_of
from rflow_project.expressions import templates
from rflow_project.models.action import Action, ActionFacts, AwaitedSignal, Effect
from rflow_project.models.base import (
    Condition,
    Name,
    OnTimeout,
    OrExpression,
    Period,
)
from rflow_project.models.events import EventSource, log_names, log_outline
from rflow_values.errors import BadValue, declared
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

    event: EventSource | None = None
    signal: Name | None = None
    """The name of a signal, in place of `event`."""
    from_: Literal["token", "url"] = Field("token", alias="from")
    """Whether the signal comes through the API, or to its `signal_url`."""
    match: dict[str, Any] = Field(default_factory=dict)
    """Arguments of the event, and the values that they must equal."""
    where: Condition = True
    """A further test, which sees the log as `event` and its arguments as `args`."""
    timeout: Annotated[Period | None, OrExpression] = None
    """How long to wait."""
    on_timeout: OnTimeout = "fail"
    """proceed goes on, with `timed_out` set."""
    shared: bool = False
    """Whether one log may satisfy many runs."""

    @model_validator(mode="after")
    def _waits_for_one_thing(self) -> Self:
        is_event = self.one_of("event", "signal", what="thing to wait for") == "event"
        if is_event and "from_" in self.model_fields_set:
            raise BadValue("only a signal can have `from`. Remove it.")
        if not is_event and (keys := self.model_fields_set & {"match", "where", "shared"}):
            raise BadValue(f"only an event can have `{min(keys)}`. Test a signal's body in a later step.")
        return self

    @property
    def awaited_signal(self) -> AwaitedSignal | None:
        return AwaitedSignal(self.signal, self.from_) if self.signal else None

    @property
    def needs_newer_replicas(self) -> str | None:
        return "signal" if self.signal else None

    @property
    def effect(self) -> Effect:
        return Effect.NONE

    @property
    def takes_a_log(self) -> bool:
        return self.event is not None and not self.shared

    def check(self, checker: "Checker", location: Location) -> Outline:
        if self.event is None:
            config = checker.project.config
            is_set_up = (config.public_url and config.signal_secret) or checker.draft.is_broken("config")
            if self.from_ == "url" and not is_set_up:
                message = "a signal's URL needs config.public_url and config.signal_secret. Add them."
                checker.report.error((*location, "from"), message)
            return outline_of(["body", "timed_out"])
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
        return log_names(output) if key == "where" and self.event else {}
