"""Whether a call that did not revert has done its job, by its receipt."""

from collections.abc import Sequence
from dataclasses import dataclass

from rflow_chain import tokens
from rflow_chain.records import Call, Log
from rflow_chain.safes import reports
from rflow_chain.safes.reports import SafeReport
from rflow_chain.tokens import Evidence, TokenMove, token_move
from rflow_engine.sends import expectations, sweeps
from rflow_journal.sends import NewSend, payer_of
from rflow_journal.statuses import SendEffect

SAFE_FAILURES = {
    SafeReport.OUR_CALL_FAILED: "the Safe reports that its call fails",
    SafeReport.A_MODULE_CALL_FAILED: "a Safe reports that a call which this contract makes through it fails",
}


@dataclass(frozen=True, slots=True)
class Proof:
    effect: SendEffect
    why: str = ""


TOOK_EFFECT = Proof(SendEffect.TOOK_EFFECT)


def call_of(send: NewSend) -> Call:
    """What the send does. A Safe's is the inner call, made by the Safe."""
    return Call(send.sender if send.is_carrier else payer_of(send), send.to, send.value, send.data)


def is_call_of(send: NewSend, call: Call) -> bool:
    """A sweep of coin pays each higher fee out of its value, so any value will do for it."""
    return call == call_of(sweeps.with_amount(send, call.value) if sweeps.is_of_coin(send) else send)


def unproven_move(send: NewSend, logs: Sequence[Log]) -> TokenMove | None:
    """The send's token move if its receipt is silent on it, so that `proof_of` needs evidence."""
    move = token_move(send.data)
    # Moving nothing has the same effect whatever the token does. An allowance of nothing revokes one.
    if move is None or (move.amount == 0 and move.function != "approve"):
        return None
    return None if tokens.logged_moves(call_of(send), move, logs) else move


def proof_of(send: NewSend, logs: Sequence[Log], evidence: Evidence | None = None) -> Proof:
    """What a send has done, by the logs of a receipt that shows success."""
    report = reports.report_in(call_of(send), logs)
    if report:
        is_whole = report is SafeReport.OUR_CALL_FAILED
        return Proof(SendEffect.NO_EFFECT if is_whole else SendEffect.UNKNOWN, SAFE_FAILURES[report])
    proof = _token_proof(send, logs, evidence or Evidence())
    if proof.effect == SendEffect.TOOK_EFFECT and send.expect:
        missed = expectations.missed_by_logs(send.expect, logs)
        return Proof(SendEffect.UNKNOWN, missed) if missed else proof
    return proof


def _token_proof(send: NewSend, logs: Sequence[Log], evidence: Evidence) -> Proof:
    if move := unproven_move(send, logs):
        trusts_result = not (send.expect and send.expect["returns"] is not None)
        return _proof_without_a_log(move, move.owner or payer_of(send), evidence, trusts_result=trusts_result)
    move = token_move(send.data)
    if move is None or move.amount == 0 or tokens.reaches_recipient(call_of(send), move, logs):
        return TOOK_EFFECT
    return Proof(SendEffect.UNKNOWN, f"the token logged a move, but of nothing to {move.recipient}")


def _proof_without_a_log(move: TokenMove, owner: str, evidence: Evidence, *, trusts_result: bool) -> Proof:
    """What the evidence says. Only a token that is seen to log, or to decline, is taken to have done nothing."""
    silence = f"the token logged no {'transfer' if tokens.is_transfer(move) else 'approval'}"
    owner_lost = (evidence.owner_change or 0) < 0
    tries = (evidence.false_before, evidence.false_after)
    if evidence.logged_in_block or (evidence.logs_when_tried and not owner_lost):
        return Proof(SendEffect.NO_EFFECT, f"{silence}, as it does when it makes one")
    # It may have been funded and have paid within the block, so that it returns false on either side.
    if trusts_result and all(tries) and not owner_lost and (evidence.recipient_change or 0) <= 0:
        return Proof(SendEffect.NO_EFFECT, f"{silence}, and it returns false")
    if not evidence.logs_when_tried:  # so it may be a token that never logs
        recipient_got_nothing = evidence.recipient_change == 0 and move.recipient != owner
        never_declines = None not in tries and False in tries and not (trusts_result and any(tries))
        spent_it_all = evidence.false_before is False and evidence.is_only_send and owner_lost
        if (never_declines or spent_it_all) and not recipient_got_nothing:
            return TOOK_EFFECT
    return Proof(SendEffect.UNKNOWN, f"{silence}, and the chain does not show whether it made one")
