"""Records that are made by the thousand."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

_Record = TypeVar("_Record")


@dataclass_transform(frozen_default=True)
def fast_record(cls: type[_Record]) -> type[_Record]:
    """A dataclass that only the type checker holds frozen. Making a frozen one takes several times as long."""
    return dataclass(slots=True)(cls)
