"""A Safe's payments, proposed at one of its nonces. Whoever executes the proposal makes the transaction."""

from collections.abc import Sequence

from rflow_chain.hexes import to_bytes
from rflow_chain.records import Call, Log
from rflow_chain.safes.calls import EXEC_TRANSACTION
from rflow_chain.tokens import logged_moves, token_move
from rflow_engine.sends.carriers.base import Carrier
from rflow_engine.sends.carriers.module import safe_call
from rflow_engine.sends.proof import call_of
from rflow_journal.sends import NewSend
from rflow_journal.statuses import Carriage


class Proposal(Carrier):
    carriage = Carriage.PROPOSAL

    def wrap(self, payments: Sequence[NewSend]) -> Call:
        inner = safe_call(payments, self.via)
        return Call(payments[0].sender, inner.to, inner.value, inner.data)


def may_hold(payment: NewSend, tx_input: bytes, logs: Sequence[Log]) -> bool:
    """Whether a transaction that took a proposal's nonce may have made this payment all the same.

    An owner may have wrapped the same call in others, or given it other gas terms. Its bytes are then still there.
    """
    move = token_move(payment.data)
    if move and any(each.recipient == move.recipient for each in logged_moves(call_of(payment), move, logs)):
        return True
    if EXEC_TRANSACTION.selector not in tx_input:  # a contract made the call up, so nothing shows what it was
        return True
    parts = (to_bytes(payment.to), payment.data, payment.value.to_bytes(32))
    return all(part in tx_input for part in parts)
