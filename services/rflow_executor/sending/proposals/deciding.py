"""Finds out what a Safe executed at each of our nonces. Only the chain is believed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from rflow_chain.hexes import to_bytes
from rflow_chain.logs import NEAR_HEAD
from rflow_chain.records import Header, Receipt
from rflow_chain.safes import reading, reports
from rflow_chain.safes.reports import Execution
from rflow_chain.safes.service import ServiceUnavailable
from rflow_engine.incidents.overview import NO_RECEIPT
from rflow_engine.sends.carriers.proposal import may_hold
from rflow_engine.sends.proof import Proof
from rflow_engine.sends.proposals import transaction_of
from rflow_executor.sending import carried, outcomes, verdicts
from rflow_executor.sending.proposals.access import Access
from rflow_executor.sending.turn import AccountState, Turn, note_waiting
from rflow_journal import sends
from rflow_journal.base import Connection
from rflow_journal.send_transitions import Decision
from rflow_journal.sends import Send
from rflow_journal.statuses import SendEffect

_SAME_CALL = Proof(
    SendEffect.UNKNOWN, "it is another transaction at the proposal's nonce, and may hold the same call"
)


async def decide(turn: Turn, state: AccountState, used: Sequence[Send], access: Mapping[str, Access]) -> bool:
    """Whether any of these proposals, whose nonces are used, is deep enough and has been decided."""
    if not used:
        return False
    depth = await turn.node.confirmed_height(turn.head, turn.network.confirmations)
    known: dict[int, Execution] = {}
    decisions: dict[UUID, Decision] = {}
    notes = {}
    headers: dict[int, Header] = {}
    for proposal in used:
        assert proposal.nonce is not None
        if proposal.nonce not in known:
            known |= await reading.executions_around(turn.node, turn.address, proposal.nonce, turn.head)
        found = known.get(proposal.nonce) or await _by_hint(turn, proposal, access.get(proposal.signer))
        receipt = found and await _standing_receipt(turn, found, depth, headers)
        if found and receipt:
            decisions |= await _decisions(turn, proposal, state.carried[proposal.id], found, receipt)
        is_old = not found and (proposal.nonce_block or 0) < turn.head.number - NEAR_HEAD
        if (
            note := NO_RECEIPT if is_old else "its nonce is used, and the block is not confirmed yet"
        ) != proposal.waiting_for:
            notes[proposal.id] = note
    if decisions:
        payments = [
            send for proposal in used if proposal.id in decisions for send in state.carried[proposal.id]
        ]
        await turn.database.transact(
            _commit,
            turn,
            payments,
            [each for each in used if each.id in decisions],
            decisions,
            list(headers.values()),
        )
    elif notes:
        await turn.database.transact(note_waiting, turn, notes)
    return bool(decisions)


async def _by_hint(turn: Turn, proposal: Send, access: Access | None) -> Execution | None:
    """The execution of the proposal or of its rejection, from a receipt that the service points to.

    A node that has pruned its state cannot show where a nonce was used, but either hash holds that nonce.
    """
    ours = transaction_of(proposal)
    for each in (ours, ours.rejection) if access else ():
        with suppress(ServiceUnavailable):
            progress = access and await access.service.progress_of(each)
            if progress and progress.executed_in:
                receipts = (await turn.node.receipts([progress.executed_in])).values()
                logged = reports.executions(turn.address, (log for found in receipts for log in found.logs))
                if found := next((one for one in logged if one.safe_tx_hash == each.hash), None):
                    return found
    return None


async def _standing_receipt(
    turn: Turn, found: Execution, depth: int, headers: dict[int, Header]
) -> Receipt | None:
    """The execution's receipt, if its block is at confirmation depth and still stands. `headers` gains that block."""
    log = found.log
    if log.block_number > depth:
        return None
    receipt = (await turn.node.receipts([log.tx_hash])).get(log.tx_hash)
    if log.block_number not in headers:
        headers[log.block_number] = await turn.node.header(log.block_number)
    stands = receipt and receipt.block_hash == log.block_hash == headers[log.block_number].hash
    return receipt if stands else None


async def _decisions(
    turn: Turn, proposal: Send, payments: Sequence[Send], found: Execution, receipt: Receipt
) -> dict[UUID, Decision]:
    ours = transaction_of(proposal)
    own = next(
        (each for each in reports.executions(turn.address, receipt.logs) if each.safe_tx_hash == ours.hash),
        None,
    )
    is_our_fee = await turn.database.transact(sends.has_signed, receipt.tx_hash)
    logs = reports.logs_of_execution(turn.address, own or found, receipt.logs)
    part = replace(receipt, logs=logs, fee=receipt.fee if is_our_fee else 0)
    # One that was never posted is the owners' own, which a node that lags had hidden when the nonce was taken.
    if own and proposal.posted:
        return await outcomes.decisions_on_made(turn, proposal, payments, part)
    where = f"the Safe's nonce {ours.nonce} in {receipt.tx_hash}"
    if found.safe_tx_hash == ours.rejection.hash:
        why = f"{proposal.cancel}, and its rejection took" if proposal.cancel else "the owners rejected it at"
        return carried.lost(proposal, payments, verdicts.replaced(receipt, f"{why} {where}"))
    decisions = carried.lost(proposal, payments, verdicts.replaced(receipt, f"something else took {where}"))
    if found.succeeded:
        tx_input = turn.node.parse(
            lambda tx: to_bytes(tx["input"]),
            await turn.node.rpc.call("eth_getTransactionByHash", receipt.tx_hash),
        )
        for send in payments:
            if may_hold(send, tx_input, receipt.logs):
                in_doubt = verdicts.confirmed(send, replace(part, fee=0), _SAME_CALL, turn.project)
                decisions[send.id] = replace(
                    in_doubt, logs=()
                )  # they are the owners' until an operator says otherwise
    return decisions


async def _commit(
    db: Connection,
    turn: Turn,
    payments: Sequence[Send],
    proposals: Sequence[Send],
    decisions: dict[UUID, Decision],
    headers: Sequence[Header],
) -> None:
    await outcomes.commit(db, turn, payments, proposals, decisions, headers)
    executions = await sends.of_lineages(db, {send.carrier_id for send in payments if send.carrier_id})
    await sends.forget_queued(db, [send.id for own in executions.values() for send in own])
