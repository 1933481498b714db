"""Signs what needs signing, journals the bytes, and only then lets them leave."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from rflow_chain.errors import Meaning, NodeError
from rflow_chain.gas import with_margin
from rflow_chain.records import Call
from rflow_chain.signers.base import SignerUnavailable, Unsigned
from rflow_engine.sends import sweeps
from rflow_engine.sends.proof import call_of
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending.cancelling import cancels_of
from rflow_executor.sending.canonical_check import LogStatus
from rflow_executor.sending.node_pool import NodePool
from rflow_executor.sending.pricing import Keep, decide
from rflow_executor.sending.turn import AccountState, Turn, note_waiting
from rflow_journal import accounts, leases, sends
from rflow_journal.accounts import Frozen
from rflow_journal.base import Connection
from rflow_journal.sends import NewSendAttempt, Send, SendAttempt, SendOfWorkflow
from rflow_journal.statuses import CancelReason
from rflow_runtime import faults
from rflow_runtime.secrets import redact_text

_Notes = dict[UUID, str | None]  # why each send is not mined yet


class Broadcaster:
    def __init__(self, metrics: ExecutorMetrics) -> None:
        self._metrics = metrics
        self.short_of_gas: list[tuple[Send, int]] = []  # the sweeps of the last turn, each with what it lacks
        self._pool = NodePool()
        self._held_until: dict[UUID, datetime] = {}  # when a full pool last kept each send out

    def most_unmined(self, turn: Turn) -> int:
        """How many nonces may be open. Behind a small pool more would only wait, and could not be cancelled freely."""
        return min(turn.network.max_in_flight, 2 * (self._pool.window or turn.network.max_in_flight))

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
        self.short_of_gas = []
        cancels = await cancels_of(
            turn,
            state,
            unmined,
            log_statuses,
            lambda send: self._pool.rejection_of(state.attempts.get(send.id, ())),
        )
        notes: _Notes = {
            send.id: "a reorg has replaced the block of a log that this run rests on"
            for send in unmined
            if log_statuses.get(send.id) == LogStatus.BLOCK_REPLACED and send.id not in cancels
        }
        self._pool.widen(turn.head.number, len(unmined))
        kept_out = unmined[self._pool.window or len(unmined) :]
        notes |= {
            send.id: "the node's pool is full, so it waits for lower nonces to be mined" for send in kept_out
        }
        self._held_until = {send.id: at for send in unmined if (at := self._held_until.get(send.id))}
        self._held_until |= {send.id: state.now for send in kept_out}
        going = [send for send in unmined if send.id not in notes]
        # Once a send is cancelled its payload never leaves again, though a node may still hold it.
        newest: dict[UUID, NewSendAttempt] = {
            send.id: attempt
            for send in going
            for attempt in self._within_cap(turn, state.attempts.get(send.id, ()))
            if attempt.is_noop == (send.id in cancels)
            and attempt.raw  # a recovery may have found only its hash
        }
        signable = [send for send in going if send.id in cancels or not _is_stopped(send, state.frozen)]
        stopped = {send.id for send in going} - {send.id for send in signable}
        notes |= dict.fromkeys(
            stopped, "its signer is frozen, so its fee is not raised. Later nonces wait behind it"
        )
        if may_sign and turn.signer and signable:
            signed = await self._sign(turn, state, signable, cancels, notes)
            is_journaled = bool(signed) and await turn.database.transact(_journal, turn, signable, signed)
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
            await turn.database.transact(note_waiting, turn, changed)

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
            # No pool holds one that is over the node's cap, so the bid may come down from it.
            to_outbid = [
                attempt for attempt in self._within_cap(turn, every) if as_noop or not attempt.is_noop
            ]
            same_call = [attempt for attempt in every if attempt.is_noop == as_noop]
            call = Call(send.sender, send.sender, 0, b"") if as_noop else call_of(send)
            gas_limit = await self._gas_limit(turn, send, call, same_call, as_noop)
            funds -= await turn.surcharge(len(send.data), gas_limit)
            rejection = self._pool.rejection_of(to_outbid)
            # A sweep of coin pays a higher fee out of its value, and takes less if a reorg has left less.
            pays_own_fee = sweeps.is_of_coin(send) and not as_noop
            funds -= turn.network.facts.reserve if pays_own_fee else call.value
            if pays_own_fee and rejection and rejection.meaning == Meaning.NO_FUNDS:
                rejection = None
            choice = decide(
                to_outbid,
                gas_limit,
                funds // 2 if pays_own_fee else funds,
                market,
                turn.gas_of(send),
                state.now,
                as_noop=as_noop,
                rejection=rejection,
                fee_cap=self._fee_cap(turn),
                held_until=self._held_until.get(send.id),
            )
            if isinstance(choice, Keep):
                funds -= to_outbid[-1].max_fee * to_outbid[-1].gas_limit
                if choice.stuck_because:
                    notes[send.id] = choice.stuck_because
                if choice.lack and send.sweep and not pays_own_fee:
                    self.short_of_gas.append((replace(send, cancel=cancels.get(send.id)), choice.lack))
                continue
            bid = choice.bid
            if pays_own_fee:
                call = replace(call, value=min(call.value, funds - bid.max_fee * gas_limit))
                if call.value <= 0:
                    notes[send.id] = "the address holds less than the fee now"
                    continue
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
                    call.value if pays_own_fee else None,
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
        rejection = self._pool.rejection_of(made)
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

    def _fee_cap(self, turn: Turn) -> int | None:
        return min(
            filter(None, (turn.network.facts.max_tx_fee, self._pool.fee_cap_of(turn.node))), default=None
        )

    def _within_cap(self, turn: Turn, made: Sequence[SendAttempt]) -> list[SendAttempt]:
        cap = self._fee_cap(turn)
        return [attempt for attempt in made if cap is None or attempt.max_fee * attempt.gas_limit <= cap]

    async def _broadcast(self, turn: Turn, ready: Sequence[NewSendAttempt], notes: _Notes) -> None:
        """Sends the transactions that are due, and notes what the node said against each."""
        for send_id, rejection in (await self._pool.offer(turn.node, ready, turn.head.number)).items():
            notes.setdefault(send_id, redact_text(f"the node says: {rejection.reply}") if rejection else None)


def _is_stopped(send: Send, frozen: Frozen) -> bool:
    return send.sender in frozen or send.payer in frozen


async def _journal(
    db: Connection, turn: Turn, unmined: Sequence[Send], signed: Sequence[NewSendAttempt]
) -> bool:
    """Whether the signed transactions were stored, and so may leave. A frozen signer's payloads are not."""
    await leases.fence(db, turn.lease)
    await accounts.lock(db, turn.chain_id, turn.address)
    frozen = await accounts.frozen(db)
    payloads = {attempt.send_id for attempt in signed if not attempt.is_noop}
    if any(_is_stopped(send, frozen) for send in unmined if send.id in payloads):
        return False
    await sends.add_attempts(db, signed)
    return True
