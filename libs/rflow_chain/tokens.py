"""Recognises the ERC-20 calls that move or release tokens, and the logs that prove them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.params import Undecodable
from rflow_chain.hexes import checksummed, to_hex
from rflow_chain.records import Call, Log
from rflow_values.records import fast_record

ERC20 = Interface(
    [
        "function transfer(address to, uint256 amount) returns (bool)",
        "function transferFrom(address from, address to, uint256 amount) returns (bool)",
        "function approve(address to, uint256 amount) returns (bool)",
        "function increaseAllowance(address to, uint256 amount) returns (bool)",
    ]
)
FALSE = bytes(32)
_LONGEST_SYMBOL = 40
(DECIMALS,) = Interface(["function decimals() returns (uint256)"]).functions
(SYMBOL,) = Interface(["function symbol() returns (string)"]).functions
(BALANCE_OF,) = Interface(["function balanceOf(address) returns (uint256)"]).functions
(ALLOWANCE,) = Interface(["function allowance(address, address) returns (uint256)"]).functions
TRANSFER, _APPROVAL = (
    event.topic
    for event in Interface(
        ["event Transfer(address, address, uint256)", "event Approval(address, address, uint256)"]
    ).events
)
_BY_SELECTOR = {function.selector: function for function in ERC20.functions}
_TRANSFER_FUNCTIONS = ("transfer", "transferFrom")
TRANSFER_SELECTORS = tuple(each.selector for each in ERC20.functions if each.name in _TRANSFER_FUNCTIONS)
ALLOWING_SELECTORS = tuple(to_hex(each) for each in _BY_SELECTOR if each not in TRANSFER_SELECTORS)


@fast_record
class TokenMove:
    function: str
    recipient: str
    amount: int
    owner: str | None  # whose tokens they are, if not the caller's


@fast_record
class LoggedMove:
    owner: str
    recipient: str
    amount: int
    is_nft: bool
    log: Log


@dataclass(frozen=True)
class Evidence:
    """What else shows whether a token call that logged nothing took effect. None means the node would not say."""

    # Whether the call returns false when it is tried on the state before its block, and on that after it.
    false_before: bool | None = None
    false_after: bool | None = None
    logs_when_tried: bool = False  # it logged its move in either of those tries
    logged_in_block: bool = False  # another transaction of the block has the token's log for the same owner
    # How the balances changed over the block.
    owner_change: int | None = None
    recipient_change: int | None = None
    is_only_send: bool = False  # of its sender in that block


def is_transfer(move: TokenMove) -> bool:
    """Whether it moves tokens, and does not only release them."""
    return move.function in _TRANSFER_FUNCTIONS


def topic_of(move: TokenMove) -> str:
    """The first topic of what a token logs for it."""
    return TRANSFER if is_transfer(move) else _APPROVAL


def logged_moves(call: Call, move: TokenMove, logs: Iterable[Log]) -> list[LoggedMove]:
    """What the called token has logged of this kind, for the same owner."""
    owner = move.owner or call.sender
    # An NFT's approval names its owner, for whom the caller may only be an operator.
    return [
        logged
        for logged in _all_moves(call, move, logs)
        if logged.owner == owner or (logged.is_nft and not is_transfer(move))
    ]


def reaches_recipient(call: Call, move: TokenMove, logs: Iterable[Log]) -> bool:
    """Whether the token has logged an amount for the recipient, from anyone. Compound III logs a burn and a mint."""
    return any(each.recipient == move.recipient and each.amount for each in _all_moves(call, move, logs))


def _all_moves(call: Call, move: TokenMove, logs: Iterable[Log]) -> Iterator[LoggedMove]:
    for log in logs:
        if log.address == call.to and log.topics[:1] == (topic_of(move),) and (logged := move_in(log)):
            yield logged


def move_in(log: Log) -> LoggedMove | None:
    """What a Transfer or an Approval says. Tokens differ in what they index, and an NFT's third word is its id."""
    words = bytes.fromhex("".join(log.topics[1:]).replace("0x", "")) + log.data
    if len(words) < 96:
        return None
    amount = int.from_bytes(words[64:96])
    return LoggedMove(_address(words[:32]), _address(words[32:64]), amount, len(log.topics) == 4, log)


def _address(word: bytes) -> str:
    return checksummed(to_hex(word[12:]))


def symbol_in(reply: bytes) -> str | None:
    """What `symbol()` returned, if that is short and printable. Some old tokens give it as a bytes32."""
    with suppress(Undecodable, UnicodeError):
        symbol = reply.rstrip(b"\0").decode() if len(reply) == 32 else str(SYMBOL.decode_result(reply))
        if 0 < len(symbol) <= _LONGEST_SYMBOL and symbol.isprintable():
            return symbol
    return None


def has_token_selector(data: bytes) -> bool:
    return data[:4] in _BY_SELECTOR


@lru_cache(maxsize=4096)
def token_move(data: bytes) -> TokenMove | None:
    if function := _BY_SELECTOR.get(data[:4]):
        with suppress(Undecodable):
            arguments = function.decode_call(data)
            return TokenMove(function.name, arguments["to"], arguments["amount"], arguments.get("from"))
    return None
