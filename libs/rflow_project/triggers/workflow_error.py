"""`workflow_error`: fires when another workflow's run fails."""

from collections.abc import Set
from typing import TYPE_CHECKING, Literal

from rflow_project.checks.names import ERROR_OUTLINE, Outline, outline_of
from rflow_project.models.base import (
    Some,
    Text,
)
from rflow_project.models.trigger import FailureTrigger, TriggerFacts
from rflow_values.errors import BadValue, declared
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class ErrorTrigger(FailureTrigger):
    facts = TriggerFacts(
        is_a_log=False,
        starts_by_hand=False,
        is_lost_in_pause=True,
        secret_keys=(),
        main_key="failed",
        in_rehearsal={"workflows": "*"},
    )

    workflows: Some[Text]
    """Names, or "*" for all."""
    on: Some[Literal["dead_letter", "failed"]] = ["dead_letter"]  # noqa: RUF012
    """Which endings fire it."""

    def hears(self, workflow: str, words: Set[str]) -> bool:
        return ("*" in self.workflows or workflow in self.workflows) and not words.isdisjoint(self.on)

    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        for index, watched in enumerate(self.workflows):
            if watched == "*" or checker.draft.is_broken("workflows", watched):
                continue
            at = (*location, "workflows", index)
            with checker.report.at(*at):
                if watched == workflow:
                    raise BadValue("a workflow cannot watch itself. Remove its name.")
                if declared(checker.project.workflows, watched, "workflow").watches_failures:
                    checker.report.warn(
                        at, f"{watched} is a watcher, and a watcher's failure fires no other."
                    )
        return {"failed": {**outline_of(["workflow", "run_id", "step_id", "status"]), "error": ERROR_OUTLINE}}
