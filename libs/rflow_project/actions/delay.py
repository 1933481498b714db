"""`delay`: parks the run until a time."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.action import Action, ActionFacts, Effect
from rflow_project.models.base import Text
from rflow_values.durations import to_duration
from rflow_values.errors import BadValue
from rflow_values.problems import Location
from rflow_values.times import to_time

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class Delay(Action):
    shorthand = "duration"
    facts = ActionFacts(
        options={"compensate"},
        reaches_outside=False,
        has_idempotency_key=False,
        is_stored=False,
        why_no_compensation=None,
    )

    duration: Any = None
    """How long to wait."""
    until: Any = None
    """An RFC 3339 time, or seconds since 1970."""
    network: Text | None = None
    """With until: it waits for a confirmed block of this network that has that time."""

    @model_validator(mode="after")
    def _has_one_end(self) -> Self:
        if self.one_of("duration", "until", what="end to the delay") == "duration" and self.network:
            raise BadValue("network goes with until. Give a time, or remove network.")
        return self

    @property
    def effect(self) -> Effect:
        return Effect.NONE

    @property
    def needs_newer_replicas(self) -> str | None:
        return "delay.network" if self.network else None

    def check(self, checker: "Checker", location: Location) -> Outline:
        checker.check_constants(self, location, duration=to_duration, until=to_time)
        if self.network is None:
            return {}
        checker.has_network(self.network, location)
        return outline_of(["network", "block_number"])
