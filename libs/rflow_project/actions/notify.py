"""`notify`: a message to alert channels."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from rflow_project.checks.names import Outline
from rflow_project.expressions import templates
from rflow_project.models.action import Action, ActionFacts, Effect
from rflow_project.models.base import (
    OrExpression,
    Some,
    Text,
)
from rflow_values.errors import BadValue, shown
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


Severity = Literal["info", "warning", "error", "critical"]


def to_severity(value: Any) -> str:
    if value not in get_args(Severity):
        raise BadValue(f"expected one of {', '.join(get_args(Severity))}, but got {shown(value)}")
    return str(value)


class Notify(Action):
    facts = ActionFacts(
        options={"compensate", "for_each", "timeout"},
        reaches_outside=True,
        has_idempotency_key=False,
        is_stored=False,
        why_no_compensation=None,
    )

    channels: Some[Text]
    """Who is told."""
    message: Text
    """The text."""
    severity: Annotated[Severity, OrExpression] = "info"
    """How urgent it is."""

    @property
    def effect(self) -> Effect:
        return Effect.NONE

    def check(self, checker: "Checker", location: Location) -> Outline:
        checker.check_channels(filter(templates.is_constant, self.channels), (*location, "channels"))
        return {}
