"""`block`: fires on every so many blocks."""

from typing import TYPE_CHECKING, Any

from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.base import (
    Count,
    Text,
    to_height,
)
from rflow_project.models.trigger import ChainTrigger, RehearsalStart, TriggerFacts
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class BlockTrigger(ChainTrigger):
    facts = TriggerFacts(
        is_a_log=False,
        starts_by_hand=False,
        is_lost_in_pause=False,
        secret_keys=(),
        main_key=None,
        in_rehearsal=None,
    )

    network: Text
    """Whose blocks count."""
    every: Count = 1
    """Fires on blocks whose number is a multiple of this."""

    def blocks_between(self, first: int, last: int) -> range:
        return range(-(-first // self.every) * self.every, last + 1, self.every)

    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        checker.has_network(self.network, location)
        return outline_of(["network", "block_number"])

    def made_up(self, given: dict[str, Any], start: RehearsalStart) -> dict[str, Any]:
        return {"network": self.network, "block_number": to_height(given.get("block_number", start.head))}
