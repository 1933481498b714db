"""What a mined call has moved for our accounts. These are pure."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from rflow_chain import tokens
from rflow_chain.records import Call, Log
from rflow_chain.tokens import LoggedMove, token_move
from rflow_journal.ledger import NATIVE
from rflow_journal.statuses import LineKind


class Move(NamedTuple):
    account: str
    kind: LineKind
    token: str
    amount: int
    counterparty: str | None
    needs_proof: bool = False


def transfers_in(logs: Iterable[Log]) -> Iterator[LoggedMove]:
    """The transfers of fungible tokens that move anything."""
    for log in logs:
        move = tokens.move_in(log) if log.topics[:1] == (tokens.TRANSFER,) else None
        if move and move.amount and not move.is_nft:
            yield move


def both_ends(
    ours: Container[str], token: str, owner: str, recipient: str, amount: int, *, needs_proof: bool = False
) -> list[Move]:
    """A line for each end that is ours."""
    moves = [Move(owner, LineKind.TRANSFER, token, amount, recipient, needs_proof)] if owner in ours else []
    if recipient in ours:
        moves.append(Move(recipient, LineKind.RECEIPT, token, amount, owner, needs_proof))
    return moves


def logged(ours: Container[str], logs: Iterable[Log], but_token: str | None) -> list[Move]:
    return [
        move
        for each in transfers_in(logs)
        if each.log.address != but_token
        for move in both_ends(ours, each.log.address, each.owner, each.recipient, each.amount)
    ]


def of_call(
    ours: Container[str], call: Call, logs: Sequence[Log], coin_token: str | None, *, is_inner: bool
) -> list[Move]:
    """What a call that did not revert has moved. An inner one, of a Safe, may have failed all the same.

    A chain with a `coin_token` logs coin under that too, fees included. Those count only for a call of that token.
    """
    moves = logged(ours, logs, None if call.to == coin_token else coin_token)
    if call.value:
        moves += both_ends(ours, NATIVE, call.sender, call.to, call.value, needs_proof=is_inner)
    asked = token_move(call.data)
    if asked is None:
        return moves
    owner = asked.owner or call.sender
    if not tokens.is_transfer(asked):
        shown = tokens.logged_moves(call, asked, logs)
        amount = shown[-1].amount if shown else asked.amount
        if not (shown and shown[-1].is_nft):
            moves.append(Move(owner, LineKind.ALLOWANCE, call.to, amount, asked.recipient, not shown))
    elif asked.amount and not any(
        log.address == call.to and log.topics[:1] == (tokens.TRANSFER,) for log in logs
    ):
        moves += both_ends(ours, call.to, owner, asked.recipient, asked.amount, needs_proof=True)
    return moves
