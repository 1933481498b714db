"""`event`: fires on each log of one event."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import PlainValidator

from rflow_project.checks.names import Outline, check_expressions
from rflow_project.expressions import templates
from rflow_project.models.base import (
    Condition,
    Depth,
    Period,
    accepting,
    number_or,
)
from rflow_project.models.events import EventSource, log_outline, made_up_log
from rflow_project.models.trigger import ChainTrigger, RehearsalStart, TriggerFacts
from rflow_values.errors import BadValue
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class EventTrigger(EventSource, ChainTrigger):
    facts = TriggerFacts(
        is_a_log=True,
        starts_by_hand=False,
        is_lost_in_pause=False,
        secret_keys=(),
        main_key="args",
        in_rehearsal=None,
    )

    where: Condition = True
    """Only a log that passes this starts a run."""
    from_block: Annotated[
        Any, PlainValidator(number_or("latest", "deployment")), accepting("integer", "string")
    ] = "latest"
    """Where a new cursor starts: latest, deployment or a block number."""
    confirmations: Depth | None = None
    """Overrides the network's."""
    max_age: Period | None = None
    """An older event is claimed as skipped."""

    @property
    def condition(self) -> str | bool:
        return self.where

    @property
    def heard_event(self) -> EventSource:
        return self

    @property
    def first_block(self) -> int | str:
        first: int | str = self.from_block
        return first

    def blocks_between(self, first: int, last: int) -> range:
        return range(0)

    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        event = checker.event(self, location)
        outline = log_outline(event)
        check_expressions(self.where, {**scope, "trigger": outline}, (*location, "where"), checker.report)
        with checker.report.at(*location, "where"):
            if not any(templates.references(self.where)) and not templates.holds(self.where, {}):
                raise BadValue("this is never true, so the trigger could never fire. Remove it.")
        if event and self.from_block == "deployment":
            deployment = checker.project.contracts[self.contract].deployments.get(self.network)
            if deployment and deployment.start_block is None and not deployment.factory:
                fix = f"Add it to contracts.{self.contract}.deployments.{self.network}."
                checker.report.error((*location, "from_block"), f"the deployment has no start_block. {fix}")
        return outline

    def made_up(self, given: dict[str, Any], start: RehearsalStart) -> dict[str, Any]:
        return made_up_log(start.project, self, given, start.head)
