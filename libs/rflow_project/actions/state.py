"""`state`: reads or writes a value that outlasts runs."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.action import Action, ActionFacts, Effect, MemoryUse
from rflow_project.models.base import Name, Text
from rflow_values.errors import BadValue
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class State(Action):
    shorthand = "key"
    facts = ActionFacts(
        options={"compensate", "for_each"},
        reaches_outside=True,
        has_idempotency_key=False,
        is_stored=True,
        mock_fields=("value",),
        why_no_compensation=None,
    )

    key: Text
    """What the value is kept under."""
    set: Any = None
    """The new value, which sees the old one as `previous`. Without it, the step only reads."""
    default: Any = None
    """Stands in while nothing is stored."""
    if_equals: Any = None
    """The step fails, and writes nothing, unless the old value is this."""
    namespace: Name | None = None
    """Shares the values between workflows."""

    @model_validator(mode="after")
    def _tests_only_a_write(self) -> Self:
        if self.has_test and not self.writes:
            raise BadValue("if_equals guards a write. Add `set`, or remove it.")
        return self

    @property
    def writes(self) -> bool:
        return "set" in self.model_fields_set

    @property
    def has_test(self) -> bool:
        return "if_equals" in self.model_fields_set

    @property
    def effect(self) -> Effect:
        return Effect.REQUEST if self.writes else Effect.NONE

    @property
    def memory(self) -> MemoryUse:
        return MemoryUse("state", self.namespace, self.key)

    @property
    def needs_newer_replicas(self) -> str:
        return self.kind

    def check(self, checker: "Checker", location: Location) -> Outline:
        return outline_of(["value", "previous"])

    def names_for(self, key: str, output: Outline) -> dict[str, Outline]:
        return {"previous": None} if key == "set" else {}
