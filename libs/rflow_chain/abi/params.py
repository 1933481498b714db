"""ABI parameters, and plain values to and from their encoding.

Plain values are what the journal holds: addresses and bytes are 0x text, and a tuple is a map in
the order of its fields. Strings travel as bytes with surrogate escapes, so that text which is not
UTF-8 is encoded again exactly as it came.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from eth_abi.abi import decode, encode, is_encodable_type
from eth_abi.exceptions import DecodingError, ParseError
from eth_abi.grammar import normalize
from eth_utils.crypto import keccak

from rflow_chain.hexes import checksummed, is_hex, to_address, to_bytes, to_hex
from rflow_values.errors import BadValue, shown
from rflow_values.numbers import to_integer

_ARRAY = re.compile(r"(.+)\[(\d*)\]")
_SUPPORTED = re.compile(r"(tuple|address|bool|string|bytes\d*|u?int\d+)(\[\d*\])*")


class Undecodable(BadValue):
    """Bytes do not fit the types that the ABI gives them."""


@dataclass(frozen=True)
class Param:
    name: str
    type: str
    components: tuple["Param", ...] = ()
    indexed: bool = False

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> "Param":
        param = cls(
            name=str(entry.get("name") or ""),
            type=re.sub(r"^function", "bytes24", normalize(entry["type"])),
            components=tuple(cls.from_json(part) for part in entry.get("components") or ()),
            indexed=bool(entry.get("indexed")),
        )
        try:
            known = _SUPPORTED.fullmatch(param.type) and is_encodable_type(param.canonical)
        except (ParseError, ValueError):
            known = False
        if not known:
            raise BadValue(f"{shown(entry['type'])} is not an ABI type")
        return param

    @cached_property
    def canonical(self) -> str:
        if self.type.startswith("tuple"):
            return f"({','.join(part.canonical for part in self.components)}){self.type[5:]}"
        return self.type

    @cached_property
    def wire_type(self) -> str:
        return self.canonical.replace("string", "bytes")

    @cached_property
    def element(self) -> "Param | None":
        array = _ARRAY.fullmatch(self.type)
        return replace(self, type=array[1]) if array else None

    @cached_property
    def word_bits(self) -> int | None:
        """For an address or an unsigned integer, which most arguments are, how many bits it fills."""
        if self.element is None and self.type.startswith("uint"):
            return int(self.type[4:])
        return 160 if self.type == "address" else None

    @cached_property
    def is_hashed(self) -> bool:
        """Whether a log carries only the hash of this argument."""
        return self.indexed and (self.element is not None or self.type in ("tuple", "string", "bytes"))

    def to_wire(self, value: Any) -> Any:
        if self.element:
            length = self.type.rpartition("[")[2][:-1]
            items = value if isinstance(value, list) else [value]
            if length and len(items) != int(length):
                raise BadValue(f"{self.canonical} takes {length} items, but got {len(items)}")
            return [self.element.to_wire(item) for item in items]
        if self.type == "tuple":
            return to_wire(self.components, value)
        return _scalar_to_wire(self.type, value)

    def from_wire(self, value: Any) -> Any:
        if self.element:
            return [self.element.from_wire(item) for item in value]
        if self.type == "tuple":
            return from_wire(self.components, value)
        if self.type == "address":
            return checksummed(value)
        if self.type == "string":
            return value.decode("utf-8", "surrogateescape")
        return to_hex(value) if isinstance(value, bytes) else value

    def as_logged(self, value: Any) -> Any:
        """What decoding a log gives for this argument, if it was emitted with this value."""
        if not self.is_hashed:
            return self.from_wire(self.to_wire(value))
        if is_hex(value) and len(value) == 66:
            return value.lower()
        if self.type not in ("string", "bytes"):
            raise BadValue(f"a log holds only the hash of an indexed {self.canonical}. Give that hash.")
        return to_hex(keccak(self.to_wire(value)))


def _scalar_to_wire(kind: str, value: Any) -> Any:
    if kind == "address":
        return to_address(value)
    if kind == "bool":
        if not isinstance(value, bool):
            raise BadValue(f"expected true or false, but got {shown(value)}")
        return value
    if kind == "string":
        if not isinstance(value, str):
            raise BadValue(f"expected text, but got {shown(value)}. Quote it, or add `| string`.")
        try:
            return value.encode("utf-8", "surrogateescape")
        except UnicodeError:
            raise BadValue("the text holds half of a surrogate pair") from None
    if kind.startswith("bytes"):
        data = to_bytes(value)
        if kind != "bytes" and len(data) != int(kind[5:]):
            raise BadValue(f"{kind} takes {kind[5:]} bytes, but got {len(data)}")
        return data
    number = to_integer(value)
    bits = int(kind.partition("int")[2])
    lowest = 0 if kind.startswith("u") else -(2 ** (bits - 1))
    if not lowest <= number < lowest + 2**bits:
        raise BadValue(f"{number} does not fit in {kind}")
    return number


def field_names(params: Sequence[Param]) -> list[str]:
    """A field with no name, or with one already taken, goes by its position."""
    names: list[str] = []
    for position, param in enumerate(params):
        names.append(param.name if param.name and param.name not in names else str(position))
    return names


def in_order(params: Sequence[Param], values: Any) -> list[Any]:
    """The values of a list, or of a map by name, lined up with the parameters."""
    names = field_names(params)
    if isinstance(values, dict):
        if set(values) != set(names):
            raise BadValue(f"expected the fields {', '.join(names)}, but got {', '.join(values) or 'none'}")
        return [values[name] for name in names]
    items = values if isinstance(values, list) else [values]
    if len(items) != len(params):
        wanted = ", ".join(f"{param.canonical} {param.name}".strip() for param in params)
        raise BadValue(f"expected {len(params)} argument(s) ({wanted}), but got {len(items)}")
    return items


def to_wire(params: Sequence[Param], values: Any) -> tuple[Any, ...]:
    converted = []
    for name, param, value in zip(field_names(params), params, in_order(params, values), strict=True):
        try:
            converted.append(param.to_wire(value))
        except BadValue as error:
            raise BadValue(f"argument {name}: {error}") from None
    return tuple(converted)


def from_wire(params: Sequence[Param], values: Sequence[Any]) -> Any:
    plain = [param.from_wire(value) for param, value in zip(params, values, strict=True)]
    if any(param.name for param in params):
        return dict(zip(field_names(params), plain, strict=True))
    return plain


def encode_values(params: Sequence[Param], values: Any) -> bytes:
    wire = to_wire(params, values)
    if all(param.word_bits for param in params):  # as in decoding, eth-abi is left everything else
        return words_of(wire)
    return encode([param.wire_type for param in params], wire)


def words_of(values: Iterable[str | int]) -> bytes:
    """A word for each of these checked addresses and unsigned integers."""
    return b"".join((int(value, 16) if isinstance(value, str) else value).to_bytes(32) for value in values)


def decode_wire(params: Sequence[Param], data: bytes) -> tuple[Any, ...]:
    words: list[Any] = []
    for start, param in zip(range(0, len(data) - 31, 32), params, strict=False):
        word = data[start : start + 32]
        number = int.from_bytes(word)
        if param.word_bits is None or number >> param.word_bits:
            break
        words.append(to_hex(word[12:]) if param.type == "address" else number)
    if len(words) == len(params):  # ten times as fast as eth-abi, which is left everything else
        return tuple(words)
    try:
        return decode([param.wire_type for param in params], data, strict=False)
    except (DecodingError, OverflowError, ValueError) as error:
        types = ",".join(param.canonical for param in params)
        raise Undecodable(f"{len(data)} bytes do not decode as ({types}): {type(error).__name__}") from None
