"""Addresses and bytes, written as 0x text."""

import re
from collections.abc import Collection
from functools import lru_cache

from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

from rflow_values.errors import BadValue, shown

# EIP-1191 puts the chain's id into the checksum. Rootstock's main, test and local networks have adopted it.
_OWN_CHECKSUMS = (30, 31, 33)
_HEX = re.compile(r"0[xX][0-9a-fA-F]*")
_ADDRESS = re.compile(r"0[xX][0-9a-fA-F]{40}")


def is_hex(value: object) -> bool:
    return isinstance(value, str) and _HEX.fullmatch(value) is not None


def has_address_form(value: object) -> bool:
    """Whether it is 0x and 40 hex digits, whatever its checksum."""
    return isinstance(value, str) and _ADDRESS.fullmatch(value) is not None


@lru_cache(maxsize=8192)
def checksummed(address: str) -> str:
    return str(to_checksum_address(address))


def to_address(value: object) -> str:
    text = value.strip() if isinstance(value, str) else ""
    if not has_address_form(text):
        raise BadValue(f"expected an address (0x and 40 hex digits), but got {shown(value)}")
    address = checksummed(text.lower())
    if text != address and _is_unusual(text) and not chain_of_checksum(text):
        # The corrected spelling is withheld: pasting it would defeat the checksum.
        raise BadValue(f"the address {text} has a wrong checksum. Copy it again from its source.")
    return address


def _is_unusual(address: str) -> bool:
    """Whether it is in mixed case, and without the usual checksum."""
    digits = address[2:]
    return digits not in (checksummed(address.lower())[2:], digits.lower(), digits.upper())


def check_spelling(text: str) -> None:
    """For text that may be anything: if it has the form of an address, it must be a right one."""
    if has_address_form(text):
        to_address(text)


def chain_of_checksum(text: str) -> set[int]:
    """The chains whose own checksum the text has, if it is an address without the usual one."""
    if not (has_address_form(text) and _is_unusual(text)):
        return set()
    digits = text[2:]

    def spelled_for(chain_id: int) -> str:
        marks = keccak(text=f"{chain_id}{text.lower()}").hex()
        return "".join(
            digit.upper() if mark >= "8" else digit
            for digit, mark in zip(digits.lower(), marks, strict=False)
        )

    return {chain_id for chain_id in _OWN_CHECKSUMS if spelled_for(chain_id) == digits}


def check_chain(text: str, chain_ids: Collection[int]) -> None:
    """Raises if the text is an address whose checksum says that it is for none of these chains."""
    if (own := chain_of_checksum(text.strip())) and own.isdisjoint(chain_ids):
        raise BadValue(
            f"the address {text} has a wrong checksum here: it is that of chain {min(own)}. Check its chain."
        )


def to_bytes(value: object) -> bytes:
    if not isinstance(value, str) or not is_hex(value) or len(value) % 2:
        raise BadValue(f"expected bytes (0x and an even number of hex digits), but got {shown(value)}")
    return bytes.fromhex(value[2:])


def to_hex(data: bytes) -> str:
    return "0x" + data.hex()
