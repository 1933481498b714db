"""`in` over a long list, in constant time. A `where` asks it of one list for every log."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from rflow_chain.hexes import is_hex
from rflow_project.expressions import budget
from rflow_values.errors import BadValue
from rflow_values.numbers import is_numeric, to_number
from rflow_values.withheld import Withheld

_LONG = 16
_KEPT = 32


def bucket_of(value: Any) -> object:
    """The same for any two texts or numbers that `values.equal` could take for equal, or call ambiguous."""
    if is_hex(value) and len(value) > 2:
        return int(value, 16)
    with suppress(BadValue):
        if is_numeric(value):
            return to_number(value)
    return value.lower() if isinstance(value, str) else None


class _Index:
    def __init__(self, container: Collection[Any]) -> None:
        self.container = container  # held, so that no other object can come to have its id
        self.size = len(container)
        self.buckets: dict[object, list[Any]] = {}
        for member in container:
            if type(member) is Withheld:
                member.refuse()
            self.buckets.setdefault(bucket_of(member), []).append(member)


_indexes: dict[int, _Index] = {}


def candidates(container: Collection[Any], item: str | int) -> Collection[Any]:
    """The members of a list, or the keys of a map, that could equal the item.

    No container is changed once an expression can see it, but for `steps`, which grows.
    """
    if len(container) <= _LONG:
        return container
    budget.spend_once(container, len(container))
    index = _indexes.pop(id(container), None)
    if index is None or index.size != len(container):
        index = _Index(container)
    _indexes[id(container)] = index
    if len(_indexes) > _KEPT:
        del _indexes[next(iter(_indexes))]
    return index.buckets.get(bucket_of(item), ())
