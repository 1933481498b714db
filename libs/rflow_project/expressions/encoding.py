"""The helpers that make ABI bytes."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from eth_abi import packed
from eth_abi.abi import encode

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.members import Function
from rflow_chain.abi.params import Param, encode_values, to_wire
from rflow_chain.hexes import is_hex, to_bytes, to_hex
from rflow_project.expressions import budget
from rflow_project.expressions.values import to_plain
from rflow_values.errors import BadValue, shown
from rflow_values.numbers import to_integer

_STEPS_A_VALUE = 10


@lru_cache(maxsize=1000)
def _function(signature: str) -> Function:
    if not (functions := Interface([signature]).functions):
        raise BadValue(f"{shown(signature)} is not the signature of a function")
    return functions[0]


def params_of(types: str | list[str]) -> tuple[Param, ...]:
    return _function(f"values({types if isinstance(types, str) else ','.join(types)})").inputs


def _count(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_count, value.values() if isinstance(value, dict) else value))
    return 1


def _wire_values(params: Sequence[Param], arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments come one by one, or as one list or map."""
    values = to_plain(arguments)
    budget.spend(_STEPS_A_VALUE * _count(values))
    if len(values) != 1 or not isinstance(values[0], list | dict):
        return to_wire(params, values)
    with suppress(BadValue):  # it may be the value of the only parameter
        return to_wire(params, values)
    return to_wire(params, values[0])


def _encoded(params: Sequence[Param], arguments: tuple[Any, ...]) -> bytes:
    return encode([param.wire_type for param in params], _wire_values(params, arguments))


def encode_call(signature: str, *arguments: Any) -> str:
    function = _function(signature)
    return to_hex(function.selector + _encoded(function.inputs, arguments))


def abi_encode(types: str | list[str], *values: Any) -> str:
    return to_hex(_encoded(params_of(types), values))


def encode_packed(types: str | list[str], *values: Any) -> str:
    """As Solidity's abi.encodePacked, which pads each element of an array to a word. eth-abi's own does not."""
    params = params_of(types)
    parts = []
    for param, value in zip(params, _wire_values(params, values), strict=True):
        element = param.element
        if param.components or (element and (element.element or element.type in ("string", "bytes"))):
            raise BadValue(f"Solidity cannot pack a {param.canonical}")
        if element:
            parts.append(encode([element.type] * len(value), value))
        else:
            parts.append(packed.encode_packed([param.wire_type], [value]))
    return to_hex(b"".join(parts))


def to_bytes32(value: Any) -> str:
    """An address, bytes or a number is padded on the left, and text on the right."""
    if is_hex(value):
        word = to_bytes(value).rjust(32, b"\0")
    elif isinstance(value, str):
        word = value.encode("utf-8", "surrogateescape").ljust(32, b"\0")
    else:
        word = encode_values(params_of("uint256"), [to_integer(value)])
    if len(word) > 32:
        raise BadValue(f"{shown(value)} is longer than 32 bytes")
    return to_hex(word)
