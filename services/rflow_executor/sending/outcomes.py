"""Finds out what was mined at each open nonce, and decides the send once that is at confirmation depth."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from rflow_chain.errors import NodeError
from rflow_chain.records import Receipt
from rflow_chain.simulation import RETURNED_FALSE, why_it_failed
from rflow_engine.reorgs import changed_logs, remined_sends
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.triggers.sources import decoded_events
from rflow_executor.sending.freezing import freeze
from rflow_executor.sending.turn import Turn, call_of, lock_lineages, wake
from rflow_journal import leases, sends
from rflow_journal.base import Connection
from rflow_journal.sends import Send, SendAttempt, SendStatus
from rflow_runtime.secrets import redact_text


@dataclass(frozen=True, slots=True)
class _Mined:
    receipt: Receipt
    is_payload: bool  # it does what the send meant to do
    is_ours: bool


@dataclass(frozen=True)
class Review:
    unmined: list[Send]
    unexplained: list[Send]  # the chain has used their nonces, and nothing shows on what
    all_explained: bool  # every nonce that the chain has used is known to be ours


class OutcomeWatch:
    def __init__(self) -> None:
        self._mined: dict[UUID, _Mined] = {}  # saves asking again; checked against the chain before use

    async def review(
        self, turn: Turn, pending: Sequence[Send], attempts: Mapping[UUID, Sequence[SendAttempt]]
    ) -> Review:
        if not pending:
            return Review([], [], all_explained=True)
        count = await turn.node.transaction_count(turn.address, turn.head.number)
        used = [send for send in pending if send.nonce is not None and send.nonce < count]
        self._mined = {send.id: self._mined[send.id] for send in used if send.id in self._mined}
        # The lowest open nonce is asked about even if the count, which may be stale, says it is unused.
        await self._find_ours(turn, pending[: len(used) + 1], attempts)
        if lost := next((send for send in used if send.id not in self._mined), None):
            await self._find_stranger(turn, lost, attempts[lost.id])
        explained = all(send.id in self._mined and self._mined[send.id].is_ours for send in used)
        unexplained = [send for send in used if send.id not in self._mined]
        await self._decide(turn, [send for send in pending if send.id in self._mined])
        return Review(
            [send for send in pending[len(used) :] if send.id not in self._mined], unexplained, explained
        )

    async def _find_ours(
        self, turn: Turn, candidates: Sequence[Send], attempts: Mapping[UUID, Sequence[SendAttempt]]
    ) -> None:
        sought = [
            attempt for send in candidates if send.id not in self._mined for attempt in attempts[send.id]
        ]
        receipts = await turn.node.receipts([attempt.tx_hash for attempt in sought])
        for attempt in sought:
            if receipt := receipts.get(attempt.tx_hash):
                self._mined[attempt.send_id] = _Mined(receipt, is_payload=not attempt.is_noop, is_ours=True)

    async def _find_stranger(self, turn: Turn, send: Send, attempts: Sequence[SendAttempt]) -> None:
        """A missing receipt proves nothing. Only a block that holds another transaction does."""
        assert send.nonce is not None and send.nonce_block is not None
        found = None
        with suppress(NodeError):  # it has pruned the state that the search needs
            found = await turn.node.transaction_at(
                turn.address, send.nonce, min(send.nonce_block, turn.head.number), turn.head.number
            )
        if found is None or found[0] in (attempt.tx_hash for attempt in attempts):
            return
        tx_hash, call = found
        if receipt := (await turn.node.receipts([tx_hash])).get(tx_hash):
            await turn.database.transact(_freeze, turn, send.nonce)
            self._mined[send.id] = _Mined(receipt, is_payload=call == call_of(send), is_ours=False)

    async def _decide(self, turn: Turn, mined: Sequence[Send]) -> None:
        if not mined:
            return
        depth = await turn.node.confirmed_height(turn.head, turn.network.confirmations)
        deep = [send for send in mined if self._mined[send.id].receipt.block_number <= depth]
        headers = await turn.node.headers(self._mined[send.id].receipt.block_number for send in deep)
        decided = {}
        for send in deep:
            receipt = self._mined[send.id].receipt
            if headers[receipt.block_number].hash == receipt.block_hash:
                decided[send.id] = await _decision(turn, send, self._mined[send.id])
            else:
                del self._mined[send.id]
        if decided:
            await turn.database.transact(
                _commit, turn, [send for send in deep if send.id in decided], decided
            )


async def _decision(turn: Turn, send: Send, mined: _Mined) -> dict[str, Any]:
    project = turn.revision.project
    receipt = mined.receipt
    output = None
    error = None
    is_suspect = mined.is_payload and (not receipt.succeeded or (send.amount and not receipt.logs))
    why = (
        await why_it_failed(turn.node, call_of(send), receipt.block_number, project.custom_errors)
        if is_suspect
        else None
    )
    if not mined.is_payload:
        what = (
            f"{send.cancel or 'it was cancelled'}, and the no-op {receipt.tx_hash}"
            if mined.is_ours
            else receipt.tx_hash
        )
        status = SendStatus.REPLACED
        error = error_record(ErrorKind.REPLACED, f"{what} was mined at its nonce")
    elif not receipt.succeeded:
        message = f"{receipt.tx_hash} was mined and reverted" + (f": {why}" if why else "")
        status = SendStatus.REVERTED
        error = error_record(ErrorKind.REVERTED, redact_text(message))
    else:
        status = SendStatus.CONFIRMED
        # No receipt shows what a call returned, so this is a strong hint and never a proof that it is void.
        if why == RETURNED_FALSE:
            message = (
                f"{receipt.tx_hash} was mined, but logged no transfer, "
                f"and {why}. A retry goes on without sending again."
            )
            error = error_record(ErrorKind.NO_EFFECT, message)
        output = {
            "tx_hash": receipt.tx_hash,
            "block_number": receipt.block_number,
            "gas_used": receipt.gas_used,
            "fee": receipt.fee,
            "events": decoded_events(project, receipt.logs),
        }
    where = {
        "tx_hash": receipt.tx_hash,
        "block_number": receipt.block_number,
        "block_hash": receipt.block_hash,
    }
    return {"status": status, "output": output, "error": error, "waiting_for": None, **where}


async def _commit(
    db: Connection, turn: Turn, decided: Sequence[Send], decisions: dict[UUID, dict[str, Any]]
) -> None:
    paid_again = [
        send for send in decided if send.was_undone and decisions[send.id]["status"] == SendStatus.CONFIRMED
    ]
    await changed_logs.lock_owners(db, {send.lineage_id for send in paid_again})
    await leases.fence(db, turn.lease)
    run_ids = await lock_lineages(db, decided)
    await sends.advance(db, [SendStatus.PENDING], decisions)
    await wake(db, run_ids)
    if paid_again:
        await remined_sends.note_late_payments(db, paid_again)


async def _freeze(db: Connection, turn: Turn, nonce: int) -> None:
    await leases.fence(db, turn.lease)
    await freeze(db, turn, nonce)
