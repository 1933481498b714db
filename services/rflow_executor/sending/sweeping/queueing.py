"""Which of an address's sweeps goes next, and with how much."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rflow_chain.errors import Meaning, NodeError
from rflow_chain.fees import opening_bid
from rflow_chain.gas import PLAIN_TRANSFER_GAS, with_margin
from rflow_chain.records import Call
from rflow_chain.tokens import BALANCE_OF
from rflow_engine.sends import sweeps
from rflow_executor.sending.limits import Refusal
from rflow_executor.sending.screening import Objections
from rflow_executor.sending.turn import AccountState, Turn
from rflow_journal import account_sends
from rflow_journal import sweeps as stored_sweeps
from rflow_journal.sends import SendOfWorkflow
from rflow_values.errors import BadValue


async def without_those_that_wait(
    turn: Turn, state: AccountState, queued: Sequence[SendOfWorkflow]
) -> list[SendOfWorkflow]:
    """Of sweeps, only the one whose turn it is. Each sees what the one before it has left, at confirmation depth."""
    found = [send for send in queued if send.sweep]
    others = [send for send in queued if not send.sweep]
    if not found or state.pending:
        return others
    confirmed = await turn.confirmed()
    first = sweeps.next_in_turn(send for send in found if send.min_block <= confirmed)
    if (
        first
        and sweeps.is_of_coin(first)
        and await turn.database.transact(
            stored_sweeps.has_deferred_tokens, turn.chain_id, turn.address, state.now
        )
    ):
        return others  # it would take the coin that the token waits for
    return [*others, first] if first else others


async def sized(turn: Turn, send: SendOfWorkflow, objections: Objections) -> SendOfWorkflow:
    """The sweep with its amount. If it has none, or that cannot be told, this is objected to."""
    confirmed = await turn.confirmed()
    try:
        used = await turn.database.transact(account_sends.next_unused_nonce, turn.chain_id, turn.address)
        if used and await turn.node.transaction_count(turn.address, confirmed) < used:
            objections.waits[send.id] = "the node is behind the last sweep of this address"
            return send
        held = min([await _held(turn, send, block) for block in {confirmed, turn.head.number}])
    except (NodeError, BadValue) as error:
        if isinstance(error, NodeError) and error.meaning != Meaning.REVERTED:
            objections.waits[send.id] = f"its balance at block {confirmed} cannot be read: {error.reply}"
        else:
            objections.refusals[send.id] = Refusal(sweeps.no_token(send), is_for_all=True)
        return send
    fee = 0
    if held and sweeps.is_of_coin(send):
        send = replace(send, gas_limit=await _gas_for_coin(turn, send, held))
        gas = turn.gas_of(send)
        price = opening_bid(await turn.market(), gas.min_tip, gas.max_fee).max_fee
        fee = price * (send.gas_limit or 0) + await turn.surcharge(0, send.gas_limit or 0)
        held -= turn.network.facts.reserve
    if amount := sweeps.amount_to_move(send, held, fee):
        return sweeps.with_amount(send, amount)
    objections.refusals[send.id] = Refusal(sweeps.nothing_to_move(), is_for_all=True)
    return send


async def _held(turn: Turn, send: SendOfWorkflow, block: int) -> int:
    if sweeps.is_of_coin(send):
        return await turn.node.balance(turn.address, block)
    return int(
        BALANCE_OF.decode_result(await turn.node.call(send.to, BALANCE_OF.encode_call([turn.address]), block))
    )


async def _gas_for_coin(turn: Turn, send: SendOfWorkflow, held: int) -> int:
    """The recipient may be a contract. If it refuses the coin, the simulation says so."""
    needed = PLAIN_TRANSFER_GAS
    with suppress(NodeError):  # some nodes want the balance to cover a fee as well
        needed = await turn.node.estimate_gas(Call(turn.address, send.to, held // 2, b""), turn.head.number)
    return max(with_margin(needed, turn.head.gas_limit), 2 * (send.min_gas or 0))
