"""What a receipt or a reorg means for a send. These are pure, so that they can be tested without a chain."""

from dataclasses import dataclass
from datetime import datetime

from rflow_chain.errors import Meaning, NodeError
from rflow_chain.records import Receipt
from rflow_chain.simulation import RETURNED_FALSE
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends.events import decoded_events
from rflow_journal.documents import ErrorRecord, SendOutput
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


def needs_explaining(send: Send, mined: Mined) -> bool:
    """Whether the call must be tried again to learn why it reverted, or why a token transfer logged nothing."""
    return mined.is_payload and (not mined.receipt.succeeded or bool(send.amount and not mined.receipt.logs))


def decision_on(send: Send, mined: Mined, project: Project, why: str | None = None) -> Decision:
    """What the mined transaction makes of the send. `why` is how the call fails when it is tried again, if it does."""
    receipt = mined.receipt

    def decided(status: SendStatus, error: ErrorRecord | None, output: SendOutput | None = None) -> Decision:
        return Decision(status, receipt.tx_hash, receipt.block_number, receipt.block_hash, output, error)

    if not mined.is_payload:
        cause = f"{send.cancel or 'it was cancelled'}, and the no-op " if mined.is_ours else ""
        message = f"{cause}{receipt.tx_hash} was mined at its nonce"
        return decided(SendStatus.REPLACED, error_record(ErrorKind.REPLACED, message))
    if not receipt.succeeded:
        message = f"{receipt.tx_hash} was mined and reverted" + (f": {why}" if why else "")
        return decided(SendStatus.REVERTED, error_record(ErrorKind.REVERTED, redact_text(message)))
    output = SendOutput(
        tx_hash=receipt.tx_hash,
        block_number=receipt.block_number,
        gas_used=receipt.gas_used,
        fee=receipt.fee,
        events=decoded_events(project, receipt.logs),
    )
    if why != RETURNED_FALSE:
        return decided(SendStatus.CONFIRMED, None, output)
    # No receipt shows what a call returned, so this is a strong hint and never a proof that it is void.
    message = f"{receipt.tx_hash} was mined, but logged no transfer, and {why}. A retry goes on without sending again."
    return decided(SendStatus.CONFIRMED, error_record(ErrorKind.NO_EFFECT, message), output)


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


def cancel_reason_after_reorg(send: Send) -> CancelReason | None:
    """The reason to keep cancelling a send that a reorg has put back in flight, if any.

    One that was mined in spite of its deadline has been relied on, and must be made again.
    """
    is_moot = send.status == SendStatus.CONFIRMED and send.cancel in (
        CancelReason.EXPIRED,
        CancelReason.INVALID,
    )
    return None if is_moot else send.cancel
