"""Gives waiting payments the transactions that have made them, as if the journal had always had those.

Each gets its real nonce or carrier, and its transaction as an attempt. So a later reorg finds nothing unusual.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from uuid import UUID

from rflow_chain.hexes import to_hex
from rflow_chain.records import Call, Log, Receipt
from rflow_chain.tokens import ERC20, token_move
from rflow_engine.ledger import booking
from rflow_engine.recovery import leftovers
from rflow_engine.recovery.matching import Match
from rflow_engine.sends import decisions, shares
from rflow_engine.sends.carriers.records import carrier_send
from rflow_engine.sends.proof import TOOK_EFFECT, Proof, proof_of
from rflow_journal import found, send_transitions, sends
from rflow_journal.base import Connection, now
from rflow_journal.documents import BatchSettings
from rflow_journal.found import FoundCall, FoundTransaction
from rflow_journal.send_transitions import Decision
from rflow_journal.sends import NewSend, NewSendAttempt, Send
from rflow_journal.statuses import Carriage
from rflow_project.models.project import Project


@dataclass
class _Writes:
    carriers: list[NewSend] = field(default_factory=list)
    attempts: list[NewSendAttempt] = field(default_factory=list)
    payments: list[Send] = field(default_factory=list)
    decisions: dict[UUID, Decision] = field(default_factory=dict)


async def adopt(
    db: Connection, project: Project, matches: Sequence[Match], redact: Callable[[str], str]
) -> None:
    """The caller has locked the payments' lineages and their accounts, and wakes the runs."""
    if not matches:
        return
    await found.note_adopted(db, {call.seq: send.lineage_id for send, call in matches})
    by_transaction: dict[UUID, list[Match]] = defaultdict(list)
    for send, call in matches:
        by_transaction[call.transaction_id].append((send, call))
    transactions = await found.get_many(db, by_transaction)
    every_call = await found.calls_of(db, by_transaction)
    earlier = await sends.carried_by(db, by_transaction)
    moment = await now(db)
    writes = _Writes()
    for tx in transactions.values():
        own = [(_in_flight(send, call, tx, moment), call) for send, call in by_transaction[tx.id]]
        writes.payments += [send for send, _ in own]
        if not earlier[tx.id]:
            _give_nonce(writes, project, tx, own[0][0])
        if tx.block_hash:
            fee_left = tx.fee - sum(send.output["fee"] for send in earlier[tx.id] if send.output)
            writes.decisions |= _decisions(project, tx, own, every_call[tx.id], fee_left, redact)

    await sends.queue(db, writes.carriers)
    carriers = [
        _placed(each, transactions[each.id], moment)
        for each in await sends.with_workflows(db, [each.id for each in writes.carriers])
    ]
    await send_transitions.adopt(db, [*carriers, *writes.payments])
    await sends.add_attempts(db, writes.attempts)
    await send_transitions.decide(db, writes.decisions)
    times = {tx.block_hash: tx.time for tx in transactions.values() if tx.block_hash and tx.time}
    decided = [send for send in writes.payments if send.id in writes.decisions]
    await booking.book(db, project, decided, writes.decisions, times)
    await leftovers.book(db, project, by_transaction)


def _placed(send: Send, tx: FoundTransaction, moment: datetime) -> Send:
    """The send, with the transaction's nonce as its own."""
    return replace(
        send,
        nonce=tx.nonce,
        nonce_block=tx.block_number or 0,
        nonce_taken_at=tx.time or moment,
        gas_limit=tx.gas_limit,
        posted=leftovers.proposal_hash(tx),
    )


def _in_flight(send: Send, call: FoundCall, tx: FoundTransaction, moment: datetime) -> Send:
    send = replace(_making(send, call), sender=tx.sender, carriage=tx.carriage)
    if tx.carriage is None:
        return _placed(send, tx, moment)
    return replace(send, nonce=-send.seq, nonce_taken_at=tx.time or moment, carrier_id=tx.id)


def _making(send: Send, call: FoundCall) -> Send:
    """The send with this call for its own."""
    if (send.to, send.value, send.data) == (call.to, call.value, call.data):
        return send
    move = token_move(call.data)
    function = ERC20.function(move.function) if move else None
    shown = send.call | {
        "to": call.to,
        "value": call.value,
        "data": to_hex(call.data),
        "function": function.signature if function else send.call["function"],
        "args": function.decode_call(call.data) if function else None,
    }
    recipient = move.recipient if move else call.to
    amount = move.amount if move else None
    return replace(
        send, to=call.to, value=call.value, data=call.data, recipient=recipient, amount=amount, call=shown
    )


def _give_nonce(writes: _Writes, project: Project, tx: FoundTransaction, first: Send) -> None:
    holder = first.id
    if tx.carriage:
        holder = tx.id
        batch = BatchSettings(max=0, wait_ms=0, via=tx.via) if tx.via else None
        call = Call(tx.sender, tx.to, tx.value, tx.data)
        writes.carriers.append(
            carrier_send(tx.id, tx.id, first, call, tx.carriage, tx.signer, first.payer, batch)
        )
        if tx.block_hash:
            whole = replace(leftovers.receipt_of(tx), logs=())
            writes.decisions[tx.id] = decisions.confirmed(first, whole, TOOK_EFFECT, project)
    if tx.carriage != Carriage.PROPOSAL:
        writes.attempts.append(
            NewSendAttempt(holder, 1, tx.tx_hash, tx.raw, False, tx.gas_limit, tx.max_fee, tx.tip, None)
        )


def _decisions(
    project: Project,
    tx: FoundTransaction,
    own: Sequence[tuple[Send, FoundCall]],
    calls: Sequence[FoundCall],
    fee_left: int,
    redact: Callable[[str], str],
) -> dict[UUID, Decision]:
    """Each has its share of the fee among all the transaction's calls, so that later ones find theirs."""
    receipt = leftovers.receipt_of(tx)
    proofs: Sequence[tuple[Proof, Sequence[Log]]] = [(proof_of(own[0][0], receipt.logs), receipt.logs)]
    if tx.via:
        proofs = shares.batch_proofs([_making(own[0][0], call) for call in calls], receipt.logs)
    fees = shares.split(tx.fee, len(calls))
    gas = shares.split(tx.gas_used, len(calls))
    made = {}
    for send, call in own:
        proof, logs = proofs[call.place]
        fee = min(fees[call.place], fee_left)
        fee_left -= fee
        share = Receipt(
            receipt.tx_hash, receipt.block_number, receipt.block_hash, True, gas[call.place], fee, tuple(logs)
        )
        made[send.id] = decisions.confirmed(send, share, Proof(proof.effect, redact(proof.why)), project)
    return made
