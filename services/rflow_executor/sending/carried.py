"""What becomes of each payment once the chain has decided its carrier. These are pure."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from rflow_chain.records import Log, Receipt
from rflow_chain.tokens import Evidence
from rflow_engine.sends import shares
from rflow_engine.sends.carriers.module import Module
from rflow_engine.sends.proof import TOOK_EFFECT, Proof, proof_of
from rflow_executor.sending.verdicts import confirmed
from rflow_journal.documents import ErrorRecord
from rflow_journal.send_transitions import Decision
from rflow_journal.sends import Send, payer_of
from rflow_journal.statuses import Carriage, SendEffect, SendStatus
from rflow_project.models.project import Project


def made(
    carrier: Send,
    payments: Sequence[Send],
    receipt: Receipt,
    project: Project,
    evidence: Evidence | None = None,
) -> dict[UUID, Decision]:
    """The decisions on a carrier that was mined without reverting, and on each of its payments."""
    is_module = carrier.carriage == Carriage.MODULE
    if is_module and (failure := Module.failure_in(payer_of(carrier), receipt.logs)):
        return alike(carrier, payments, receipt, failure, project)
    if carrier.batch:
        found = shares.batch_proofs(payments, receipt.logs)
    else:
        found = [(proof_of(payments[0], receipt.logs, evidence), list(receipt.logs))]
    whole = confirmed(carrier, replace(receipt, logs=()), TOOK_EFFECT, project)
    # A token may log a fee beside each payment. Only the ledger needs those.
    owned = {id(log) for _, logs in found for log in logs}
    decisions = {carrier.id: replace(whole, logs=[log for log in receipt.logs if id(log) not in owned])}
    own = _shares_of(receipt, [logs for _, logs in found])
    for send, share, (proof, _) in zip(payments, own, found, strict=True):
        decisions[send.id] = confirmed(send, share, proof, project)
    return decisions


def alike(
    carrier: Send, payments: Sequence[Send], receipt: Receipt, proof: Proof, project: Project
) -> dict[UUID, Decision]:
    """The decisions when the receipt says the same of every payment."""
    decisions = {carrier.id: confirmed(carrier, replace(receipt, logs=()), proof, project)}
    for send, share in zip(payments, _shares_of(receipt, [[]] * len(payments)), strict=True):
        decision = confirmed(send, share, proof, project)
        is_lost = proof.effect == SendEffect.NO_EFFECT and len(payments) > 1 and not send.cancel
        decisions[send.id] = _going_again(decision) if is_lost else decision
    return decisions


def lost(carrier: Send, payments: Sequence[Send], whole: Decision) -> dict[UUID, Decision]:
    """The decisions when a carrier has reverted, or something else has taken its nonce.

    Those of a batch go again, but for any that was itself cancelled. So does none that somebody else has replaced.
    """
    is_our_doing = whole.status == SendStatus.REVERTED or carrier.cancel is not None
    decisions = {carrier.id: whole}
    for send, fee in zip(payments, shares.split(whole.fee, len(payments)), strict=True):
        goes_again = len(payments) > 1 and is_our_doing and not send.cancel
        decisions[send.id] = replace(_going_again(whole) if goes_again else whole, fee=fee)
    return decisions


def _shares_of(receipt: Receipt, logs: Sequence[Sequence[Log]]) -> list[Receipt]:
    """The receipt as each payment sees it, given the logs of each."""
    parts = zip(
        shares.split(receipt.gas_used, len(logs)), shares.split(receipt.fee, len(logs)), logs, strict=True
    )
    where = (receipt.tx_hash, receipt.block_number, receipt.block_hash)
    return [Receipt(*where, receipt.succeeded, gas_used, fee, tuple(own)) for gas_used, fee, own in parts]


def _going_again(decision: Decision) -> Decision:
    assert decision.error is not None
    message = f"it went down with its batch, and goes again: {decision.error['message']}"
    error = ErrorRecord(kind=decision.error["kind"], message=message, step_id=None, goes_again=True)
    return replace(decision, error=error)
