"""`address_set`: adds an address to a set, removes one, or derives one for a key."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from rflow_chain.hexes import to_address
from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.action import Action, ActionFacts, Effect
from rflow_project.models.address_sets import to_member_key
from rflow_project.models.base import Text
from rflow_values.errors import BadValue
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class ChangeAddressSet(Action):
    facts = ActionFacts(
        options={"compensate", "for_each"},
        reaches_outside=True,
        has_idempotency_key=False,
        is_stored=True,
        why_no_compensation=None,
    )

    set: Text
    """The set's name."""
    add: Any = None
    """An address."""
    key: Any = None
    """What goes with the address that is added, such as a customer's id."""
    remove: Any = None
    """An address."""
    derive: Any = None
    """A key. The step gives the address that this key has for ever."""

    @model_validator(mode="after")
    def _makes_one_change(self) -> Self:
        if self.one_of("add", "remove", "derive", what="change") != "add" and self.key is not None:
            raise BadValue("key goes with add. Remove it.")
        return self

    @property
    def effect(self) -> Effect:
        # A derived address is its key's for ever, so there is nothing to undo.
        return Effect.REQUEST if self.derive is None else Effect.NONE

    @property
    def is_decided_in_journal(self) -> bool:
        return True

    def check(self, checker: "Checker", location: Location) -> Outline:
        checker.check_sets([self.set], (*location, "set"))
        checker.check_constants(
            self, location, add=to_address, remove=to_address, key=to_member_key, derive=to_member_key
        )
        named = checker.project.address_sets.get(self.set)
        if named and self.derive is not None and not named.derive:
            checker.report.error(
                (*location, "derive"), f"add `derive: SIGNER` to address_sets.{self.set} first"
            )
        return outline_of(["address", "key", "changed"])
