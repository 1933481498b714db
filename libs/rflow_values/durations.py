"""Durations as people type them: 250ms, 90s, 1h30m, 7d."""

import re
from datetime import timedelta
from fractions import Fraction

from rflow_values.errors import BadValue, shown

_MILLISECONDS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_PART = r"(\d{1,12}(?:\.\d{1,6})?) ?(ms|s|m|h|d) ?"
PATTERN = f"^({_PART})+$"
MAX_DURATION = timedelta(days=3650)


def to_duration(value: object) -> timedelta:
    if type(value) is int and value == 0:  # the one length that needs no unit
        return timedelta()
    if not isinstance(value, str) or not re.match(PATTERN, value.strip(), re.ASCII):
        raise BadValue(
            f"expected a duration with a unit, such as 250ms, 90s, 1h30m or 7d, but got {shown(value)}"
        )
    total = sum(Fraction(count) * _MILLISECONDS[unit] for count, unit in re.findall(_PART, value))
    if total > MAX_DURATION.days * _MILLISECONDS["d"]:
        raise BadValue(f"{shown(value)} is past the limit of {MAX_DURATION.days}d")
    return timedelta(microseconds=int(total * 1000))


def duration_text(duration: timedelta) -> str:
    left = duration // timedelta(milliseconds=1)
    parts = []
    for unit, size in _MILLISECONDS.items():
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"
