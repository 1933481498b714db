"""Sends and their transactions."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import Amount, ErrorView, view_of
from rflow_admin.views.waiting_for import send_waits_for
from rflow_journal import accounts, sends
from rflow_journal.base import Connection
from rflow_journal.sends import SendAttempt, SendOfWorkflow
from rflow_journal.statuses import SendEffect, SendStatus
from rflow_values.time_share import TimeShare


class TransactionView(BaseModel):
    tx_hash: str
    is_noop: bool
    gas_limit: Amount
    max_fee: Amount
    tip: Amount | None
    created_at: datetime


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
    nonce: int | None
    tx_hash: str | None
    block_number: int | None
    fee: Amount | None
    waiting_for: str | None
    error: ErrorView | None
    attempts: list[TransactionView]
    created_at: datetime


def _view(send: SendOfWorkflow, attempts: Sequence[SendAttempt], frozen: set[str]) -> SendView:
    return view_of(
        SendView,
        send,
        effect=sends.effect_of(send),
        void=send.final and sends.is_void(send),
        tx_hash=send.tx_hash or (attempts[-1].tx_hash if attempts else None),
        waiting_for=send_waits_for(send, frozen),
        fee=send.output and send.output["fee"],
        attempts=[view_of(TransactionView, attempt) for attempt in attempts],
    )


async def send_views(db: Connection, found: Sequence[SendOfWorkflow]) -> list[SendView]:
    attempts = await sends.attempts_of(db, [send.id for send in found])
    queueing = {send.sender for send in found if send.status == SendStatus.QUEUED}
    frozen = {sender for sender in queueing if await accounts.is_frozen(db, sender)}
    return [_view(send, attempts[send.id], frozen) async for send in TimeShare().each(found)]
