"""`in` over a long list, in constant time. A `where` asks it of one list for every log."""

from collections.abc import Collection
from fractions import Fraction
from typing import Any

from rflow_chain.hexes import is_hex
from rflow_project.expressions import budget
from rflow_values.numbers import is_number, is_numeric, to_number

LONG = 16
_KEPT = 32


class _Index:
    """It must answer as `values.equal` does of each member."""

    def __init__(self, container: Collection[Any]) -> None:
        budget.spend(len(container))
        self.container = container  # held, so that no other object can come to have its id
        self.texts = {member for member in container if isinstance(member, str)}
        self.lowered = {text.lower() for text in self.texts}
        self.numbers: set[int | Fraction] = {to_number(member) for member in container if is_number(member)}
        self.spelled = {to_number(text) for text in self.texts if is_numeric(text)}


_indexes: dict[int, _Index] = {}


def has(container: Collection[Any], item: str | int) -> bool:
    """Whether a list or a map has the item. Neither is ever changed once an expression can see it."""
    index = _indexes.pop(id(container), None) or _Index(container)
    _indexes[id(container)] = index
    if len(_indexes) > _KEPT:
        del _indexes[next(iter(_indexes))]
    if isinstance(item, int):
        return item in index.numbers or item in index.spelled
    if item in index.texts or (is_hex(item) and item.lower() in index.lowered):
        return True
    return bool(index.numbers) and is_numeric(item) and to_number(item) in index.numbers
