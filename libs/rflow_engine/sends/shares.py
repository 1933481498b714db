"""Each payment's share of a batch: its own log, and its part of the fee."""

from collections import defaultdict
from collections.abc import Sequence

from rflow_chain import tokens
from rflow_chain.records import Log
from rflow_chain.tokens import LoggedMove, token_move
from rflow_engine.sends.proof import TOOK_EFFECT, Proof, call_of
from rflow_journal.sends import NewSend
from rflow_journal.statuses import SendEffect


def split(total: int, count: int) -> list[int]:
    """Parts that differ by at most one, and add up to the total."""
    each, left = divmod(total, count or 1)
    return [each + (place < left) for place in range(count)]


def batch_proofs(payments: Sequence[NewSend], logs: Sequence[Log]) -> list[tuple[Proof, list[Log]]]:
    """What each payment has done, with the log that shows it. No log counts for two.

    Coin leaves no log. It is batched only through code that pays all or reverts.
    """
    move = token_move(payments[0].data)
    if move is None:
        return [(TOOK_EFFECT, [])] * len(payments)
    logged = [each for each in tokens.logged_moves(call_of(payments[0]), move, logs) if each.amount]
    free: dict[str, list[LoggedMove]] = defaultdict(list)
    for each in logged:
        free[each.recipient].append(each)
    proofs: dict[int, tuple[Proof, list[Log]]] = {}
    unmatched: dict[str, list[int]] = defaultdict(list)
    for place, payment in enumerate(payments):
        own = next((each for each in free[payment.recipient] if each.amount == payment.amount), None)
        if own:
            free[payment.recipient].remove(own)
        if own or not payment.amount:
            proofs[place] = (TOOK_EFFECT, [own.log] if own else [])
        else:
            unmatched[payment.recipient].append(place)
    # Tokens that went to no payee may have gone round by way of somebody else.
    has_strays = any(free[each.recipient] and each.recipient not in unmatched for each in logged)
    for recipient, places in unmatched.items():
        others = free[recipient]
        if len(others) >= len(places):  # the token has taken a fee
            proofs |= {place: (TOOK_EFFECT, [each.log]) for place, each in zip(places, others, strict=False)}
        else:
            proofs |= dict.fromkeys(
                places, (_missing(is_sure=bool(logged) and not (others or has_strays)), [])
            )
    return [proofs[place] for place in range(len(payments))]


def _missing(*, is_sure: bool) -> Proof:
    if is_sure:
        return Proof(
            SendEffect.NO_EFFECT, "the token logged no transfer for it, as it did for others of its batch"
        )
    return Proof(
        SendEffect.UNKNOWN, "no log of its batch is its own, and the chain does not show whether it paid"
    )
