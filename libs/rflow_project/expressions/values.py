"""How values compare, combine and print inside expressions."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from jinja2 import Undefined

from rflow_chain.hexes import is_hex
from rflow_project.expressions import budget, membership
from rflow_values import exact_json
from rflow_values.errors import BadValue, shown
from rflow_values.numbers import (
    MAX_BITS,
    TooLarge,
    ambiguous_hex,
    bounded,
    is_decimal,
    is_number,
    is_numeric,
    number_text,
    to_decimal,
    to_integer,
    to_number,
)
from rflow_values.withheld import Withheld, WithheldKey

MAX_RESULT_BYTES = 1_000_000

_ADDRESS_LENGTH = 42

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: Fraction(left) / right,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": lambda base, exponent: Fraction(base) ** to_integer(exponent),
}
_ORDERINGS = {"lt": operator.lt, "lteq": operator.le, "gt": operator.gt, "gteq": operator.ge}


def defined(value: Any) -> Any:
    """The value, unless it is undefined or withheld."""
    if type(value) in (Withheld, WithheldKey):
        value.refuse()
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    return value


def check_size(size: int) -> None:
    if size > MAX_RESULT_BYTES:
        raise BadValue("the result is past the limit of 1 MB")


def calculate(symbol: str, left: Any, right: Any) -> Any:
    """Text that spells a number counts as that number, so "5" * 2 is 10 and never "55"."""
    if symbol == "+" and type(left) is type(right) and isinstance(left, list | str):
        if isinstance(left, list) or _are_words(left, right):
            check_size(len(left) + len(right))
            budget.spend((len(left) + len(right)) // 100)
            return left + right
        if not (is_numeric(left) and is_numeric(right)) or _is_hex_and_padding(left, right):
            raise BadValue(
                f"cannot add {shown(left)} and {shown(right)}. Join text with ~, or convert it with `int`."
            )
    left = bounded(left) if type(left) is int else to_number(defined(left))
    right = bounded(right) if type(right) is int else to_number(defined(right))
    if (
        symbol == "**"
        and (max(abs(left.numerator), left.denominator).bit_length() - 1) * abs(right) > MAX_BITS
    ):
        raise TooLarge
    try:
        return bounded(ARITHMETIC[symbol](left, right))
    except ZeroDivisionError:
        raise BadValue("division by zero") from None


def _are_words(left: str, right: str) -> bool:
    """Whether + joins these texts. Hex beside other text is joined, as a selector is with its arguments."""
    return not (is_decimal(left) or is_decimal(right) or (is_hex(left) and is_hex(right)))


def _is_hex_and_padding(left: str, right: str) -> bool:
    """Whether they look like a selector and a padded argument that happens to hold no letter."""
    return is_hex(left) and re.fullmatch(r"0\d+|(\d{64})+", right) is not None


def _word_value(value: Any) -> int | None:
    """What long hex would be as a number. An address is never one."""
    is_long = is_hex(value) and not is_numeric(value) and len(value) not in (2, _ADDRESS_LENGTH)
    return int(value, 16) if is_long else None


def _equal_texts(left: str, right: str) -> bool:
    if left == right:
        return True
    if (
        is_hex(left) and is_hex(right) and len(left) % 2 == len(right) % 2 == 0
    ):  # as bytes, whose length counts
        return left.lower() == right.lower()
    try:
        return _equal_numbers(left, right) or folded(left) == folded(right)
    except TooLarge:  # an id such as 12e99999
        return False


def _equal_numbers(left: Any, right: Any) -> bool:
    if is_numeric(left) and is_numeric(right):
        return to_number(left) == to_number(right)
    for word, other in ((left, right), (right, left)):
        if is_numeric(other) and (number := _word_value(word)) is not None and number == to_number(other):
            raise ambiguous_hex(word)
    return False


def equal(left: Any, right: Any) -> bool:
    if type(left) is type(right) is int:
        return left == right
    left = defined(left)
    right = defined(right)
    if isinstance(left, str) and isinstance(right, str):
        return _equal_texts(left, right)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        budget.spend(len(left))
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        budget.spend(2 * len(left))
        return left.keys() == right.keys() and all(equal(left[key], right[key]) for key in left)
    return _equal_numbers(left, right) if is_number(left) or is_number(right) else bool(left == right)


def compare(name: str, left: Any, right: Any) -> bool:
    """`name` is Jinja's own for the operator."""
    left = defined(left)
    right = defined(right)
    if name in ("eq", "ne"):
        return equal(left, right) == (name == "eq")
    if name in ("in", "notin"):
        return _contains(right, left) == (name == "in")
    return bool(_ORDERINGS[name](*sort_keys([left, right])))


def sort_keys(values: Sequence[Any]) -> list[Any]:
    """What each value is ordered by. They must be all numbers, or all other text."""
    words = [value for value in values if isinstance(defined(value), str) and not is_numeric(value)]
    if not words:
        return list(map(to_number, values))
    if len(words) < len(values):
        other = next(value for value in values if not isinstance(value, str) or is_numeric(value))
        raise BadValue(
            f"cannot order {shown(words[0])} and {shown(other)}. If it is a number, convert it with `int`."
        )
    return list(map(folded, words))


def folded(text: str) -> str:
    return text.lower() if is_hex(text) else text


def identity(value: Any) -> str:
    """The same text for values that mean the same, such as 5 and "5", or one address in two cases.

    It is stored in keys, so its form must never change.
    """
    if isinstance(value, dict):
        return exact_json.dumps({key: identity(value[key]) for key in sorted(value)})
    if isinstance(value, list):
        return exact_json.dumps([identity(member) for member in value])
    return folded(to_text(value))


def _contains(container: Any, item: Any) -> bool:
    if isinstance(container, str):
        budget.spend_on_text(container)
        return item.lower() in container.lower() if is_hex(item) else to_text(item) in container
    if type(item) in (str, int) and isinstance(container, list | dict):
        container = membership.candidates(container, item)
    if not isinstance(container, Iterable):
        raise BadValue(f"`in` takes a list, a map or text, but got {shown(container)}")
    return any(equal(item, member) for member in budget.counted(container))


def is_true(value: Any) -> bool:
    """Flags often arrive as text, and "false" or "0" must not pass a guard."""
    if not isinstance(value, str):
        return bool(value)
    if is_numeric(value):
        return to_number(value) != 0
    if _word_value(value) == 0:
        raise ambiguous_hex(value)
    return value.strip().lower() not in ("", "false")


def to_text(value: Any) -> str:
    if isinstance(value, str) and type(value) is not WithheldKey:
        return value
    if is_number(value):
        return number_text(to_number(value))
    return exact_json.dumps_outbound(to_plain(value))


def join_text(items: Any, separator: str = "") -> str:
    parts = []
    size = 0
    for item in defined(items):
        parts.append(to_text(item))
        size += len(parts[-1]) + len(separator)
        check_size(size)
    return separator.join(parts)


def to_plain(value: Any) -> Any:
    """An expression's result as data that the journal gives back unchanged."""
    if type(value) is int:
        return bounded(value)
    size = _Size()
    plain = _plain(value, size)
    budget.spend(size.so_far // 10)
    return plain


@dataclass(slots=True)
class _Size:
    so_far: int = 0


def _plain(item: Any, size: _Size) -> Any:
    size.so_far += 1 + (len(item) if isinstance(item, str) else 0)
    check_size(size.so_far)
    if type(item) is str or defined(item) is None or isinstance(item, bool | str):
        return item
    if isinstance(item, int | Fraction | Decimal):
        number = to_number(item)
        return number if isinstance(number, int) else to_decimal(number)
    if isinstance(item, Mapping):
        return {to_text(_plain(key, size)): _plain(member, size) for key, member in item.items()}
    if isinstance(item, list | tuple | Iterator):
        return [_plain(member, size) for member in item]
    raise BadValue("the result is a function. Call it with ().")


def lookup_key(container: Mapping[str, Any], key: Any) -> str | None:
    """The key of a map that `key` means: itself, the same hex in another case, or a position."""
    text = to_text(key)
    if text in container:
        return text
    if is_hex(text) or is_numeric(text):
        found = next(
            (name for name in membership.candidates(container, text) if _equal_texts(name, text)), None
        )
        if found is not None or isinstance(key, str):
            return found
    # A map keyed by numbers is a table, where a missing entry must not fall back on its neighbour.
    budget.spend(len(container) // 4)
    is_tuple = not any(re.fullmatch(r"-?\d+", name) and name != str(n) for n, name in enumerate(container))
    if isinstance(key, int) and is_tuple and 0 <= key < len(container):
        return list(container)[key]
    return None
