"""The helpers that make ABI bytes."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.members import Function
from rflow_chain.abi.params import encode_values
from rflow_chain.hexes import is_hex, to_bytes, to_hex
from rflow_project.expressions.values import to_plain
from rflow_values.errors import BadValue, shown
from rflow_values.numbers import to_integer


@lru_cache(maxsize=1000)
def _function(signature: str) -> Function:
    if not (functions := Interface([signature]).functions):
        raise BadValue(f"{shown(signature)} is not the signature of a function")
    return functions[0]


def _encoded(function: Function, arguments: tuple[Any, ...]) -> bytes:
    """The arguments come one by one, or as one list or map."""
    values = to_plain(arguments)
    if len(values) != 1 or not isinstance(values[0], list | dict):
        return encode_values(function.inputs, values)
    with suppress(BadValue):  # it may be the value of the only parameter
        return encode_values(function.inputs, values)
    return encode_values(function.inputs, values[0])


def encode_call(signature: str, *arguments: Any) -> str:
    function = _function(signature)
    return to_hex(function.selector + _encoded(function, arguments))


def abi_encode(types: str | list[str], *values: Any) -> str:
    return to_hex(
        _encoded(_function(f"values({types if isinstance(types, str) else ','.join(types)})"), values)
    )


def to_bytes32(value: Any) -> str:
    """An address, bytes or a number is padded on the left, and text on the right."""
    if is_hex(value):
        word = to_bytes(value).rjust(32, b"\0")
    elif isinstance(value, str):
        word = value.encode("utf-8", "surrogateescape").ljust(32, b"\0")
    else:
        word = encode_values(_function("values(uint256)").inputs, [to_integer(value)])
    if len(word) > 32:
        raise BadValue(f"{shown(value)} is longer than 32 bytes")
    return to_hex(word)
