"""How much a sweep moves, and which of an address's sweeps goes first. Send loops and rehearsals share these."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from rflow_chain.hexes import to_hex
from rflow_chain.tokens import ERC20
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_journal.documents import ErrorRecord
from rflow_journal.sends import NewSend, Send

_Send = TypeVar("_Send", bound=NewSend)
_TRANSFER = ERC20.function("transfer")


def transfer_data(to: str, amount: int) -> bytes:
    return _TRANSFER.encode_call([to, amount])


def is_of_coin(send: NewSend) -> bool:
    return send.sweep is not None and not send.data


def amount_of(send: NewSend) -> int:
    return send.value if is_of_coin(send) else send.amount or 0


def with_amount(send: _Send, amount: int) -> _Send:
    if is_of_coin(send):
        return replace(send, value=amount, call=send.call | {"value": amount})
    data = transfer_data(send.recipient, amount)
    call = send.call | {
        "function": _TRANSFER.signature,
        "args": _TRANSFER.decode_call(data),
        "data": to_hex(data),
    }
    return replace(send, data=data, amount=amount, call=call)


def amount_to_move(send: NewSend, held: int, fee: int) -> int:
    """What the sweep takes of this balance. `fee` is the most that a sweep of coin must leave behind.

    What a sweep does not use of its fee stays, so coin that is not worth its own fee is left alone.
    """
    if held <= send.call["sweeps"]["min"]:
        return 0
    return held - fee if held > 2 * fee else 0


def nothing_to_move() -> ErrorRecord:
    return error_record(ErrorKind.NOTHING_TO_SWEEP, "the address holds too little to sweep")


def no_token(send: NewSend) -> ErrorRecord:
    return error_record(ErrorKind.REVERTED, f"{send.to} gives no balance, so it is no token")


def found_nothing(send: Send) -> bool:
    return send.error is not None and send.error["kind"] == ErrorKind.NOTHING_TO_SWEEP


def next_in_turn(ripe: Iterable[_Send]) -> _Send | None:
    """Tokens go first, since their gas is paid from the coin. A run's id keeps its place when it is queued anew."""
    return min(ripe, key=lambda send: (is_of_coin(send), send.run_id), default=None)
