"""Books the part of a found transaction that no run has, so that the ledger has all that left each account."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any
from uuid import UUID

from rflow_chain.activity.records import GAS_MARK
from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.records import Log, Receipt
from rflow_chain.safes.calls import SafeCall, SafeTransaction
from rflow_engine.ledger import accounts, booking, movements
from rflow_journal import found, ledger, ledger_queries, sends
from rflow_journal.base import Connection
from rflow_journal.found import FoundTransaction
from rflow_journal.ledger import NATIVE, NewLine
from rflow_journal.statuses import CallState, Carriage
from rflow_project.models.project import Project


def stored_logs(logs: Iterable[Log]) -> list[dict[str, Any]]:
    return [{"address": log.address, "topics": log.topics, "data": to_hex(log.data)} for log in logs]


def receipt_of(tx: FoundTransaction) -> Receipt:
    assert tx.block_number is not None and tx.block_hash is not None
    where = (tx.block_number, tx.block_hash, tx.tx_hash, 0)
    logs = tuple(
        Log(log["address"], tuple(log["topics"]), to_bytes(log["data"]), *where, place)
        for place, log in enumerate(tx.logs)
    )
    return Receipt(tx.tx_hash, tx.block_number, tx.block_hash, True, tx.gas_used, tx.fee, logs)


def proposal_hash(tx: FoundTransaction) -> str | None:
    if tx.carriage != Carriage.PROPOSAL:
        return None
    return SafeTransaction(
        tx.chain_id, tx.sender, tx.nonce, SafeCall(tx.to, tx.value, tx.data, bool(tx.via))
    ).hash


async def book(db: Connection, project: Project, ids: Collection[UUID]) -> None:
    """Writes anew whatever these transactions have moved beyond the lines of their adopted payments."""
    calls = await found.calls_of(db, ids)
    topped_up = {call.to for own in calls.values() for call in own if call.data == GAS_MARK}
    names = await accounts.named(db) | await accounts.derived_among(db, project, topped_up)
    carried = await sends.carried_by(db, ids)
    by_chain: dict[int, list[FoundTransaction]] = {}
    for tx in (await found.get_many(db, ids)).values():
        if tx.block_number is not None:
            by_chain.setdefault(tx.chain_id, []).append(tx)
    lines = []
    for chain_id, own in by_chain.items():
        await ledger.remove_found(db, chain_id, [tx.id for tx in own])
        blocks = [tx.block_number or 0 for tx in own]
        booked = Counter(
            (each.tx_hash, each.account, each.kind, each.token, each.amount, each.counterparty)
            for each in await ledger_queries.movements(db, chain_id, min(blocks), max(blocks), of_sends=True)
        )
        for tx in own:
            if tx.carriage is None and any(call.state == CallState.ADOPTED for call in calls[tx.id]):
                continue
            # A scan may see a carrier in a block before its send loop does, which then books all of it.
            if any(send.block_hash != tx.block_hash for send in carried[tx.id]):
                continue
            ours = {*names, tx.sender, tx.payer}
            moves = movements.logged(ours, receipt_of(tx).logs, booking.coin_token_of(project, chain_id))
            for call in calls[tx.id]:
                moves += (
                    movements.both_ends(ours, NATIVE, tx.payer, call.to, call.value) if call.value else []
                )
            fee = tx.fee - sum(send.output["fee"] for send in carried[tx.id] if send.output)
            for move in [*moves, *booking.fee_of(tx.sender, max(fee, 0))]:
                if move.counterparty and booked[key := (tx.tx_hash, *move[:5])]:
                    booked[key] -= 1
                    continue
                assert tx.time and tx.block_number is not None and tx.block_hash
                signer = tx.signer if move.account == tx.sender else names.get(move.account, tx.signer)
                where = (tx.time, chain_id, tx.network, tx.tx_hash, tx.block_number, tx.block_hash)
                # A carrier that a reorg moves is booked whole by its send loop, and these lines then lapse.
                lines.append(
                    NewLine(*where, signer, *move, send_id=tx.id if carried[tx.id] else None, found_id=tx.id)
                )
    await ledger.add(db, lines)
    await found.note_booked(db, ids)
