"""Every change to a send. Each UPDATE leaves alone a send that is final, or whose status `moves` does not allow."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from rflow_chain.records import Log
from rflow_journal import bulk, moves
from rflow_journal.base import Connection
from rflow_journal.documents import ErrorRecord, PoolChoice, SendOutput, SignatureOutput
from rflow_journal.sends import Send
from rflow_journal.statuses import CancelReason, Carriage, SendEffect, SendStatus
from rflow_journal.tables.base import sql_list
from rflow_journal.tables.sends import SendTable
from rflow_values.records import fast_record

_Changes = Mapping[UUID, Mapping[str, object]]


@dataclass(frozen=True, slots=True)
class NonceGrant:
    nonce: int
    gas_limit: int | None


@dataclass(frozen=True, slots=True)
class Deferral:
    waiting_for: str | None
    retry_at: datetime


@fast_record
class Decision:
    """What was mined at a send's nonce."""

    status: SendStatus
    tx_hash: str
    block_number: int
    block_hash: str
    output: SendOutput | None
    error: ErrorRecord | None
    effect: SendEffect | None = None
    # For the ledger: what it has cost us, and its own logs.
    fee: int = 0
    logs: Sequence[Log] = ()


async def take_nonces(db: Connection, grants: Mapping[UUID, NonceGrant], head: int, moment: datetime) -> None:
    """Puts queued sends in flight."""
    shared = {
        "status": SendStatus.PENDING,
        "nonce_block": head,
        "nonce_taken_at": moment,
        "waiting_for": None,
    }
    changes = {
        send_id: {**shared, "nonce": grant.nonce, "gas_limit": grant.gas_limit}
        for send_id, grant in grants.items()
    }
    await _update(db, moves.TAKE_NONCE.sources, changes)


async def load_onto(
    db: Connection, carriers: Mapping[UUID, UUID | None], carriage: Carriage, moment: datetime
) -> None:
    """Puts queued payments in flight inside these carriers. A signature has none."""
    shared = {
        "status": SendStatus.PENDING,
        "nonce_taken_at": moment,
        "waiting_for": None,
        "carriage": carriage,
    }
    changes = {send_id: {**shared, "carrier_id": carrier_id} for send_id, carrier_id in carriers.items()}
    await _update(db, moves.TAKE_NONCE.sources, changes, nonce="-old.seq")


async def adopt(db: Connection, adopted: Iterable[Send]) -> None:
    """Puts queued sends in flight as they stand here: at nonces that the chain has used, or in such carriers."""
    call = ("sender", "to", "value", "data", "amount", "recipient", "call")
    place = ("nonce", "nonce_block", "nonce_taken_at", "gas_limit", "carriage", "carrier_id", "posted")
    shared = {"status": SendStatus.PENDING, "waiting_for": None}
    changes = {
        send.id: {**shared, **{name: getattr(send, name) for name in (*call, *place)}} for send in adopted
    }
    await _update(db, moves.TAKE_NONCE.sources, changes)


async def set_amounts(db: Connection, sized: Iterable[Send]) -> None:
    """Stores how much these sweeps move, as they take their nonces or are decided."""
    changes = {
        send.id: {"value": send.value, "data": send.data, "amount": send.amount, "call": send.call}
        for send in sized
    }
    await _update(db, [SendStatus.QUEUED, SendStatus.PENDING], changes)


async def note_looked_at(db: Connection, send_ids: Iterable[UUID], head: int) -> None:
    """Stores the head at which these sweeps were refused, which shows what other sweeps they came after."""
    rows = [{"id": send_id, "nonce_block": head} for send_id in send_ids]
    await bulk.update(db, SendTable, rows, f"old.status = '{SendStatus.REFUSED}'")


async def hand_over(db: Connection, choices: Mapping[UUID, tuple[str, PoolChoice]]) -> None:
    """Queues a pool's payments with these members."""
    changes = {send_id: {"sender": sender, "pool": choice} for send_id, (sender, choice) in choices.items()}
    await _update(db, [SendStatus.QUEUED], changes)


async def refuse(db: Connection, errors: Mapping[UUID, ErrorRecord]) -> None:
    """Ends queued sends for good, with no nonce."""
    shared = {"status": SendStatus.REFUSED, "final": True, "waiting_for": None}
    await _update(
        db, moves.REFUSE.sources, {send_id: {**shared, "error": error} for send_id, error in errors.items()}
    )


async def defer(db: Connection, deferrals: Mapping[UUID, Deferral]) -> None:
    """Leaves sends queued, with why and until when."""
    changes = {
        send_id: {"waiting_for": deferral.waiting_for, "retry_at": deferral.retry_at}
        for send_id, deferral in deferrals.items()
    }
    await _update(db, [SendStatus.QUEUED], changes)


async def look_again(db: Connection, send_ids: Iterable[UUID]) -> None:
    """Has deferred sends tried at once."""
    await _update(
        db, [SendStatus.QUEUED], {send_id: {"retry_at": None, "waiting_for": None} for send_id in send_ids}
    )


async def cancel(db: Connection, reasons: Mapping[UUID, CancelReason]) -> None:
    """Has sends in flight raced with a no-op."""
    await _update(
        db, [SendStatus.PENDING], {send_id: {"cancel": reason} for send_id, reason in reasons.items()}
    )


async def note_waiting(db: Connection, notes: Mapping[UUID, str | None]) -> None:
    """Records why each of these sends in flight is not mined yet, or that nothing holds it."""
    await _update(
        db, [SendStatus.PENDING], {send_id: {"waiting_for": note} for send_id, note in notes.items()}
    )


async def decide(db: Connection, decisions: Mapping[UUID, Decision]) -> None:
    """Records what became of sends in flight."""
    for decision in decisions.values():
        moves.DECIDE.check(SendStatus.PENDING, decision.status)
    changes = {
        send_id: {
            "status": decision.status,
            "tx_hash": decision.tx_hash,
            "block_number": decision.block_number,
            "block_hash": decision.block_hash,
            "output": decision.output,
            "error": decision.error,
            "effect": decision.effect,
            "waiting_for": None,
        }
        for send_id, decision in decisions.items()
    }
    await _update(
        db, moves.DECIDE.sources, changes, decided_at="clock_timestamp()", booked_in="new.block_hash"
    )


async def note_posted(db: Connection, proposal_id: UUID, safe_tx_hash: str) -> None:
    await _update(db, [SendStatus.PENDING], {proposal_id: {"posted": safe_tx_hash}})


async def give_signatures(db: Connection, outputs: Mapping[UUID, SignatureOutput]) -> None:
    """Stores signatures. No reorg takes one back, so they are final at once."""
    shared = {
        "status": SendStatus.CONFIRMED,
        "effect": SendEffect.TOOK_EFFECT,
        "final": True,
        "waiting_for": None,
    }
    changes = {send_id: {**shared, "output": output} for send_id, output in outputs.items()}
    await _update(db, moves.DECIDE.sources, changes, decided_at="clock_timestamp()")


async def withhold_signatures(db: Connection, errors: Mapping[UUID, ErrorRecord]) -> None:
    """Ends signatures that were cancelled before they were stored. Nobody has them, so they are void at once."""
    shared = {"status": SendStatus.REPLACED, "final": True, "waiting_for": None}
    changes = {send_id: {**shared, "error": error} for send_id, error in errors.items()}
    await _update(db, moves.DECIDE.sources, changes, decided_at="clock_timestamp()")


async def record_word(db: Connection, sends: Iterable[Send]) -> None:
    """Stores what an operator says of sends whose effect was unknown. They may be final."""
    rows = [
        {"id": send.id, "effect": send.effect, "effect_said_by": send.effect_said_by, "error": send.error}
        for send in sends
    ]
    await bulk.update(db, SendTable, rows, f"old.status = '{SendStatus.CONFIRMED}'")


async def finalize(db: Connection, send_ids: Iterable[UUID]) -> None:
    """Records that no reorg can undo these decided sends any more."""
    await _update(db, moves.DECIDE.targets, {send_id: {"final": True} for send_id in send_ids})


async def undo(db: Connection, cancels: Mapping[UUID, CancelReason | None]) -> None:
    """Puts sends whose block was replaced back in flight, each with the reason to keep cancelling it, if any."""
    forgotten = dict.fromkeys(
        (
            "tx_hash",
            "block_number",
            "block_hash",
            "output",
            "error",
            "expires_after",
            "effect",
            "effect_said_by",
            "decided_at",
        )
    )
    shared = {"status": SendStatus.PENDING, "was_undone": True, **forgotten}
    await _update(
        db, moves.UNDO.sources, {send_id: {**shared, "cancel": why} for send_id, why in cancels.items()}
    )


async def _update(
    db: Connection, expected: Collection[SendStatus], changes: _Changes, **computed: str
) -> None:
    rows = [{"id": send_id, **values} for send_id, values in changes.items()]
    await bulk.update(
        db, SendTable, rows, f"NOT old.final AND old.status IN {sql_list(expected)}", **computed
    )
