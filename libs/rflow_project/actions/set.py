"""`set`: names values for later steps."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, RootModel

from rflow_project.checks.names import Outline, outline_of
from rflow_project.expressions import templates
from rflow_project.models.action import Action, ActionFacts, Effect
from rflow_values.errors import BadValue
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class SetValues(RootModel[dict[str, Any]], Action):
    model_config = ConfigDict(extra=None)  # every key is the user's own
    facts = ActionFacts(
        options={"compensate", "for_each", "timeout"},
        reaches_outside=False,
        has_idempotency_key=False,
        is_stored=False,
        why_no_compensation=None,
    )

    @property
    def effect(self) -> Effect:
        return Effect.NONE

    def check(self, checker: "Checker", location: Location) -> Outline:
        with suppress(BadValue):  # it is reported with the step's other expressions
            if any(reference[0] == "secrets" for reference in templates.references(self.root)):
                checker.report.warn(
                    location, "later steps will see this secret redacted. Use it where it is needed."
                )
        return outline_of(self.root) if self.root else None
