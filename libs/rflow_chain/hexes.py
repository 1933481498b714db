"""Addresses and bytes, written as 0x text."""

import re
from functools import lru_cache

from eth_utils.address import to_checksum_address

from rflow_values.errors import BadValue, shown

_HEX = re.compile(r"0[xX][0-9a-fA-F]*")


def is_hex(value: object) -> bool:
    return isinstance(value, str) and _HEX.fullmatch(value) is not None


@lru_cache(maxsize=8192)
def checksummed(address: str) -> str:
    return str(to_checksum_address(address))


def to_address(value: object) -> str:
    text = value.strip() if isinstance(value, str) else ""
    if not is_hex(text) or len(text) != 42:
        raise BadValue(f"expected an address (0x and 40 hex digits), but got {shown(value)}")
    digits = text[2:]
    address = checksummed("0x" + digits.lower())
    if digits not in (digits.lower(), digits.upper(), address[2:]):
        # The corrected spelling is withheld: pasting it would defeat the checksum.
        raise BadValue(f"the address {text} has a wrong checksum. Copy it again from its source.")
    return address


def check_spelling(text: str) -> None:
    """For text that may be anything: if it has the form of an address, it must be a right one."""
    if len(text) == 42 and is_hex(text):
        to_address(text)


def to_bytes(value: object) -> bytes:
    if not isinstance(value, str) or not is_hex(value) or len(value) % 2:
        raise BadValue(f"expected bytes (0x and an even number of hex digits), but got {shown(value)}")
    return bytes.fromhex(value[2:])


def to_hex(data: bytes) -> str:
    return "0x" + data.hex()
