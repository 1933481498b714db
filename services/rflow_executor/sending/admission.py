"""From queued to in flight: simulate, then commit the nonce together with its owner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from uuid_utils.compat import uuid7

from rflow_chain.fees import opening_bid
from rflow_chain.simulation import TOO_POOR
from rflow_engine.sends import batches
from rflow_executor.effects.live import Effects
from rflow_executor.sending import screening
from rflow_executor.sending.canonical_check import LogStatus
from rflow_executor.sending.freezing import freeze
from rflow_executor.sending.limits import learn_decimals
from rflow_executor.sending.packing import Load, pack
from rflow_executor.sending.screening import Objections
from rflow_executor.sending.sweeping import queueing, top_ups
from rflow_executor.sending.turn import AccountState, Turn, wake
from rflow_journal import account_sends, accounts, send_transitions, sends
from rflow_journal import sweeps as stored_sweeps
from rflow_journal.base import Connection, now
from rflow_journal.send_transitions import NonceGrant
from rflow_journal.sends import SendOfWorkflow
from rflow_journal.statuses import Carriage
from rflow_runtime import faults


@dataclass(frozen=True)
class Tried:
    """What the chain says of the queued sends of one turn."""

    queued: Sequence[SendOfWorkflow]
    loads: Sequence[Load]  # the transactions that may take a nonce
    objections: Objections
    # How many nonces of the address the node knows to be used, without and with what waits in its pool.
    mined: int
    pooled: int


async def try_queued(
    turn: Turn,
    state: AccountState,
    queued: Sequence[SendOfWorkflow],
    unmined: Sequence[SendOfWorkflow],
    log_statuses: Mapping[UUID, LogStatus],
    room: int,
) -> Tried | None:
    """The outcome of simulating as many of the sends as make `room` transactions, if there are any."""
    queued = sorted(
        (send for group in batches.grouped(queued)[:room] for send in group), key=lambda send: send.seq
    )
    if not queued:
        return None
    funds = await turn.balance()
    for send in unmined:
        made = state.attempts.get(send.id)
        funds -= send.value + await _fee(
            turn, send, len(send.data), send.gas_limit or 0, made[-1].max_fee if made else None
        )
    objections = Objections()
    ready = objections.unless_cause_fails(queued, log_statuses, turn.head.number)
    if sized := {send.id: await queueing.sized(turn, send, objections) for send in ready if send.sweep}:
        queued = [sized.get(send.id, send) for send in queued]
        ready = objections.unless_cause_fails(queued, log_statuses, turn.head.number)
    loads = await pack(turn, ready, unmined, objections)
    # A batch that fell apart may have made more transactions than there is room for.
    left = {send.id for load in loads[room:] for send in load.payments}
    loads = await _affordable(turn, loads[:room], funds, objections)
    await learn_decimals(turn, queued)
    mined = await turn.node.transaction_count(turn.address, turn.head.number)
    pooled = max(mined, await turn.node.transaction_count(turn.address, "pending"))
    return Tried([send for send in queued if send.id not in left], loads, objections, mined, pooled)


async def admit(turn: Turn, tried: Tried, effects: Effects) -> Sequence[SendOfWorkflow]:
    """The transactions that took a nonce. The other sends are refused, deferred, or left for a later turn."""
    faults.reach("send.before_nonce")
    admitted = await turn.database.transact(_commit, turn, tried, effects)
    if admitted:
        faults.reach("send.after_nonce")
    return admitted


async def _fee(turn: Turn, send: SendOfWorkflow, size: int, gas_limit: int, price: int | None = None) -> int:
    """The most that a transaction with so much data can cost, by default at the send's opening price."""
    if price is None:
        gas = turn.gas_of(send)
        price = opening_bid(await turn.market(), gas.min_tip, gas.max_fee).max_fee
    return gas_limit * price + await turn.surcharge(size, gas_limit)


async def _affordable(turn: Turn, loads: Sequence[Load], funds: int, objections: Objections) -> list[Load]:
    """The transactions that the balance covers. The payments of the others wait."""
    covered = []
    for load in loads:
        while load.payments:
            call = load.call
            cost = call.value + await _fee(turn, load.payments[0], len(call.data), load.gas_limit)
            lack = cost + (turn.network.facts.reserve if call.value else 0) - funds
            if lack <= 0:
                covered.append(load)
                funds -= cost
                break
            if top_ups.may_get_one(load.payments[0]):
                objections.lacks[load.payments[0].id] = lack
                break
            # A batch of coin may fit without its last payments.
            kept = len(load.payments) // 2 if call.value else 0
            why = f"{TOO_POOR}: top it up by {lack} wei or more"
            if load.payments[0].payer:
                why += f". That is its module {turn.address}, which pays the gas"
            objections.waits |= dict.fromkeys((send.id for send in load.payments[kept:]), why)
            load = replace(load, payments=load.payments[:kept])
    return covered


async def _commit(db: Connection, turn: Turn, tried: Tried, effects: Effects) -> Sequence[SendOfWorkflow]:
    """The transactions that took a nonce, after every check that must hold at that very moment."""
    loads = tried.loads
    objections = tried.objections
    account = await screening.lock_account(db, turn, tried.queued)
    first = account.next_nonce if account else None
    if first is None:
        first = max(tried.mined, await account_sends.next_unused_nonce(db, turn.chain_id, turn.address))
        if tried.pooled > first:
            blocked = [send.id for load in loads for send in load.payments]
            why = "this key has unmined transactions from elsewhere"
            objections = replace(objections, waits=objections.waits | dict.fromkeys(blocked, why))
    elif tried.pooled > first:
        await freeze(db, turn, first)
        return []
    moment = await now(db)
    sweeping = [send for send in tried.queued if send.sweep]
    passed = await screening.screen(db, turn, tried.queued, objections, moment)
    for send in sweeping:
        # Only a sweep that has passed every check is worth its gas money.
        if send.id in passed and (lack := objections.lacks.get(send.id)):
            if error := await top_ups.queue(db, turn, effects, send, lack):
                await send_transitions.refuse(db, {send.id: error})
                await wake(db, [send.run_id])
            else:  # it looks again now and then, since coin may come from elsewhere
                await send_transitions.defer(db, {send.id: screening.deferral(send, None, moment)})
        elif send.id in passed:
            await stored_sweeps.forget_top_ups(db, send)
            await send_transitions.set_amounts(db, [send])
    await send_transitions.note_looked_at(
        db, [send.id for send in sweeping if send.id in objections.refusals], turn.head.number
    )
    return await take_nonces(db, turn, loads, passed, range(first, first + len(loads)), moment)


async def take_nonces(
    db: Connection,
    turn: Turn,
    loads: Sequence[Load],
    passed: set[UUID],
    nonces: Sequence[int],
    moment: datetime,
) -> Sequence[SendOfWorkflow]:
    """The sends that took these nonces: each load with those of its payments that have passed, if any has."""
    grants: dict[UUID, NonceGrant] = {}
    carriers = []
    carried: dict[Carriage, dict[UUID, UUID | None]] = {}
    for load in loads:
        if payments := [send for send in load.payments if send.id in passed]:
            send_id = uuid7() if load.carrier else payments[0].id
            grants[send_id] = NonceGrant(nonces[len(grants)], load.gas_limit)
            if load.carrier:
                carriers.append(load.carrier.send_for(send_id, payments))
                carried.setdefault(load.carrier.carriage, {}).update({send.id: send_id for send in payments})
    if not grants:
        return []
    await sends.queue(db, carriers)
    await send_transitions.take_nonces(db, grants, turn.head.number, moment)
    for carriage, own in carried.items():
        await send_transitions.load_onto(db, own, carriage, moment)
    derived_by = next((send.key_set for load in loads for send in load.payments), None)
    await accounts.set_next_nonce(db, turn.chain_id, turn.address, nonces[len(grants) - 1] + 1, derived_by)
    return await account_sends.pending(db, turn.chain_id, turn.address, from_nonce=nonces[0])
