"""JSON that keeps every digit. Output is ASCII, so NUL and undecodable bytes survive as escapes."""

import hashlib
import json
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

import simplejson

from rflow_values.errors import BadValue
from rflow_values.times import time_text

MAX_DEPTH = 50


def _spell(value: object) -> str:
    if isinstance(value, datetime):
        return time_text(value)
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"{type(value).__name__} is not JSON")


_encoder = partial(
    simplejson.JSONEncoder,
    separators=(",", ":"),
    default=_spell,
    namedtuple_as_object=False,
    check_circular=False,
)
_stored = _encoder()
_outbound = _encoder(bigint_as_string=True)
_canonical = _encoder(sort_keys=True)
_decoder = simplejson.JSONDecoder(parse_float=Decimal)
_read_value = json.JSONDecoder(parse_float=Decimal).raw_decode


def dumps(value: Any) -> str:
    """For the journal: reading it back gives the same types."""
    return _stored.encode(value)


def dumps_outbound(value: Any) -> str:
    """For other programs: an integer that a double would round is written as a decimal string."""
    return _outbound.encode(value)


def loads(text: str | bytes) -> Any:
    return _decoder.decode(text)


def loads_stored(text: str) -> Any:
    """For a column that Postgres has already found to be JSON. It takes half the time of `loads`."""
    return _read_value(text.lstrip())[0]


def loads_untrusted(text: str | bytes) -> Any:
    """Refuses nesting that later code could not walk."""
    try:
        value = loads(text)
    except RecursionError:
        raise BadValue(f"the JSON is nested past the limit of {MAX_DEPTH} levels") from None
    except (ValueError, ArithmeticError) as error:
        raise BadValue(f"not valid JSON: {error}") from None
    if isinstance(text, str) and text.count("{") + text.count("[") <= MAX_DEPTH:
        return value
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return value
    raise BadValue(f"the JSON is nested past the limit of {MAX_DEPTH} levels")


def digest(value: Any) -> str:
    """A fingerprint that ignores the order of keys. It is stored, so its form must not change."""
    return hashlib.sha256(_canonical.encode(value).encode()).hexdigest()[:32]
