"""Reads Solidity-style signatures, such as `event Paid(address indexed to, uint256 amount)`."""

import re
from collections import deque
from typing import Any

from rflow_values.errors import BadValue, shown

_TOKEN = re.compile(r"[\w$]+|(?:\[\d*\])+|\S", re.ASCII)
WORD = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
_KINDS = ("function", "event", "error")
_NAMELESS = ("constructor", "fallback", "receive")
_NOISE = {"memory", "calldata", "storage", "payable"}
_MODIFIERS = {"external", "public", "view", "pure", "payable", "nonpayable", "virtual", "override", ";"}


def parse_signature(text: str, default_kind: str = "function") -> dict[str, Any]:
    """The entry that a JSON ABI would hold for this signature."""
    try:
        return _entry(deque(_TOKEN.findall(text)), default_kind)
    except (IndexError, SyntaxError, RecursionError):
        raise BadValue(
            f"cannot read the signature {shown(text)}. "
            'Write it like "function transfer(address to, uint256 amount) returns (bool)".'
        ) from None


def _entry(tokens: deque[str], default_kind: str) -> dict[str, Any]:
    if tokens[0] in _NAMELESS:
        return {"type": tokens[0]}
    kind = tokens.popleft() if tokens[0] in _KINDS and tokens[1] != "(" else default_kind
    entry: dict[str, Any] = {"type": kind, "name": _word(tokens), "inputs": _params(tokens)}
    while tokens:
        token = tokens.popleft()
        if token == "returns":
            entry["outputs"] = _params(tokens)
        elif token == "anonymous":
            entry["anonymous"] = True
        elif token not in _MODIFIERS:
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
    param: dict[str, Any] = {"type": "tuple" if tokens[0] == "(" else _word(tokens)}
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
