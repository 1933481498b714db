"""Signs what needs signing, journals the bytes, and only then lets them leave."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from rflow_chain.errors import Meaning, NodeError
from rflow_chain.records import Call
from rflow_chain.signers.base import Signed, SignerUnavailable, Unsigned
from rflow_chain.simulation import with_margin
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending.canonical_check import LogStatus
from rflow_executor.sending.pricing import Keep, Sign, decide
from rflow_executor.sending.turn import AccountState, Turn, call_of
from rflow_journal import accounts, leases, sends
from rflow_journal.base import Connection
from rflow_journal.sends import Cancel, Send, SendAttempt, SendStatus
from rflow_runtime import faults
from rflow_runtime.secrets import redact_text

_REBROADCAST_EVERY = 5.0
_RETRY_REFUSED_AFTER = 1.0
_Notes = dict[UUID, str | None]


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
        unmined: Sequence[Send],
        log_statuses: Mapping[UUID, LogStatus],
        *,
        may_sign: bool,
    ) -> None:
        notes: _Notes = {}
        cancels = {
            send.id: why
            for send in unmined
            if (why := send.cancel or self._why_cancel(state, send, log_statuses[send.id]))
        }
        if fresh := {
            send.id: {"cancel": cancels[send.id]}
            for send in unmined
            if send.id in cancels and not send.cancel
        }:
            await turn.database.transact(_change, turn, fresh)
        for send in unmined:
            if log_statuses[send.id] == LogStatus.BLOCK_REPLACED and send.id not in cancels:
                notes[send.id] = "a reorg has replaced the block of a log that this run rests on"
        going = [send for send in unmined if send.id not in notes]
        # Once a send is cancelled its payload never leaves again, though a node may still hold it.
        newest = {
            send.id: Signed(attempt.tx_hash, attempt.raw)
            for send in going
            for attempt in state.attempts.get(send.id, ())
            if attempt.is_noop == (send.id in cancels)
        }
        signable = (
            [send for send in going if send.id in cancels or not state.is_frozen]
            if may_sign and turn.signer
            else []
        )
        signed = await self._sign(turn, state, signable, cancels, notes) if signable else []
        is_journaled = await turn.database.transact(_journal, turn, signed) if signed else False
        if is_journaled:
            faults.reach("send.after_signing")
            newest |= {attempt["send_id"]: Signed(attempt["tx_hash"], attempt["raw"]) for attempt in signed}
        await self._broadcast(turn, [(send, newest[send.id]) for send in going if send.id in newest], notes)
        if changed := {
            send.id: {"waiting_for": notes[send.id]}
            for send in unmined
            if notes.get(send.id, send.waiting_for) != send.waiting_for
        }:
            await turn.database.transact(_change, turn, changed)

    def _rejection(self, made: Sequence[SendAttempt]) -> NodeError | None:
        return self._rejections.get(made[-1].tx_hash) if made else None

    def _why_cancel(self, state: AccountState, send: Send, log_status: LogStatus) -> Cancel | None:
        if log_status == LogStatus.REMOVED:
            return Cancel.REORG
        if (
            send.expires_after
            and send.nonce_taken_at
            and send.nonce_taken_at + send.expires_after <= state.now
        ):
            return Cancel.EXPIRED
        rejection = self._rejection(state.attempts.get(send.id, ()))
        return Cancel.INVALID if rejection and rejection.meaning == Meaning.INVALID else None

    async def _sign(
        self,
        turn: Turn,
        state: AccountState,
        unmined: Sequence[Send],
        cancels: Mapping[UUID, str],
        notes: _Notes,
    ) -> list[dict[str, Any]]:
        market = await turn.market()
        funds = await turn.balance()
        signed = []
        for send in unmined:
            assert turn.signer and send.nonce is not None
            every = state.attempts.get(send.id, [])
            as_noop = send.id in cancels
            made = [attempt for attempt in every if as_noop or not attempt.is_noop]
            call = Call(send.sender, send.sender, 0, b"") if as_noop else call_of(send)
            gas_limit = await self._gas_limit(
                turn, send, call, [attempt for attempt in made if attempt.is_noop == as_noop], as_noop
            )
            funds -= call.value + await turn.surcharge(send)
            match decide(
                made,
                gas_limit,
                funds,
                market,
                turn.gas_of(send),
                state.now,
                as_noop=as_noop,
                rejection=self._rejection(made),
            ):
                case Sign(bid):
                    try:
                        result = await turn.signer.sign(
                            Unsigned(turn.chain_id, send.nonce, call, gas_limit, bid)
                        )
                    except SignerUnavailable as error:  # what is signed already must still go out
                        notes[send.id] = redact_text(str(error))
                        break
                    attempt = {
                        "send_id": send.id,
                        "number": len(every) + 1,
                        "tx_hash": result.tx_hash,
                        "raw": result.raw,
                    }
                    signed.append(
                        {
                            **attempt,
                            "is_noop": as_noop,
                            "gas_limit": gas_limit,
                            "max_fee": bid.max_fee,
                            "tip": bid.tip,
                        }
                    )
                    self._metrics.signed.labels(send.network, send.signer).inc()
                    funds -= bid.max_fee * gas_limit
                case Keep(stuck_because):
                    funds -= made[-1].max_fee * made[-1].gas_limit
                    if stuck_because:
                        notes[send.id] = stuck_because
        return signed

    async def _gas_limit(
        self, turn: Turn, send: Send, call: Call, made: Sequence[SendAttempt], as_noop: bool
    ) -> int:
        """On Arbitrum the gas that a call needs moves with L1 prices, and even a no-op is not 21,000."""
        rejection = self._rejection(made)
        estimate = 0
        if made and not (rejection and rejection.meaning == Meaning.NEEDS_MORE_GAS):
            return made[-1].gas_limit
        if made or as_noop:
            with suppress(NodeError):
                estimate = with_margin(await turn.node.estimate_gas(call, turn.head.number))
        return (
            max(estimate, rejection.minimum, made[-1].gas_limit * 3 // 2)
            if rejection
            else estimate or send.gas_limit or 0
        )

    async def _broadcast(self, turn: Turn, ready: Sequence[tuple[Send, Signed]], notes: _Notes) -> None:
        clock = time.monotonic()
        known = self._next_broadcast
        self._next_broadcast = {signed.tx_hash: known.get(signed.tx_hash, clock) for _, signed in ready}
        self._rejections = {
            tx_hash: rejection
            for tx_hash, rejection in self._rejections.items()
            if tx_hash in self._next_broadcast
        }
        if not (
            due := [(send, signed) for send, signed in ready if self._next_broadcast[signed.tx_hash] <= clock]
        ):
            return
        rejections = await turn.node.broadcast(
            [signed.raw for _, signed in due], [signed.raw for _, signed in due if signed.tx_hash in known]
        )
        faults.reach("send.after_broadcast")
        for (send, signed), rejection in zip(due, rejections, strict=True):
            if rejection and rejection.meaning != Meaning.ALREADY_KNOWN:
                self._rejections[signed.tx_hash] = rejection
                self._next_broadcast[signed.tx_hash] = clock + _RETRY_REFUSED_AFTER
                notes.setdefault(send.id, redact_text(f"the node says: {rejection.reply}"))
            else:
                self._rejections.pop(signed.tx_hash, None)
                self._next_broadcast[signed.tx_hash] = clock + _REBROADCAST_EVERY
                notes.setdefault(send.id, None)


async def _journal(db: Connection, turn: Turn, signed: Sequence[dict[str, Any]]) -> bool:
    await leases.fence(db, turn.lease)
    await accounts.get(db, turn.chain_id, turn.address, lock=True)
    if not all(attempt["is_noop"] for attempt in signed) and await accounts.is_frozen(db, turn.address):
        return False
    await sends.add_attempts(db, signed)
    return True


async def _change(db: Connection, turn: Turn, changes: dict[UUID, dict[str, Any]]) -> None:
    await leases.fence(db, turn.lease)
    await sends.advance(db, [SendStatus.PENDING], changes)
