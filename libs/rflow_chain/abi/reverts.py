"""Says why a call reverted."""

from collections.abc import Iterable
from contextlib import suppress

from rflow_chain.abi.members import Function
from rflow_chain.abi.params import Param, Undecodable
from rflow_chain.hexes import to_hex

_ERROR = Function("Error", (Param("reason", "string"),))
_PANIC = Function("Panic", (Param("code", "uint256"),))
_PANIC_CAUSES = {
    0x01: "assertion failed",
    0x11: "arithmetic overflow or underflow",
    0x12: "division by zero",
    0x21: "value out of range for an enum",
    0x31: "pop from an empty array",
    0x32: "index out of bounds",
    0x41: "out of memory",
}


def revert_reason(data: bytes, custom_errors: Iterable[Function]) -> str:
    for error in (_ERROR, _PANIC, *custom_errors):
        if data[:4] != error.selector:
            continue
        with suppress(Undecodable):
            arguments = error.decode_call(data)
            if error is _ERROR:
                return str(arguments["reason"])
            if error is _PANIC:
                return (
                    f"panic {arguments['code']:#x}: {_PANIC_CAUSES.get(arguments['code'], 'unknown cause')}"
                )
            return f"{error.name}({', '.join(f'{name}={value}' for name, value in arguments.items())})"
    return f"unknown error {to_hex(data[:100])}"
