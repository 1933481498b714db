"""Python's values as the exact JSON that rflow takes."""

import dataclasses
from collections.abc import Mapping, Set
from datetime import date
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any
from uuid import UUID

from rflow_values.exact_json import MAX_DEPTH
from rflow_values.numbers import to_decimal


def to_plain(value: Any, depth: int = 0) -> Any:
    """Bytes become 0x text, and a float the decimal that it prints as. Raises ValueError for what has no such form."""
    if depth >= MAX_DEPTH - 1:
        raise ValueError(f"the value is nested past the limit of {MAX_DEPTH} levels")
    if isinstance(value, Enum):
        value = value.value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        if not (number := Decimal(str(value))).is_finite():
            raise ValueError(f"{value} is not a finite number")
        return number
    if isinstance(value, Fraction):
        return to_decimal(value)
    if isinstance(value, bytes | bytearray):
        return f"0x{bytes(value).hex()}"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "model_dump"):  # pydantic's
        value = value.model_dump()
    if isinstance(value, Mapping):
        return {str(to_plain(key, depth + 1)): to_plain(member, depth + 1) for key, member in value.items()}
    if isinstance(value, list | tuple | Set):
        return [to_plain(member, depth + 1) for member in value]
    raise ValueError(f"a {type(value).__name__} cannot be written as JSON")
