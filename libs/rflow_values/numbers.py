"""Numbers that never pass through a binary float."""

import re
from decimal import Context, Decimal
from fractions import Fraction

from rflow_values.errors import BadValue, shown

Number = int | Fraction

MAX_BITS = 4096
UNITS = {"wei": 1, "gwei": 10**9, "ether": 10**18, "eth": 10**18}
_MAX_DIGITS = 1234  # of 2**MAX_BITS
_REPEATING_PLACES = 80
_DIGITS = r"\d+(?:_\d+)*"
_AMOUNT = re.compile(
    rf"(-?(?:{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})(?:e[+-]?\d{{1,9}})?)\s*({'|'.join(UNITS)})?",
    re.ASCII | re.IGNORECASE,
)


# Longer hex may be an address, a hash or bytes, and must never pass for an amount. 128 bits hold any real one.
_QUANTITY = re.compile(r"0x[0-9a-f]{1,32}", re.IGNORECASE)
_HEX = re.compile(r"0x[0-9a-f]*", re.IGNORECASE)


class TooLarge(BadValue):
    def __init__(self) -> None:
        super().__init__(f"a number is past the limit of {MAX_BITS:,} bits")


def is_number(value: object) -> bool:
    return isinstance(value, int | Fraction | Decimal) and not isinstance(value, bool)


def is_decimal(text: str) -> bool:
    """Whether the text spells a number in decimal digits, perhaps with a unit."""
    return _AMOUNT.fullmatch(text.strip()) is not None


def is_numeric(value: object) -> bool:
    """Whether this is a number, or text that spells one. Every part of rflow goes by this one rule."""
    if isinstance(value, str):
        return is_decimal(value) or _QUANTITY.fullmatch(value.strip()) is not None
    return is_number(value)


def ambiguous_hex(text: str) -> BadValue:
    return BadValue(
        f"{shown(text)} may be an address, a hash or bytes. If it is a number, convert it with `int`."
    )


def bounded(number: Number) -> Number:
    """The number, as an int if it is whole."""
    if type(number) is int and number.bit_length() <= MAX_BITS:
        return number
    if max(number.numerator.bit_length(), number.denominator.bit_length()) > MAX_BITS:
        raise TooLarge
    return number.numerator if number.denominator == 1 else number


def to_number(value: object) -> Number:
    """Reads a number, or text such as `1_000`, `1e18`, `0x2a` or `0.1 ether`."""
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        return bounded(value)
    if isinstance(value, Decimal) and value.is_finite():
        if abs(value.adjusted()) > _MAX_DIGITS or len(value.as_tuple().digits) > 2 * MAX_BITS:
            raise TooLarge
        return bounded(Fraction(value))
    if isinstance(value, str) and (match := _AMOUNT.fullmatch(value.strip())):
        number = to_number(Decimal(match[1]))
        if match[2] is None:
            return number
        wei = bounded(number * UNITS[match[2].lower()])
        if not isinstance(wei, int):
            raise BadValue(f"{shown(value)} is a fraction of a wei. Use fewer decimal places.")
        return wei
    if isinstance(value, str) and _HEX.fullmatch(value.strip()):
        if not _QUANTITY.fullmatch(value.strip()):
            raise ambiguous_hex(value)
        return int(value, 16)
    raise BadValue(f"expected a number such as 1000, 1_000, 1e18 or 0.1 ether, but got {shown(value)}")


def to_integer(value: object) -> int:
    number = to_number(value)
    if not isinstance(number, int):
        raise BadValue(
            f"expected a whole number, but got {number_text(number)}. "
            "Add a unit such as ether, use parse_units, or divide with // to round down."
        )
    return number


def to_decimal(number: Fraction) -> Decimal:
    """Exact where the decimal expansion ends; otherwise rounded far past the last unit."""
    digits = len(str(number.numerator)) + number.denominator.bit_length() + _REPEATING_PLACES
    return Context(prec=digits).divide(Decimal(number.numerator), Decimal(number.denominator))


def number_text(number: Number) -> str:
    return str(number) if isinstance(number, int) else f"{to_decimal(number):f}"
