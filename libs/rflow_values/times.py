"""Times as RFC 3339 text in UTC."""

import math
from datetime import UTC, datetime

from rflow_values.errors import BadValue, shown
from rflow_values.numbers import is_numeric, to_number


def time_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def to_time(value: object) -> datetime:
    try:
        if is_numeric(value):
            return datetime.fromtimestamp(math.ceil(to_number(value)), UTC)
        if isinstance(value, str) and (moment := datetime.fromisoformat(value.strip())).tzinfo:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise BadValue(
        f"expected a time with its zone, such as 2030-01-31T09:00:00Z, or seconds since 1970, but got {shown(value)}"
    )
