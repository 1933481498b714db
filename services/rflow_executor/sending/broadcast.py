"""Signs what needs signing, journals the bytes, and only then lets them leave."""

import time
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from rflow_chain.signers import Signed, Unsigned
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending.decisions import Keep, Sign, decide
from rflow_executor.sending.turn import Turn, call_of
from rflow_journal import lanes, leases, sends
from rflow_journal.base import Connection, now
from rflow_journal.sends import Send, SendAttempt, SendStatus
from rflow_runtime import faults
from rflow_runtime.secrets import redact_text

_REBROADCAST_EVERY = 5.0
_RETRY_REFUSED_AFTER = 1.0
_ALREADY_THERE = ("already", "known transaction", "existing txn")


class Broadcaster:
    def __init__(self, metrics: ExecutorMetrics) -> None:
        self._metrics = metrics
        self._next_broadcast: dict[str, float] = {}  # by hash; forgetting one only sends it sooner

    async def push(
        self,
        turn: Turn,
        unmined: Sequence[Send],
        attempts: Mapping[UUID, Sequence[SendAttempt]],
        *,
        may_sign: bool,
    ) -> None:
        newest = {
            send_id: Signed(made[-1].tx_hash, made[-1].raw) for send_id, made in attempts.items() if made
        }
        notes: dict[UUID, str | None] = {}
        if unmined and may_sign and turn.signer:
            signed = await self._sign(turn, unmined, attempts, notes)
            is_journaled = await turn.database.transact(_journal, turn, signed) if signed else False
            if is_journaled:
                faults.reach("send.after_signing")
                newest |= {
                    attempt["send_id"]: Signed(attempt["tx_hash"], attempt["raw"]) for attempt in signed
                }
        await self._broadcast(turn, [(send, newest[send.id]) for send in unmined if send.id in newest], notes)
        changed = {
            send.id: {"waiting_for": notes[send.id]}
            for send in unmined
            if notes.get(send.id, send.waiting_for) != send.waiting_for
        }
        if changed:
            await turn.database.transact(_note, turn, changed)

    async def _sign(
        self,
        turn: Turn,
        unmined: Sequence[Send],
        attempts: Mapping[UUID, Sequence[SendAttempt]],
        notes: dict[UUID, str | None],
    ) -> list[dict[str, Any]]:
        market, funds, moment = await turn.market(), await turn.balance(), await turn.database.transact(now)
        signed = []
        for send in unmined:
            assert turn.signer and send.nonce is not None and send.gas_limit is not None
            made, funds = attempts.get(send.id, ()), funds - send.value
            match decide(made, send.gas_limit, funds, market, turn.network.gas, moment):
                case Sign(bid):
                    result = await turn.signer.sign(
                        Unsigned(turn.chain_id, send.nonce, call_of(send), send.gas_limit, bid)
                    )
                    price = {"gas_limit": send.gas_limit, "max_fee": bid.max_fee, "tip": bid.tip}
                    signed.append(
                        {
                            "send_id": send.id,
                            "number": len(made) + 1,
                            "tx_hash": result.tx_hash,
                            "raw": result.raw,
                            **price,
                        }
                    )
                    self._metrics.signed.labels(send.network, send.signer).inc()
                    funds -= bid.max_fee * send.gas_limit
                case Keep(stuck_because):
                    funds -= made[-1].max_fee * send.gas_limit
                    if stuck_because:
                        notes[send.id] = stuck_because
        return signed

    async def _broadcast(
        self, turn: Turn, ready: Sequence[tuple[Send, Signed]], notes: dict[UUID, str | None]
    ) -> None:
        clock = time.monotonic()
        self._next_broadcast = {
            signed.tx_hash: self._next_broadcast.get(signed.tx_hash, clock) for _, signed in ready
        }
        due = [(send, signed) for send, signed in ready if self._next_broadcast[signed.tx_hash] <= clock]
        if not due:
            return
        complaints = await turn.node.broadcast([signed.raw for _, signed in due])
        faults.reach("send.after_broadcast")
        for (send, signed), complaint in zip(due, complaints, strict=True):
            refused = complaint is not None and not any(
                phrase in complaint.lower() for phrase in _ALREADY_THERE
            )
            self._next_broadcast[signed.tx_hash] = clock + (
                _RETRY_REFUSED_AFTER if refused else _REBROADCAST_EVERY
            )
            notes.setdefault(send.id, redact_text(f"the node says: {complaint}") if refused else None)


async def _journal(db: Connection, turn: Turn, signed: Sequence[dict[str, Any]]) -> bool:
    await leases.fence(db, turn.lease)
    lane = await lanes.get(db, turn.chain_id, turn.address, lock=True)
    if lane and lane.frozen:
        return False
    await sends.add_attempts(db, signed)
    return True


async def _note(db: Connection, turn: Turn, notes: dict[UUID, dict[str, Any]]) -> None:
    await leases.fence(db, turn.lease)
    await sends.advance(db, [SendStatus.PENDING], notes)
