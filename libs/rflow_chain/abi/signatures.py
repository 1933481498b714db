"""Reads Solidity-style signatures, such as `event Paid(address indexed to, uint256 amount)`."""

import re
from collections import deque
from collections.abc import Iterable
from typing import Any

from rflow_values.errors import BadValue, shown

_TOKEN = re.compile(r"[\w$]+(?:\.[\w$]+)*|@\d+|(?:\[\d*\])+|\S", re.ASCII)
WORD = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
_KINDS = ("function", "event", "error")
NAMELESS = ("constructor", "fallback", "receive")
_NOISE = {"memory", "calldata", "storage", "payable"}
_MODIFIERS = {
    "external",
    "public",
    "view",
    "pure",
    "payable",
    "nonpayable",
    "virtual",
    "override",
    "constant",
    "internal",
    ";",
}
_DECLARATION = re.compile(r"\s*(struct|enum)\s+([\w$]+)\s*\{(.*)\}\s*;?\s*", re.DOTALL | re.ASCII)
_VALUE_TYPE = re.compile(r"\s*type\s+([\w$]+)\s+is\s+(\w+)\s*;?\s*", re.ASCII)
_NAME = re.compile(r"\s*(?:(function|event|error)\s+)?([\w$]+)\s*\(", re.ASCII)
_DEEPEST = 20
_MOST_FIELDS = 10_000  # structs that hold each other could unfold to any size


def parse_signature(text: str, default_kind: str = "function") -> dict[str, Any]:
    """The entry that a JSON ABI would hold for this signature."""
    try:
        return _entry(deque(_TOKEN.findall(text)), default_kind)
    except (IndexError, SyntaxError, RecursionError):
        raise BadValue(
            f"cannot read the signature {shown(text)}. "
            'Write it like "function transfer(address to, uint256 amount) returns (bool)".'
        ) from None


def kind_and_name(text: str) -> tuple[str | None, str | None]:
    """What a signature declares, as far as its beginning says."""
    found = _NAME.match(text)
    return (found[1] or "function", found[2]) if found else (None, None)


class Declarations:
    """The `struct`, `enum` and `type` lines of an ABI, which its signatures may name as types."""

    def __init__(self, entries: Iterable[Any]) -> None:
        self._bodies: dict[str, str] = {}  # of structs
        self._aliases: dict[str, str] = {}
        self._clashes: set[str] = set()
        self._fields = 0
        meanings: dict[str, list[str]] = {}
        for entry in filter(self.is_one, entries):
            if found := _DECLARATION.fullmatch(entry):
                name = found[2]
                meaning = found[3] if found[1] == "struct" else "uint8"
                (self._bodies if found[1] == "struct" else self._aliases)[name] = meaning
            elif found := _VALUE_TYPE.fullmatch(entry):
                name, meaning = found.groups()
                self._aliases[name] = meaning
            if meanings.setdefault(name, _TOKEN.findall(meaning)) != _TOKEN.findall(meaning):
                self._clashes.add(name)

    @staticmethod
    def is_one(entry: Any) -> bool:
        return isinstance(entry, str) and bool(_DECLARATION.fullmatch(entry) or _VALUE_TYPE.fullmatch(entry))

    def parse(self, text: str, default_kind: str = "function") -> dict[str, Any]:
        """The entry that a JSON ABI would hold for this signature, with each struct as a tuple."""
        entry = parse_signature(text, default_kind)
        self._fields = 0
        return entry | {key: self._unfolded(entry[key], ()) for key in ("inputs", "outputs") if key in entry}

    def _unfolded(self, params: list[dict[str, Any]], inside: tuple[str, ...]) -> list[dict[str, Any]]:
        self._fields += len(params)
        if self._fields > _MOST_FIELDS or len(inside) > _DEEPEST:
            raise BadValue(
                f"the struct {inside[0] if inside else ''} holds itself, or unfolds to too many fields"
            )
        return [self._unfold(param, inside) for param in params]

    def _unfold(self, param: dict[str, Any], inside: tuple[str, ...]) -> dict[str, Any]:
        name, bracket, sizes = param["type"].partition("[")
        if name in self._clashes:
            raise BadValue(f"{name} is declared twice, in different ways. Rename one")
        if name in self._aliases:
            return param | {"type": f"{self._aliases[name]}{bracket}{sizes}"}
        if name not in self._bodies:
            return param | (
                {"components": self._unfolded(param["components"], inside)} if "components" in param else {}
            )
        body = self._bodies[name]
        fields = parse_signature(f"{name}({','.join(filter(str.strip, body.split(';')))})")["inputs"]
        return param | {
            "type": f"tuple{bracket}{sizes}",
            "components": self._unfolded(fields, (*inside, name)),
        }


def _entry(tokens: deque[str], default_kind: str) -> dict[str, Any]:
    if tokens[0] in NAMELESS:
        return {"type": tokens[0]}
    kind = tokens.popleft() if tokens[0] in _KINDS and tokens[1] != "(" else default_kind
    entry: dict[str, Any] = {"type": kind, "name": _word(tokens), "inputs": _params(tokens)}
    while tokens:
        token = tokens.popleft()
        if token == "returns":
            entry["outputs"] = _params(tokens)
        elif token == "anonymous":
            entry["anonymous"] = True
        elif token not in _MODIFIERS and not token.startswith("@"):  # ethers writes a gas limit so
            raise SyntaxError
    return entry


def _word(tokens: deque[str]) -> str:
    if not WORD.fullmatch(tokens[0]):
        raise SyntaxError
    return tokens.popleft()


def _params(tokens: deque[str]) -> list[dict[str, Any]]:
    if tokens.popleft() != "(":
        raise SyntaxError
    params: list[dict[str, Any]] = []
    while tokens[0] != ")":
        if params and tokens.popleft() != ",":
            raise SyntaxError
        params.append(_param(tokens))
    tokens.popleft()
    return params


def _param(tokens: deque[str]) -> dict[str, Any]:
    # A struct may be named with its library, as Lib.Leg.
    param: dict[str, Any] = {
        "type": "tuple" if tokens[0] == "(" else _word(deque([tokens.popleft().rpartition(".")[2]]))
    }
    if param["type"] == "tuple":
        param["components"] = _params(tokens)
    while tokens[0] not in (",", ")"):
        if tokens[0].startswith("["):
            param["type"] += tokens.popleft()
        elif (word := _word(tokens)) == "indexed":
            param["indexed"] = True
        elif word not in _NOISE and param.setdefault("name", word) != word:
            raise SyntaxError
    return param
