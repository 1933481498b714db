"""Signs what needs signing, journals the bytes, and only then lets them leave."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from uuid import UUID

from rflow_chain.errors import Meaning, NodeError
from rflow_chain.gas import with_margin
from rflow_chain.records import Call
from rflow_chain.signers.base import SignerUnavailable, Unsigned
from rflow_engine.sends.proof import call_of
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending.canonical_check import LogStatus
from rflow_executor.sending.pricing import Keep, decide
from rflow_executor.sending.turn import AccountState, Turn
from rflow_executor.sending.verdicts import cancel_reason
from rflow_journal import accounts, leases, send_transitions, sends
from rflow_journal.base import Connection
from rflow_journal.sends import NewSendAttempt, Send, SendAttempt, SendOfWorkflow
from rflow_journal.statuses import CancelReason
from rflow_runtime import faults
from rflow_runtime.secrets import redact_text

_REBROADCAST_EVERY = 5.0
_RETRY_REFUSED_AFTER = 1.0
_Notes = dict[UUID, str | None]  # why each send is not mined yet


class Broadcaster:
    def __init__(self, metrics: ExecutorMetrics) -> None:
        self._metrics = metrics
        # By hash. Forgetting either only has a transaction sent again sooner.
        self._next_broadcast: dict[str, float] = {}
        self._rejections: dict[str, NodeError] = {}

    async def push(
        self,
        turn: Turn,
        state: AccountState,
        unmined: Sequence[SendOfWorkflow],
        log_statuses: Mapping[UUID, LogStatus],
        *,
        may_sign: bool,
    ) -> None:
        """Gets each unmined send, or its no-op, to the node at a price that can be mined."""
        cancels = await self._cancels(turn, state, unmined, log_statuses)
        notes: _Notes = {
            send.id: "a reorg has replaced the block of a log that this run rests on"
            for send in unmined
            if log_statuses[send.id] == LogStatus.BLOCK_REPLACED and send.id not in cancels
        }
        going = [send for send in unmined if send.id not in notes]
        # Once a send is cancelled its payload never leaves again, though a node may still hold it.
        newest: dict[UUID, NewSendAttempt] = {
            send.id: attempt
            for send in going
            for attempt in state.attempts.get(send.id, ())
            if attempt.is_noop == (send.id in cancels)
        }
        signable = [send for send in going if send.id in cancels or not state.is_frozen]
        if may_sign and turn.signer and signable:
            signed = await self._sign(turn, state, signable, cancels, notes)
            is_journaled = await turn.database.transact(_journal, turn, signed) if signed else False
            if is_journaled:
                faults.reach("send.after_signing")
                newest |= {attempt.send_id: attempt for attempt in signed}
        await self._broadcast(turn, [newest[send.id] for send in going if send.id in newest], notes)

        changed = {
            send.id: notes[send.id]
            for send in unmined
            if notes.get(send.id, send.waiting_for) != send.waiting_for
            # The node's reason for never taking a send is kept, for its error.
            and (notes[send.id] or cancels.get(send.id) != CancelReason.INVALID)
        }
        if changed:
            await turn.database.transact(_note_waiting, turn, changed)

    async def _cancels(
        self, turn: Turn, state: AccountState, unmined: Sequence[Send], log_statuses: Mapping[UUID, LogStatus]
    ) -> dict[UUID, CancelReason]:
        """Why each send is raced with a no-op, if it is. A new reason is journaled before it is acted on."""
        new: dict[UUID, CancelReason] = {}
        for send in unmined:
            rejection = self._rejection(state.attempts.get(send.id, ()))
            log_is_gone = log_statuses[send.id] == LogStatus.REMOVED
            if not send.cancel and (
                why := cancel_reason(send, state.now, rejection, log_is_gone=log_is_gone)
            ):
                new[send.id] = why
        if new:
            await turn.database.transact(_cancel, turn, new)
        return {send.id: send.cancel for send in unmined if send.cancel} | new

    def _rejection(self, made: Sequence[SendAttempt]) -> NodeError | None:
        """What the node said against the last of these transactions, if anything."""
        return self._rejections.get(made[-1].tx_hash) if made else None

    async def _sign(
        self,
        turn: Turn,
        state: AccountState,
        unmined: Sequence[SendOfWorkflow],
        cancels: Mapping[UUID, CancelReason],
        notes: _Notes,
    ) -> list[NewSendAttempt]:
        """A new transaction for each send that needs one and that the balance can pay for, in the order of nonces."""
        market = await turn.market()
        funds = await turn.balance()
        signed = []
        for send in unmined:
            assert turn.signer and send.nonce is not None
            as_noop = send.id in cancels
            every = state.attempts.get(send.id, [])
            to_outbid = [attempt for attempt in every if as_noop or not attempt.is_noop]
            same_call = [attempt for attempt in every if attempt.is_noop == as_noop]
            call = Call(send.sender, send.sender, 0, b"") if as_noop else call_of(send)
            gas_limit = await self._gas_limit(turn, send, call, same_call, as_noop)
            funds -= call.value + await turn.surcharge(send)
            rejection = self._rejection(to_outbid)
            choice = decide(
                to_outbid,
                gas_limit,
                funds,
                market,
                turn.gas_of(send),
                state.now,
                as_noop=as_noop,
                rejection=rejection,
            )
            if isinstance(choice, Keep):
                funds -= to_outbid[-1].max_fee * to_outbid[-1].gas_limit
                if choice.stuck_because:
                    notes[send.id] = choice.stuck_because
                continue
            bid = choice.bid
            try:
                result = await turn.signer.sign(Unsigned(turn.chain_id, send.nonce, call, gas_limit, bid))
            except SignerUnavailable as error:  # what is signed already must still go out
                notes[send.id] = redact_text(str(error))
                break
            signed.append(
                NewSendAttempt(
                    send.id,
                    len(every) + 1,
                    result.tx_hash,
                    result.raw,
                    as_noop,
                    gas_limit,
                    bid.max_fee,
                    bid.tip,
                )
            )
            self._metrics.signed.labels(send.network, send.signer).inc()
            funds -= bid.max_fee * gas_limit
        return signed

    async def _gas_limit(
        self, turn: Turn, send: Send, call: Call, made: Sequence[SendAttempt], as_noop: bool
    ) -> int:
        """The gas limit for the call's next transaction: its last one's, unless the node asked for more.

        On Arbitrum the gas that a call needs moves with L1 prices, and even a no-op is not 21,000.
        """
        rejection = self._rejection(made)
        estimate = 0
        if made and not (rejection and rejection.meaning == Meaning.NEEDS_MORE_GAS):
            return made[-1].gas_limit
        if made or as_noop:
            with suppress(NodeError):
                estimate = with_margin(
                    await turn.node.estimate_gas(call, turn.head.number), turn.head.gas_limit
                )
        return (
            max(estimate, rejection.minimum, made[-1].gas_limit * 3 // 2)
            if rejection
            else estimate or send.gas_limit or 0
        )

    async def _broadcast(self, turn: Turn, ready: Sequence[NewSendAttempt], notes: _Notes) -> None:
        """Sends the transactions that are due, and remembers what the node rejected."""
        clock = time.monotonic()
        sent_before = self._next_broadcast
        self._next_broadcast = {attempt.tx_hash: sent_before.get(attempt.tx_hash, clock) for attempt in ready}
        self._rejections = {
            tx_hash: rejection
            for tx_hash, rejection in self._rejections.items()
            if tx_hash in self._next_broadcast
        }
        due = [attempt for attempt in ready if self._next_broadcast[attempt.tx_hash] <= clock]
        if not due:
            return
        repeats = [attempt.raw for attempt in due if attempt.tx_hash in sent_before]
        rejections = await turn.node.broadcast([attempt.raw for attempt in due], repeats)
        faults.reach("send.after_broadcast")
        for attempt, rejection in zip(due, rejections, strict=True):
            if rejection and rejection.meaning != Meaning.ALREADY_KNOWN:
                self._rejections[attempt.tx_hash] = rejection
                self._next_broadcast[attempt.tx_hash] = clock + _RETRY_REFUSED_AFTER
                notes.setdefault(attempt.send_id, redact_text(f"the node says: {rejection.reply}"))
            else:
                self._rejections.pop(attempt.tx_hash, None)
                self._next_broadcast[attempt.tx_hash] = clock + _REBROADCAST_EVERY
                notes.setdefault(attempt.send_id, None)


async def _journal(db: Connection, turn: Turn, signed: Sequence[NewSendAttempt]) -> bool:
    """Whether the signed transactions were stored, and so may leave. A frozen signer's payloads are not."""
    await leases.fence(db, turn.lease)
    await accounts.get(db, turn.chain_id, turn.address, lock=True)
    if not all(attempt.is_noop for attempt in signed) and await accounts.is_frozen(db, turn.address):
        return False
    await sends.add_attempts(db, signed)
    return True


async def _cancel(db: Connection, turn: Turn, reasons: Mapping[UUID, CancelReason]) -> None:
    await leases.fence(db, turn.lease)
    await send_transitions.cancel(db, reasons)


async def _note_waiting(db: Connection, turn: Turn, notes: _Notes) -> None:
    await leases.fence(db, turn.lease)
    await send_transitions.note_waiting(db, notes)
