"""What a receipt that shows success makes of a send. Send loops and recoveries share this."""

from rflow_chain.records import Receipt
from rflow_engine.lineages import step_keys
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends import sweeps
from rflow_engine.sends.events import decoded_events
from rflow_engine.sends.proof import Proof
from rflow_journal.documents import SendOutput
from rflow_journal.send_transitions import Decision
from rflow_journal.sends import Send
from rflow_journal.statuses import SendEffect, SendStatus
from rflow_project.models.project import Project


def confirmed(send: Send, receipt: Receipt, proof: Proof, project: Project) -> Decision:
    """For a payment of a batch, the receipt is its share. The caller has redacted the proof."""
    output = SendOutput(
        tx_hash=receipt.tx_hash,
        block_number=receipt.block_number,
        gas_used=receipt.gas_used,
        fee=receipt.fee,
        events=decoded_events(project, receipt.logs),
    )
    if send.sweep:
        output["amount"] = sweeps.amount_of(send)
    message = f"{receipt.tx_hash} was mined, but {proof.why}"
    error = None
    if proof.effect == SendEffect.NO_EFFECT:
        error = error_record(ErrorKind.NO_EFFECT, message)
    elif proof.effect == SendEffect.UNKNOWN:
        repair = "roll back" if step_keys.is_undo(send.step_key) else "retry"
        advice = (
            f"See whether it paid, then {repair} with --paid {send.step_key} or --unpaid {send.step_key}."
        )
        error = error_record(ErrorKind.OUTCOME_UNKNOWN, f"{message}. {advice}", outcome_unknown=True)
    return Decision(
        SendStatus.CONFIRMED,
        receipt.tx_hash,
        receipt.block_number,
        receipt.block_hash,
        output,
        error,
        proof.effect,
        receipt.fee,
        receipt.logs,
    )
