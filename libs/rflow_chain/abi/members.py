"""The functions, errors and events of a contract."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eth_utils.crypto import keccak

from rflow_chain.abi.params import Param, Undecodable, decode_wire, encode_values, field_names, from_wire
from rflow_chain.hexes import to_hex
from rflow_chain.log_filters import MOST_VALUES, Narrowing
from rflow_values.errors import BadValue


@dataclass(frozen=True)
class Member:
    name: str
    inputs: tuple[Param, ...]

    @cached_property
    def signature(self) -> str:
        return f"{self.name}({','.join(param.canonical for param in self.inputs)})"

    @cached_property
    def argument_names(self) -> list[str]:
        return field_names(self.inputs)


@dataclass(frozen=True)
class Function(Member):
    """A function, or a custom error, which is encoded the same way."""

    outputs: tuple[Param, ...] = ()

    @cached_property
    def selector(self) -> bytes:
        return keccak(text=self.signature)[:4]

    def encode_call(self, arguments: Any) -> bytes:
        return self.selector + encode_values(self.inputs, arguments)

    def decode_call(self, data: bytes) -> dict[str, Any]:
        values = zip(self.argument_names, self.inputs, decode_wire(self.inputs, data[4:]), strict=True)
        return {name: param.from_wire(value) for name, param, value in values}

    def decode_result(self, data: bytes) -> Any:
        values = decode_wire(self.outputs, data)
        if len(self.outputs) == 1:
            return self.outputs[0].from_wire(values[0])
        return from_wire(self.outputs, values) if self.outputs else None


@dataclass(frozen=True)
class Event(Member):
    anonymous: bool = False
    other_layouts: tuple[
        "Event", ...
    ] = ()  # the same signature with other arguments indexed, as after an upgrade

    @cached_property
    def layout(self) -> tuple[bool, ...]:
        return tuple(param.indexed for param in self.inputs)

    @cached_property
    def params_by_name(self) -> dict[str, Param]:
        """The arguments of all its layouts. One that any layout hashes is given as hashed."""
        found: dict[str, Param] = {}
        for event in (self, *self.other_layouts):
            for name, param in zip(event.argument_names, event.inputs, strict=True):
                if name not in found or (param.is_hashed and not found[name].is_hashed):
                    found[name] = param
        return found

    def comparable(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A log's arguments as `params_by_name` would log them, so that they are the same in every layout."""
        if not self.other_layouts:
            return arguments
        same = dict(arguments)
        for name, value in arguments.items():
            with suppress(BadValue):
                same[name] = self.params_by_name[name].as_logged(value)
        return same

    @cached_property
    def topic(self) -> str:
        return to_hex(keccak(text=self.signature))

    @cached_property
    def _unindexed(self) -> tuple[Param, ...]:
        return tuple(param for param in self.inputs if not param.indexed)

    def fits(self, topics: Sequence[str]) -> bool:
        """ERC-20 and ERC-721 transfers share their first topic, so the count matters too."""
        return self._has_count_of(topics) or any(other.fits(topics) for other in self.other_layouts)

    def _has_count_of(self, topics: Sequence[str]) -> bool:
        return len(topics) == 1 + len(self.inputs) - len(self._unindexed) and topics[0] == self.topic

    def narrowing(self, required: Mapping[str, Sequence[Any]]) -> Narrowing | None:
        """A topic that a log must have if its arguments have these values: that of the one with the fewest."""
        if self.other_layouts:
            return None
        indexed = [pair for pair in zip(self.argument_names, self.inputs, strict=True) if pair[1].indexed]
        found = []
        for position, (name, param) in enumerate(indexed, start=1):
            if name in required and len(required[name]) <= MOST_VALUES:
                with suppress(BadValue):  # then it is for the test itself to say what such a value means
                    found.append(
                        Narrowing(position, frozenset(_topic(param, value) for value in required[name]))
                    )
        return min(found, key=lambda each: len(each.values), default=None)

    def decode(self, topics: Sequence[str], data: bytes) -> dict[str, Any]:
        """The log's arguments, by the layout that it has."""
        if not self.other_layouts:
            return self._decode(topics, data)
        readings = []
        for event in (self, *self.other_layouts):
            with suppress(Undecodable):
                if event._has_count_of(topics):
                    readings.append(event._decode(topics, data))
        if not readings:
            raise Undecodable(f"the log decodes in no layout of {self.signature}")
        if any(list(other.values()) != list(readings[0].values()) for other in readings):
            raise Undecodable(
                f"the log fits two layouts of {self.signature}. Name one, with its `indexed` words"
            )
        return readings[0]

    def _decode(self, topics: Sequence[str], data: bytes) -> dict[str, Any]:
        indexed = iter(topics[1:])
        unindexed = iter(decode_wire(self._unindexed, data))
        arguments = {}
        for name, param in zip(self.argument_names, self.inputs, strict=True):
            if param.is_hashed:
                arguments[name] = next(indexed)
            elif param.indexed:
                arguments[name] = param.from_wire(decode_wire([param], bytes.fromhex(next(indexed)[2:]))[0])
            else:
                arguments[name] = param.from_wire(next(unindexed))
        return arguments


def _topic(param: Param, value: Any) -> str:
    return str(param.as_logged(value)) if param.is_hashed else to_hex(encode_values([param], [value]))
