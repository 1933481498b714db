"""The functions, filters and methods that expressions may call.

Only what is listed exists. Jinja's other filters pass through floats or can grow without bound.
"""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from typing import Any

from eth_utils.crypto import keccak
from jinja2 import Environment, pass_context, pass_environment
from jinja2.filters import FILTERS as JINJA_FILTERS
from jinja2.filters import make_attrgetter
from jinja2.runtime import Context
from jinja2.tests import TESTS as JINJA_TESTS

from rflow_chain.hexes import is_hex, to_address, to_bytes, to_hex
from rflow_project.expressions import budget, membership
from rflow_project.expressions.encoding import abi_encode, encode_call, encode_packed, to_bytes32
from rflow_project.expressions.merkle import merkle_proof, merkle_root
from rflow_project.expressions.values import (
    calculate,
    check_size,
    compare,
    defined,
    equal,
    identity,
    is_true,
    join_text,
    lookup_key,
    sort_keys,
    to_plain,
    to_text,
)
from rflow_values import exact_json
from rflow_values.errors import BadValue, shown
from rflow_values.numbers import UNITS, Number, bounded, is_number, number_text, to_integer, to_number


def _scale(decimals: Any) -> int:
    if isinstance(decimals, str) and decimals in UNITS:
        return UNITS[decimals]
    places = to_integer(decimals)
    if not 0 <= places <= 255:
        raise BadValue(f"decimals must be from 0 to 255, but got {places}")
    return int(10**places)


def parse_units(amount: Any, decimals: Any = 18) -> int:
    units = bounded(to_number(amount) * _scale(decimals))
    if not isinstance(units, int):
        raise BadValue(f"{to_text(amount)} has more than {decimals} decimal places")
    return units


def format_units(amount: Any, decimals: Any = 18) -> str:
    return number_text(bounded(Fraction(to_integer(amount), _scale(decimals))))


def _keccak(value: Any) -> str:
    if not isinstance(value, str):
        raise BadValue(f"keccak takes text or 0x bytes, but got {shown(value)}")
    return to_hex(keccak(to_bytes(value) if is_hex(value) else value.encode("utf-8", "surrogateescape")))


def _extreme(choose: Callable[[Iterable[Number]], Number], *values: Any) -> Number:
    is_list = len(values) == 1 and not isinstance(values[0], str) and not is_number(values[0])
    numbers = [to_number(defined(value)) for value in (values[0] if is_list else values)]
    if not numbers:
        raise BadValue(f"{choose.__name__} needs at least one number, but the list is empty")
    return choose(numbers)


def _int(value: Any) -> int:
    if value in ("0x", "0X"):
        raise BadValue('`int` needs at least one digit, but got "0x"')
    return int(value, 16) if is_hex(value) else math.trunc(to_number(value))


def _round(value: Any, places: int = 0, method: str = "common") -> Number:
    scaled = Fraction(to_number(value)) * _scale(places)
    nearest = math.floor(abs(scaled) + Fraction(1, 2)) * (-1 if scaled < 0 else 1)
    wholes = {"common": nearest, "floor": math.floor(scaled), "ceil": math.ceil(scaled)}
    if method not in wholes:
        raise BadValue(f"round goes by common, floor or ceil, but got {shown(method)}")
    return bounded(Fraction(wholes[method], _scale(places)))


@pass_environment
def _sum(environment: Environment, items: Any, attribute: str | None = None, start: Any = 0) -> Any:
    if isinstance(items, str):
        raise BadValue(f"sum takes a list, but got {shown(items)}")
    total = to_number(start)
    for item in map(make_attrgetter(environment, attribute), items):
        total = calculate("+", total, item)
    return total


@pass_environment
def _sort(environment: Environment, items: Any, reverse: bool = False, attribute: str | None = None) -> Any:
    listed = list(items)
    keys = sort_keys(list(map(make_attrgetter(environment, attribute), listed)))
    return [listed[place] for place in sorted(range(len(listed)), key=keys.__getitem__, reverse=reverse)]


def _unique(items: Any) -> list[Any]:
    seen: dict[object, list[Any]] = {}
    firsts = []
    for item in items:
        bucket = membership.bucket_of(item)
        alike = seen.setdefault(identity(to_plain(item)) if bucket is None else bucket, [])
        if not (alike if bucket is None else any(equal(item, other) for other in alike)):
            alike.append(item)
            firsts.append(item)
    return firsts


def _from_json(value: Any) -> Any:
    """A map or a list is left as it is, since a server may label its JSON rightly on another day."""
    if isinstance(value, dict | list):
        return value
    if not isinstance(value, str):
        raise BadValue(f"from_json takes text, but got {shown(value)}")
    budget.spend(len(value) // 20)
    return exact_json.loads_untrusted(value.removeprefix("\ufeff"))


def _replace(text: Any, old: Any, new: Any) -> str:
    source = to_text(text)
    old = to_text(old)
    new = to_text(new)
    check_size(len(source) + source.count(old) * (len(new) - len(old)))
    replaced = source.replace(old, new)
    budget.spend_on_text(replaced)
    return replaced


def _choosing(name: str, untested: int) -> Callable[..., Any]:
    """Jinja's filter, which with only `untested` arguments goes by rflow's rule of truth and not by Python's."""

    @pass_context
    def choose(context: Context, items: Any, *arguments: Any) -> Any:
        test = ("_true",) * (len(arguments) == untested)
        return JINJA_FILTERS[name](context, items, *arguments, *test)

    return choose


def _get(container: dict[str, Any], key: Any, default: Any = None) -> Any:
    found = lookup_key(container, key)
    return default if found is None else container[found]


def _strict(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes an undefined argument fail under its own name."""
    return lambda *args, **kwargs: function(*map(defined, args), **kwargs)


def _all_strict(functions: dict[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
    return {name: _strict(function) for name, function in functions.items()}


FUNCTIONS = _all_strict(
    {
        "parse_units": parse_units,
        "format_units": format_units,
        "min": partial(_extreme, min),
        "max": partial(_extreme, max),
        "abs": lambda value: abs(to_number(value)),
        "int": _int,
        "round": _round,
        "len": len,
        "keccak": _keccak,
        "address": to_address,
        "encode_call": encode_call,
        "abi_encode": abi_encode,
        "encode_packed": encode_packed,
        "merkle_root": merkle_root,
        "merkle_proof": merkle_proof,
        "to_bytes32": to_bytes32,
        "from_json": _from_json,
    }
)

_SAFE_FILTERS = "default d first last length count list map items reverse"
FILTERS: dict[str, Callable[..., Any]] = {
    **{name: JINJA_FILTERS[name] for name in _SAFE_FILTERS.split()},
    **FUNCTIONS,
    **_all_strict(
        {
            "string": to_text,
            "lower": lambda value: to_text(value).lower(),
            "upper": lambda value: to_text(value).upper(),
            "trim": lambda value: to_text(value).strip(),
            "replace": _replace,
            "join": join_text,
            "unique": _unique,
            "tojson": lambda value: exact_json.dumps_outbound(to_plain(value)),
        }
    ),
    **{name: _choosing(name, 0) for name in ("select", "reject")},
    **{name: _choosing(name, 1) for name in ("selectattr", "rejectattr")},
    "sum": _sum,
    "sort": _sort,
}

_SAFE_TESTS = "defined undefined boolean string mapping sequence iterable integer true false"
_COMPARISON_TESTS = {
    "eq": ("eq", "==", "equalto"),
    "ne": ("ne", "!="),
    "lt": ("lt", "<"),
    "lteq": ("le", "<="),
    "gt": ("gt", ">"),
    "gteq": ("ge", ">="),
    "in": ("in",),
}
TESTS: dict[str, Callable[..., Any]] = {
    **{name: JINJA_TESTS[name] for name in _SAFE_TESTS.split()},  # type: ignore[misc]
    **{name: partial(compare, symbol) for symbol, names in _COMPARISON_TESTS.items() for name in names},
    **_all_strict(
        {
            "_true": is_true,
            "none": lambda value: value is None,
            "number": is_number,
            "even": lambda value: to_integer(value) % 2 == 0,
            "odd": lambda value: to_integer(value) % 2 == 1,
            "divisibleby": lambda value, divisor: calculate("%", value, divisor) == 0,
        }
    ),
}

# The steps that a helper takes, where that is more than one, and those that it takes for each item of a list.
_STEPS = {
    "parse_units": 5,
    "format_units": 10,
    "round": 10,
    "keccak": 10,
    "address": 20,
    "encode_call": 50,
    "abi_encode": 50,
    "encode_packed": 50,
    "to_bytes32": 20,
}
_STEPS_AN_ITEM = {
    **dict.fromkeys(
        ("list", "map", "select", "reject", "selectattr", "rejectattr", "items", "reverse", "join"), 1
    ),
    **dict.fromkeys(("min", "max", "sum", "sort", "unique"), 4),
}


def _metered(helpers: dict[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
    return {
        name: budget.metered_by_item(helper, _STEPS_AN_ITEM[name])
        if name in _STEPS_AN_ITEM
        else budget.metered(helper, _STEPS.get(name, 1))
        for name, helper in helpers.items()
    }


METERED_FUNCTIONS = _metered(FUNCTIONS)
METERED_FILTERS = _metered(FILTERS)
METERED_TESTS = _metered(TESTS)

TEXT_METHODS = frozenset({"lower", "upper", "strip", "split", "startswith", "endswith"})
MAP_METHODS: dict[str, Callable[..., Any]] = {
    "get": _get,
    "keys": list,
    "values": lambda container: list(container.values()),
    "items": lambda container: list(container.items()),
}
