"""`manual`: fires only on `workflow trigger`."""

from typing import TYPE_CHECKING

from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.trigger import RequestTrigger, TriggerFacts
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class ManualTrigger(RequestTrigger):
    facts = TriggerFacts(
        is_a_log=False,
        starts_by_hand=True,
        is_lost_in_pause=False,
        secret_keys=(),
        main_key="input",
        in_rehearsal=None,
    )

    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        return outline_of(["input"])
