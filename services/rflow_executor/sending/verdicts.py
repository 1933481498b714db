"""What a receipt or a reorg means for a send. These are pure, so that they can be tested without a chain."""

from dataclasses import dataclass, replace
from datetime import datetime

from rflow_chain import gas
from rflow_chain.errors import Meaning, NodeError
from rflow_chain.records import Receipt
from rflow_chain.tokens import Evidence
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends import decisions
from rflow_engine.sends.proof import Proof, proof_of
from rflow_journal.documents import ErrorRecord
from rflow_journal.send_transitions import Decision
from rflow_journal.sends import Send
from rflow_journal.statuses import CancelReason, SendStatus
from rflow_project.models.project import Project
from rflow_runtime.secrets import redact_text


@dataclass(frozen=True, slots=True)
class Mined:
    """The transaction at a send's nonce."""

    receipt: Receipt
    is_payload: bool  # it does what the send meant to do
    is_ours: bool
    gas_limit: int | None = None  # if it is ours
    value: int | None = None  # if it is not simply the send's


def decision_on(
    send: Send, mined: Mined, project: Project, why: str | None = None, evidence: Evidence | None = None
) -> Decision:
    """What the mined transaction makes of the send.

    `why` is how the call reverts when it is tried again with ample gas, if it does. `evidence` is for a token call that
    logged nothing.
    """
    receipt = mined.receipt
    if not mined.is_payload:
        said = f" ({send.waiting_for})" if send.cancel == CancelReason.INVALID and send.waiting_for else ""
        cause = f"{send.cancel or 'it was cancelled'}{said}, and the no-op " if mined.is_ours else ""
        paid = receipt if mined.is_ours else replace(receipt, fee=0)
        return replaced(paid, f"{cause}{receipt.tx_hash} was mined at its nonce")
    if not receipt.succeeded:
        error = _revert_error(mined, why)
        if send.sweep and send.was_undone:  # the reorg has left less than it was for
            error["goes_again"] = True
        return _decided(receipt, SendStatus.REVERTED, error)
    return confirmed(send, receipt, proof_of(send, receipt.logs, evidence), project)


def replaced(receipt: Receipt, message: str) -> Decision:
    return _decided(receipt, SendStatus.REPLACED, error_record(ErrorKind.REPLACED, message))


def confirmed(send: Send, receipt: Receipt, proof: Proof, project: Project) -> Decision:
    redacted = Proof(proof.effect, redact_text(proof.why)) if proof.why else proof
    return decisions.confirmed(send, receipt, redacted, project)


def _decided(receipt: Receipt, status: SendStatus, error: ErrorRecord) -> Decision:
    return Decision(
        status, receipt.tx_hash, receipt.block_number, receipt.block_hash, None, error, fee=receipt.fee
    )


def _revert_error(mined: Mined, why: str | None) -> ErrorRecord:
    message = f"{mined.receipt.tx_hash} was mined and reverted"
    if why or not (mined.gas_limit and gas.ran_out(mined.receipt.gas_used, mined.gas_limit)):
        return error_record(ErrorKind.REVERTED, redact_text(f"{message}: {why}") if why else message)
    error = error_record(ErrorKind.REVERTED, f"{message}: it ran out of gas at a limit of {mined.gas_limit}")
    error["out_of_gas_at"] = mined.gas_limit
    return error


def cancel_reason(
    send: Send, now: datetime, rejection: NodeError | None, *, log_is_gone: bool
) -> CancelReason | None:
    """The reason to race an unmined send with a no-op, if any. `rejection` is the node's, of its last transaction."""
    if send.cancel:
        return send.cancel
    if log_is_gone:
        return CancelReason.REORG
    if send.expires_after and send.nonce_taken_at and send.nonce_taken_at + send.expires_after <= now:
        return CancelReason.EXPIRED
    return CancelReason.INVALID if rejection and rejection.meaning == Meaning.INVALID else None


def cancel_reason_after_reorg(send: Send, *, is_closed: bool = False) -> CancelReason | None:
    """The reason to keep cancelling a send that a reorg has put back in flight, if any.

    One that was mined in spite of its deadline has been relied on, and must be made again. One of a closed lineage
    is raced, since that may have been paid by hand.
    """
    if is_closed:
        return CancelReason.OPERATOR
    is_moot = send.status == SendStatus.CONFIRMED and send.cancel in (
        CancelReason.EXPIRED,
        CancelReason.INVALID,
    )
    return None if is_moot else send.cancel
