"""Sends and their transactions."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import Amount, ErrorView, view_of
from rflow_admin.views.waiting_for import send_waits_for
from rflow_engine.sends.proposals import transaction_of
from rflow_journal import accounts, sends
from rflow_journal.accounts import Frozen
from rflow_journal.base import Connection
from rflow_journal.sends import Send, SendAttempt, SendOfWorkflow
from rflow_journal.statuses import Carriage, SendEffect, SendStatus
from rflow_values.time_share import TimeShare


class TransactionView(BaseModel):
    tx_hash: str
    is_noop: bool
    gas_limit: Amount
    max_fee: Amount
    tip: Amount | None
    created_at: datetime


class CarrierView(BaseModel):
    id: UUID
    kind: Carriage
    signer: str
    """Whose nonce it takes."""
    sender: str
    to: str
    payments: int
    safe_tx_hash: str | None
    """Of a proposal."""
    rejection_hash: str | None
    """Of a proposal that is cancelled."""


class SendView(BaseModel):
    id: UUID
    run_id: UUID
    workflow: str
    step_id: str
    external_id: UUID
    status: SendStatus
    effect: SendEffect | None
    """What it did, once it is mined without reverting."""
    final: bool
    void: bool
    network: str
    signer: str
    sender: str
    to: str
    recipient: str
    value: Amount
    call: dict[str, Any]
    carrier: CarrierView | None
    """The transaction or proposal that it is inside, if any. The nonce and attempts are then that one's."""
    nonce: int | None
    tx_hash: str | None
    block_number: int | None
    fee: Amount | None
    waiting_for: str | None
    error: ErrorView | None
    attempts: list[TransactionView]
    created_at: datetime


def _carrier_view(carrier: Send) -> CarrierView:
    proposal = transaction_of(carrier) if carrier.carriage == Carriage.PROPOSAL else None
    return view_of(
        CarrierView,
        carrier,
        kind=carrier.carriage,
        payments=carrier.batch["max"] if carrier.batch else 1,
        safe_tx_hash=proposal and proposal.hash,
        rejection_hash=proposal.rejection.hash if proposal and carrier.cancel else None,
    )


def _view(
    send: SendOfWorkflow,
    carrier: Send | None,
    shown: CarrierView | None,
    attempts: Sequence[SendAttempt],
    frozen: Frozen,
) -> SendView:
    return view_of(
        SendView,
        send,
        effect=sends.effect_of(send),
        void=send.final and sends.is_void(send),
        sender=sends.payer_of(send),
        carrier=shown,
        nonce=None if send.carriage == Carriage.SIGNATURE else (carrier or send).nonce,
        tx_hash=send.tx_hash or (attempts[-1].tx_hash if attempts else None),
        waiting_for=send_waits_for(send, carrier, frozen),
        fee=send.output and send.output.get("fee"),
        attempts=[view_of(TransactionView, attempt) for attempt in attempts],
    )


async def send_views(db: Connection, found: Sequence[SendOfWorkflow]) -> list[SendView]:
    carrier_ids = {send.carrier_id for send in found if send.carrier_id}
    # Each has its carrier first, and then any executions of it.
    families = await sends.of_lineages(db, carrier_ids)
    shown = {carrier_id: _carrier_view(family[0]) for carrier_id, family in families.items()}
    signed = await sends.attempts_of(db, [send.id for send in (*found, *chain(*families.values()))])
    frozen = await accounts.frozen(db)

    def view(send: SendOfWorkflow) -> SendView:
        if send.carrier_id is None:
            return _view(send, None, None, signed[send.id], frozen)
        family = families[send.carrier_id]
        attempts = [attempt for each in family for attempt in signed[each.id]]
        return _view(send, family[0], shown[send.carrier_id], attempts, frozen)

    return [view(send) async for send in TimeShare().each(found)]
