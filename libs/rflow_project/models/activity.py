"""What the `transfer` and `transaction` triggers share."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, PlainValidator

from rflow_chain.hexes import to_address
from rflow_project.checks.names import Outline, check_expressions, outline_of
from rflow_project.models.address_sets import Parties, sets_among
from rflow_project.models.base import Condition, Depth, Period, Text, accepting, number_or, to_height
from rflow_project.models.events import NO_ADDRESS, NO_HASH
from rflow_project.models.trigger import ChainTrigger, RehearsalStart, TriggerFacts
from rflow_values.errors import BadValue, declared
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker

_FIELDS = (
    "from",
    "to",
    "address_key",
    "network",
    "block_number",
    "block_hash",
    "tx_hash",
    "tx_index",
    "log_index",
)


class ActivityTrigger(ChainTrigger):
    facts = TriggerFacts(
        is_a_log=True,
        starts_by_hand=False,
        is_lost_in_pause=False,
        secret_keys=(),
        main_key=None,
        in_rehearsal=None,
    )

    network: Text
    """Where to listen."""
    to: Parties | None = None
    """Address sets, or addresses."""
    from_: Parties | None = Field(None, alias="from")
    """Address sets, or addresses. With `to` as well, both must fit."""
    where: Condition = True
    """Only what passes this starts a run."""
    from_block: Annotated[Any, PlainValidator(number_or("latest")), accepting("integer", "string")] = "latest"
    """Where a new cursor starts: latest, or a block number."""
    confirmations: Depth | None = None
    """Overrides the network's."""
    max_age: Period | None = None
    """An older one is claimed as skipped."""

    @property
    def condition(self) -> str | bool:
        return self.where

    @property
    def first_block(self) -> int | str:
        first: int | str = self.from_block
        return first

    @property
    def watched_sets(self) -> list[str]:
        return [*sets_among(self.to), *sets_among(self.from_)]

    @property
    def needs_newer_replicas(self) -> str:
        return self.kind

    def blocks_between(self, first: int, last: int) -> range:
        return range(0)

    def check_shared(
        self, checker: "Checker", own: dict[str, Outline], scope: dict[str, Outline], location: Location
    ) -> Outline:
        """What `trigger.` will hold: the kind's own fields, and those that both kinds have."""
        outline = own | outline_of(_FIELDS)
        checker.check_sets(sets_among(self.to), (*location, "to"))
        checker.check_sets(sets_among(self.from_), (*location, "from"))
        check_expressions(self.where, {**scope, "trigger": outline}, (*location, "where"), checker.report)
        return outline

    def made_up_with(
        self, own: dict[str, Any], given: dict[str, Any], start: RehearsalStart
    ) -> dict[str, Any]:
        """A rehearsal's trigger: the kind's own fields, and the others as they were given or else filled in."""
        for name in given:
            declared(dict.fromkeys([*own, *_FIELDS]), name, "field of the trigger")
        ends = {}
        for name in ("from", "to"):
            try:
                ends[name] = to_address(given.get(name, own.get(name, NO_ADDRESS)))
            except BadValue as error:
                raise BadValue(f"{name}: {error}") from None
        unknown = {
            "address_key": None,
            "block_hash": NO_HASH,
            "tx_hash": NO_HASH,
            "tx_index": 0,
            "log_index": None,
        }
        place = {"network": self.network, "block_number": to_height(given.get("block_number", start.head))}
        return unknown | given | own | ends | place
