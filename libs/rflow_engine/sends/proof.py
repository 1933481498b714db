"""Whether a call that did not revert has done its job. Simulations, rehearsals and receipts are all judged here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from rflow_chain import tokens
from rflow_chain.next_block import CallResult
from rflow_chain.records import Call, Log
from rflow_chain.safes import reports
from rflow_chain.safes.reports import SafeReport
from rflow_chain.simulation import Fails, Trial
from rflow_chain.token_evidence import Evidence
from rflow_chain.tokens import FALSE, TokenMove, token_move
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends import expectations
from rflow_journal.documents import ErrorRecord
from rflow_journal.sends import NewSend, payer_of
from rflow_journal.statuses import Carriage, SendEffect

_SAFE_FAILURES = {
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


def trial_of(send: NewSend) -> Trial:
    """The send as it is simulated."""
    expect = send.expect
    is_token_call = token_move(send.data) is not None
    is_call = bool(send.call["function"]) or is_token_call or looks_like_a_call(send.data)
    has_events = bool(expect and (expect["event"] or expect["not_events"]))
    # Alone, each of many could pass on funds that cover only some. These have a better course than to revert.
    shares_funds = bool(send.batch or send.pool) or send.carriage == Carriage.PROPOSAL
    return Trial(
        call=call_of(send),
        gas_limit=send.gas_limit,
        min_gas=send.min_gas or 0,
        needs_code=is_call and (expect is None or expect["code"]),
        is_intricate=has_events
        or shares_funds
        or bool(send.min_gas)
        or (bool(send.data) and not is_token_call and not send.is_top_up),
        judge=partial(_failure_in_simulation, send),
    )


def looks_like_a_call(data: bytes) -> bool:
    """Whether the data is a selector and whole words, and is not a memo that happens to be as long."""
    if len(data) % 32 != 4:
        return False
    text = data.decode("utf-8", "replace")
    if len(data) == 4:  # one selector in fifty is printable, as is that of harvest()
        return not re.fullmatch(r"[\w .,:#!/-]+", text)
    return "\ufffd" in text or not "".join(text.split()).isprintable()


def simulation_error(failure: Fails) -> ErrorRecord:
    """The error of a send that fails in simulation."""
    if failure.is_revert:
        return error_record(ErrorKind.REVERTED, f"the simulation reverted: {failure.reason}")
    return error_record(ErrorKind.NO_EFFECT, f"it was not sent, because in simulation {failure.reason}")


def _failure_in_simulation(send: NewSend, result: CallResult) -> Fails | None:
    expect = send.expect
    why = None
    if expect and expect["returns"] is not None:
        why = expectations.missed_by_result(expect, result.returned)
    elif token_move(send.data) and result.returned == FALSE:
        return Fails("the token returned false")
    elif reports.is_safe_call(send.data) and result.returned[:32] == FALSE:
        why = _SAFE_FAILURES[SafeReport.OUR_CALL_FAILED]
    if why is None and result.logs is not None:
        report = reports.report_in(call_of(send), result.logs)
        why = (
            _SAFE_FAILURES[report] if report else expect and expectations.missed_by_logs(expect, result.logs)
        )
    return Fails(why, is_revert=False) if why else None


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
        return Proof(SendEffect.NO_EFFECT if is_whole else SendEffect.UNKNOWN, _SAFE_FAILURES[report])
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
