"""A journaled proposal as its Safe knows it, and as people are told of it."""

from collections.abc import Sequence

from rflow_chain.safes.calls import SafeCall, SafeTransaction
from rflow_engine.sends.calls import describe_call, describe_total, totals_of
from rflow_journal.sends import Send
from rflow_journal.statuses import Carriage

OWNERS_CAN_EXECUTE = "the Safe's owners can still execute"


def transaction_of(proposal: Send) -> SafeTransaction:
    assert proposal.nonce is not None
    call = SafeCall(proposal.to, proposal.value, proposal.data, is_delegated=proposal.batch is not None)
    return SafeTransaction(proposal.chain_id, proposal.sender, proposal.nonce, call)


def wanted_at_nonce(proposal: Send) -> SafeTransaction:
    """What rflow asks the owners to sign: the proposal, or once that is cancelled its rejection."""
    transaction = transaction_of(proposal)
    return transaction.rejection if proposal.cancel else transaction


def executes_rejection(send: Send) -> bool:
    """Such a send has no payer, so that the freeze of its Safe does not hold it."""
    return send.carriage == Carriage.EXECUTION and send.payer is None


def notice_for(proposal: Send, payments: Sequence[Send]) -> str:
    """What the channel is told once the service has it."""
    where = f"nonce {proposal.nonce} of the Safe {proposal.sender} on {proposal.network}"
    what = describe_call(payments[0].call)
    if len(payments) > 1:
        totals = ", ".join(map(describe_total, totals_of(payment.call for payment in payments)))
        what = f"{len(payments)} payments, in all {totals}. The first: {what}"
    ask = f"A proposal at {where} needs its owners' signatures: {what}"
    if proposal.cancel:
        ask = f"Sign the REJECTION at {where}, and not the proposal, since {proposal.cancel}: {what}"
    return f"{ask}\nThe hash to sign is {wanted_at_nonce(proposal).hash}"
