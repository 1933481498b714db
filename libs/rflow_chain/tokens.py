"""Recognises the ERC-20 calls that move or release tokens."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.params import Undecodable

ERC20 = Interface(
    [
        "function transfer(address to, uint256 amount) returns (bool)",
        "function transferFrom(address from, address to, uint256 amount) returns (bool)",
        "function approve(address to, uint256 amount) returns (bool)",
        "function increaseAllowance(address to, uint256 amount) returns (bool)",
    ]
)
(DECIMALS,) = Interface(["function decimals() returns (uint256)"]).functions
_BY_SELECTOR = {function.selector: function for function in ERC20.functions}


@dataclass(frozen=True, slots=True)
class TokenMove:
    function: str
    recipient: str
    amount: int


def has_token_selector(data: bytes) -> bool:
    return data[:4] in _BY_SELECTOR


@lru_cache(maxsize=4096)
def token_move(data: bytes) -> TokenMove | None:
    if function := _BY_SELECTOR.get(data[:4]):
        with suppress(Undecodable):
            arguments = function.decode_call(data)
            return TokenMove(function.name, arguments["to"], arguments["amount"])
    return None
