"""`counter`: adds to a total that outlasts runs, and fails past its limit."""

from typing import TYPE_CHECKING, Any

from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.action import Action, ActionFacts, Effect, MemoryUse
from rflow_project.models.base import Name, Period, Text, to_amount
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class Counter(Action):
    facts = ActionFacts(
        options={"for_each"},
        reaches_outside=True,
        has_idempotency_key=False,
        is_stored=True,
        mock_fields=("value",),
        why_no_compensation="a counter gives back by itself when its run ends unpaid. Remove it here.",
    )

    key: Text = ""
    """Runs add to the same total when this is the same. By default all do."""
    add: Any = 1
    """A whole number."""
    per: Period | None = None
    """How long an addition counts. By default, for ever."""
    max: Any = None
    """Past it, the step adds nothing and fails."""
    namespace: Name | None = None
    """Shares the totals between workflows."""

    @property
    def effect(self) -> Effect:
        return Effect.NONE

    @property
    def memory(self) -> MemoryUse:
        return MemoryUse("counter", self.namespace, self.key, self.max, self.per, self.add)

    @property
    def needs_newer_replicas(self) -> str:
        return self.kind

    def check(self, checker: "Checker", location: Location) -> Outline:
        checker.check_constants(self, location, add=to_amount, max=to_amount)
        return outline_of(["value", "remaining"])
