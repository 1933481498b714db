"""Address sets: lists that live in the journal, and change with no `apply`."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator

from rflow_chain.hexes import is_hex, to_address
from rflow_project.expressions import templates
from rflow_project.expressions.values import to_text
from rflow_project.models.base import Model, Some, Text
from rflow_values.errors import BadValue, shown

LONGEST_KEY = 200


class AddressSet(Model):
    derive: Text | None = None
    """The `hd` signer whose addresses it hands out."""
    allow_in_policy: bool = False
    """Lets a signer's policy name it. Whoever can add to the set can then widen that policy."""


def to_member_key(value: Any) -> str:
    """A member's key. A number and its digits are the same key."""
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise BadValue(f"expected text or a whole number, but got {shown(value)}")
    key = to_text(value).strip()
    if not 0 < len(key) <= LONGEST_KEY or not key.isprintable():
        raise BadValue(f"expected 1 to {LONGEST_KEY} printable characters, but got {shown(value)}")
    return key


def _party(value: Any) -> Any:
    if not templates.is_constant(value):
        raise BadValue("expected a set's name or an address. A test that needs an expression goes in `where`")
    return to_address(value) if isinstance(value, str) and is_hex(value.strip()) else value


Parties = Some[Annotated[Text, BeforeValidator(_party)]]


def sets_among(parties: Iterable[str] | None) -> list[str]:
    return [party for party in parties or () if not is_hex(party)]
