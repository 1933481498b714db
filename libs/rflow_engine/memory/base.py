"""What such a step can ask for. A live run has the journal behind it, and a rehearsed one has dictionaries."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

from rflow_engine.sets.changing import Derived
from rflow_engine.triggers.firings import key_part
from rflow_journal.counters import Addition, NewAddition
from rflow_journal.stored_values import Address
from rflow_project.expressions.values import to_text
from rflow_project.models.action import AwaitedSignal
from rflow_values.durations import duration_text
from rflow_values.withheld import LiveCopy


@dataclass(frozen=True, slots=True)
class Found:
    """A value that is there, even if it is null."""

    value: Any


@dataclass(frozen=True, slots=True)
class Count:
    total: int  # with the addition, if it fitted
    has_fitted: bool


class Spent(Enum):
    """How many of the sends that a counter guards have paid, or may have."""

    NONE = auto()  # so its count may change in any way
    SOME = auto()  # so it may only grow
    ALL = auto()  # so it stays


def address_of(kind: str, workflow: str | None, namespace: str | None, key: Any) -> Address:
    return Address(None if namespace else workflow, namespace, kind, key_part(key), to_text(key))


def count_onto(total: int, new: NewAddition) -> Count:
    """The one rule of a counter's `max`."""
    has_fitted = new.most is None or total + new.amount <= new.most
    return Count(total + new.amount * has_fitted, has_fitted)


def past_limit(new: NewAddition, total: int) -> str:
    window = f" per {duration_text(new.per)}" if new.per else ""
    return f"adding {new.amount:,} would pass the max of {new.most:,}{window}, of which {total:,} is used"


class Memory(Protocol):
    async def count(self, step_key: str, address: Address, new: NewAddition, spent: Spent) -> Count:
        """Adds once for the lineage, if that fits. Another amount takes the first one's place, as `spent` allows."""

    async def count_again(self, given_back: Addition) -> Count: ...

    async def read(self, step_key: str, address: Address, *, will_write: bool) -> Found | None: ...

    async def write(self, address: Address, value: Any, live: LiveCopy | None) -> None: ...

    async def earlier_write(self, step_key: str, action: str) -> Found | None:
        """The step's output, if any run of the lineage has made its write."""

    async def add_member(self, set_name: str, address: str, key: str | None) -> bool:
        """Whether that changed the set. So does the next."""

    async def remove_member(self, set_name: str, address: str) -> bool: ...

    async def derive(self, set_name: str, key: str) -> Derived: ...

    async def signal(self, step_key: str, awaited: AwaitedSignal) -> Found | None: ...
