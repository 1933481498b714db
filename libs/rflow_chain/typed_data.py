"""What a key signs besides transactions: typed data by EIP-712, and messages by EIP-191."""

import re
from dataclasses import dataclass
from typing import Any

from rflow_chain.abi.params import Param
from rflow_chain.hexes import is_hex, to_bytes
from rflow_values.errors import BadValue, shown

DOMAIN_FIELDS = {
    "name": "string",
    "version": "string",
    "chainId": "uint256",
    "verifyingContract": "address",
    "salt": "bytes32",
}
_DOMAIN = "EIP712Domain"
_PARTS = ("domain", "types", "primaryType", "message")
_WORD = re.compile(r"[\w$:\[\]]{1,100}", re.ASCII)  # a comma or a bracket could make one type hash as another
_MOST_DEPTH = 12
_MOST_FIELDS = 2000  # with those of a struct counted wherever it is used

_Types = dict[str, list[dict[str, str]]]


@dataclass(frozen=True)
class TypedData:
    """Its values are exactly those that are signed, so a policy and a person can go by them."""

    domain: dict[str, Any]
    types: _Types
    primary_type: str
    message: dict[str, Any]

    @classmethod
    def parse(cls, given: Any) -> "TypedData":
        """From the form that wallets take. Raises for a value that its type does not have, or that no type covers."""
        if not isinstance(given, dict) or not {"domain", "types", "message"} <= given.keys() <= {*_PARTS}:
            raise BadValue(f"expected a map of {', '.join(_PARTS)}")
        types = _types(given["types"])
        domain = domain_values(given["domain"])
        own = [{"name": name, "type": DOMAIN_FIELDS[name]} for name in domain]
        if types.pop(_DOMAIN, own) != own:
            raise BadValue(
                f"types.{_DOMAIN} must list just the domain's fields, in the usual order. Remove it."
            )
        used = {field["type"].partition("[")[0] for fields in types.values() for field in fields}
        roots = sorted(types.keys() - used)
        primary = given.get("primaryType") or (roots[0] if len(roots) == 1 else None)
        if not isinstance(primary, str) or primary not in types:
            raise BadValue(f"primaryType must be one of the types: {', '.join(types) or 'there is none'}")
        reached: list[str] = []
        struct = _param("message", primary, types, reached, 0)
        try:
            message = struct.from_wire(struct.to_wire(given["message"]))
        except BadValue as error:
            raise BadValue(f"message: {error}") from None
        return cls(domain, {name: types[name] for name in reached if name in types}, primary, message)

    @property
    def payload(self) -> bytes:
        from eth_account.messages import encode_typed_data

        try:
            encoded = encode_typed_data(self.domain, self.types, self.message)
        except (ValueError, TypeError) as error:
            raise BadValue(f"it cannot be encoded: {error}") from None
        return b"\x19\x01" + bytes(encoded.header) + bytes(encoded.body)


def domain_values(given: Any) -> dict[str, Any]:
    """A domain's fields in their usual order, each as its type has it."""
    if not isinstance(given, dict) or not given or not given.keys() <= DOMAIN_FIELDS.keys():
        raise BadValue(f"a domain is a map with some of {', '.join(DOMAIN_FIELDS)}")
    values = {}
    for name, kind in DOMAIN_FIELDS.items():
        try:
            if name in given:
                values[name] = Param(name, kind).as_logged(given[name])
        except BadValue as error:
            raise BadValue(f"domain.{name}: {error}") from None
    return values


def _types(given: Any) -> _Types:
    if not isinstance(given, dict):
        raise BadValue("types: expected a map of each struct's fields")
    for name, fields in given.items():
        is_sound = isinstance(fields, list) and all(
            isinstance(field, dict)
            and field.keys() == {"name", "type"}
            and all(isinstance(text, str) and _WORD.fullmatch(text) for text in (name, *field.values()))
            for field in fields
        )
        if not is_sound or not fields or len({field["name"] for field in fields}) < len(fields):
            raise BadValue(
                f"types.{name}: expected a list such as [{{name: to, type: address}}], each name once"
            )
    return dict(given)


def _param(name: str, kind: str, types: _Types, reached: list[str], depth: int) -> Param:
    """The ABI type with the same values. `reached` gets the type of each field on the way."""
    base, bracket, rest = kind.partition("[")
    reached.append(base)
    if depth > _MOST_DEPTH or len(reached) > _MOST_FIELDS:
        raise BadValue(f"types: {base} holds itself, or the types are nested too far")
    if base in types:
        fields = [_param(each["name"], each["type"], types, reached, depth + 1) for each in types[base]]
        return Param(name, f"tuple{bracket}{rest}", tuple(fields))
    param = Param.from_json({"name": name, "type": kind})
    if param.type != kind or base == "tuple":  # `uint` would be hashed as it is spelled
        raise BadValue(f"types: {shown(kind)} is no type of EIP-712. Write it in full, as in uint256.")
    return param


def message_bytes(given: Any) -> bytes:
    """The bytes of a message: text, `{text: ...}` or `{raw: 0x...}`."""
    if isinstance(given, dict) and given.keys() == {"raw"}:
        return to_bytes(given["raw"])
    if is_hex(given):
        raise BadValue("wallets differ on whether this is text or bytes. Write {raw: ...} or {text: ...}.")
    text = given["text"] if isinstance(given, dict) and given.keys() == {"text"} else given
    encoded: bytes = Param("", "string").to_wire(text)
    return encoded


def message_payload(message: bytes) -> bytes:
    return b"\x19Ethereum Signed Message:\n%d%b" % (len(message), message)
