"""`assert`: fails its step unless a condition holds."""

from typing import TYPE_CHECKING

from rflow_project.checks.names import Outline
from rflow_project.models.action import Action, ActionFacts, Effect
from rflow_project.models.base import (
    Condition,
    Text,
)
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class Assert(Action):
    facts = ActionFacts(
        options={"compensate", "for_each", "timeout"},
        reaches_outside=False,
        has_idempotency_key=False,
        is_stored=False,
        why_no_compensation=None,
    )

    that: Condition
    """The step fails unless this holds."""
    message: Text | None = None
    """The error, if it does not."""

    @property
    def effect(self) -> Effect:
        return Effect.NONE

    def check(self, checker: "Checker", location: Location) -> Outline:
        return {}
