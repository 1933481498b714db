"""What starts a run."""

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import PlainValidator, model_validator

from rflow_project.models.base import Condition, Depth, Model, Text, accepting, number_or


class EventSource(Model):
    contract: Text
    name: Text
    """The event's name, or its signature when the name is overloaded."""
    network: Text


class EventTrigger(EventSource):
    where: Condition = True
    from_block: Annotated[
        Any, PlainValidator(number_or("latest", "deployment")), accepting("integer", "string")
    ] = "latest"
    """Where a new cursor starts: latest, deployment or a block number."""
    confirmations: Depth | None = None
    """Overrides the network's."""


class Trigger(Model):
    event: EventTrigger | None = None

    @cached_property
    def kind(self) -> str:
        return self.one_of(*type(self).model_fields, what="trigger")

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        _ = self.kind
        return self
