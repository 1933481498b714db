"""`python`: calls one of the user's functions, which run in a process of their own."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.action import Action, ActionFacts, Effect
from rflow_project.models.base import Name, OrExpression
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class Python(Action):
    shorthand = "function"
    facts = ActionFacts(
        options={"compensate", "for_each", "poll", "timeout"},
        reaches_outside=True,
        has_idempotency_key=True,
        is_stored=False,
        why_no_compensation=None,
        mock_fields=("result", "error"),
    )

    function: Name
    """Its name in the project's `Functions`."""
    args: Annotated[dict[str, Any], OrExpression] = Field(default_factory=dict)
    """By the names of its parameters."""

    @property
    def effect(self) -> Effect:
        """Only its code knows whether it is pure. The attempt says so once it has answered."""
        return Effect.REQUEST

    @property
    def called_function(self) -> str:
        return self.function

    @property
    def needs_newer_replicas(self) -> str:
        return self.kind

    def check(self, checker: "Checker", location: Location) -> Outline:
        if checker.project.functions is None and not checker.draft.is_broken("functions"):
            fix = 'Add `functions: {module: jobs, secret: "${FUNCTIONS_SECRET}"}`.'
            checker.report.error(location, f"the file does not say where its functions are. {fix}")
        return outline_of(["result"])
