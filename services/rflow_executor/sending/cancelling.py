"""Which nonces are raced. A carrier is raced as soon as any one of its payments must be."""

from collections.abc import Callable, Mapping, Sequence
from uuid import UUID

from rflow_chain.errors import NodeError
from rflow_executor.sending.canonical_check import LogStatus
from rflow_executor.sending.turn import AccountState, Turn
from rflow_executor.sending.verdicts import cancel_reason
from rflow_journal import leases, send_transitions
from rflow_journal.base import Connection
from rflow_journal.sends import SendOfWorkflow
from rflow_journal.statuses import CancelReason


async def cancels_of(
    turn: Turn,
    state: AccountState,
    unmined: Sequence[SendOfWorkflow],
    log_statuses: Mapping[UUID, LogStatus],
    rejection_of: Callable[[SendOfWorkflow], NodeError | None] = lambda send: None,
) -> dict[UUID, CancelReason]:
    """Why each of these is raced, if it is. A new reason is journaled before it is acted on."""
    reasons: dict[UUID, CancelReason] = {}
    new: dict[UUID, CancelReason] = {}
    for send in unmined:
        payments = state.carried.get(send.id, ())
        for each in (*payments, send):
            is_gone = not each.is_carrier and log_statuses.get(each.id) == LogStatus.REMOVED
            rejection = rejection_of(send) if each is send else None
            if why := cancel_reason(each, state.now, rejection, log_is_gone=is_gone):
                reasons[send.id] = send.cancel or reasons.get(send.id) or why
                new |= {} if each.cancel else {each.id: why}
        if send.id in reasons and not send.cancel:
            new[send.id] = reasons[send.id]
    if new:
        await turn.database.transact(_commit, turn, new)
    return reasons


async def _commit(db: Connection, turn: Turn, reasons: Mapping[UUID, CancelReason]) -> None:
    await leases.fence(db, turn.lease)
    await send_transitions.cancel(db, reasons)
