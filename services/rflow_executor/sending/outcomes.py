"""Finds out what was mined at each open nonce, and decides the send once that is at confirmation depth."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from rflow_chain import token_evidence
from rflow_chain.errors import NodeError
from rflow_chain.logs import NEAR_HEAD
from rflow_chain.records import Header, Receipt
from rflow_chain.simulation import why_it_reverts
from rflow_chain.tokens import Evidence
from rflow_engine.incidents.overview import NO_RECEIPT
from rflow_engine.ledger import booking
from rflow_engine.reorgs import changed_logs, remined_sends
from rflow_engine.results import publishing
from rflow_engine.sends import sweeps
from rflow_engine.sends.proof import call_of, is_call_of, unproven_move
from rflow_executor.sending import carried, verdicts
from rflow_executor.sending.freezing import freeze
from rflow_executor.sending.turn import AccountState, Turn, lock_lineages, note_waiting, wake
from rflow_executor.sending.verdicts import Mined
from rflow_journal import leases, send_transitions
from rflow_journal.base import Connection
from rflow_journal.send_transitions import Decision
from rflow_journal.sends import Send, SendAttempt, SendOfWorkflow
from rflow_journal.statuses import Carriage, SendStatus

_WORTH_A_BLOCK = 24  # a block's receipts cost providers as much as dozens of single ones


@dataclass(frozen=True)
class Review:
    unmined: list[SendOfWorkflow]
    unexplained: list[SendOfWorkflow]  # the chain has used their nonces, and nothing shows on what
    all_explained: bool  # every nonce that the chain has used is known to be ours


class OutcomeWatch:
    def __init__(self) -> None:
        self._mined: dict[UUID, Mined] = {}  # saves asking again; checked against the chain before use

    async def review(self, turn: Turn, state: AccountState) -> Review:
        """Which pending sends are still unmined."""
        pending = state.pending
        attempts = state.attempts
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
        if pruned := [send for send in unexplained if _is_old(send, turn) and send.waiting_for != NO_RECEIPT]:
            await turn.database.transact(note_waiting, turn, {send.id: NO_RECEIPT for send in pruned})
        return Review(
            [send for send in pending[len(used) :] if send.id not in self._mined],
            unexplained,
            explained,
        )

    async def _find_ours(
        self, turn: Turn, candidates: Sequence[Send], attempts: Mapping[UUID, Sequence[SendAttempt]]
    ) -> None:
        """Looks for a receipt of each transaction that was signed for these sends."""

        def sought() -> dict[str, SendAttempt]:
            left = (send for send in candidates if send.id not in self._mined)
            return {attempt.tx_hash: attempt for send in left for attempt in attempts[send.id]}

        def take(receipts: Mapping[str, Receipt]) -> int:
            ours = [attempt for tx_hash, attempt in sought().items() if tx_hash in receipts]
            for attempt in ours:
                self._mined[attempt.send_id] = Mined(
                    receipts[attempt.tx_hash],
                    is_payload=not attempt.is_noop,
                    is_ours=True,
                    gas_limit=attempt.gas_limit,
                    value=attempt.value,
                )
            return len(ours)

        # Many sends are mined together, so the first one's block is asked for whole.
        while len(left := sought()) >= _WORTH_A_BLOCK:
            first = next(iter(left.values())).send_id
            found = await turn.node.receipts([attempt.tx_hash for attempt in attempts[first]])
            if not take(found):
                break
            if (
                take(await turn.node.block_receipts(next(iter(found.values())).block_hash, left))
                < _WORTH_A_BLOCK // 2
            ):
                break
        take(await turn.node.receipts(list(sought())))

    async def _find_stranger(self, turn: Turn, send: Send, attempts: Sequence[SendAttempt]) -> None:
        """Looks for somebody else's transaction at the send's nonce, and freezes the signer if there is one.

        A missing receipt proves nothing. Only a block that holds another transaction does.
        """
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
            is_payload = is_call_of(send, call)
            value = call.value if is_payload and sweeps.is_of_coin(send) else None
            self._mined[send.id] = Mined(receipt, is_payload, is_ours=False, value=value)

    async def decide(self, turn: Turn, state: AccountState) -> list[Send]:
        """The sends that `review` found in a confirmed block which still stands, after committing their outcomes."""
        mined: list[Send] = [
            _as_mined(send, self._mined[send.id]) for send in state.pending if send.id in self._mined
        ]
        if not mined:
            return []
        depth = await turn.confirmed()
        deep = [send for send in mined if self._mined[send.id].receipt.block_number <= depth]
        headers = await turn.node.headers(self._mined[send.id].receipt.block_number for send in deep)
        decided: dict[UUID, Decision] = {}
        for send in deep:
            receipt = self._mined[send.id].receipt
            if headers[receipt.block_number].hash == receipt.block_hash:
                decided |= await _decisions(turn, send, state.decided_by(send), self._mined[send.id])
            else:
                del self._mined[send.id]
        standing = [send for send in deep if send.id in decided]
        if standing:
            payments = [each for send in standing for each in state.decided_by(send) or [send]]
            carriers = [send for send in standing if state.decided_by(send)]
            await turn.database.transact(commit, turn, payments, carriers, decided, list(headers.values()))
        return standing


def _as_mined(send: Send, mined: Mined) -> Send:
    return send if mined.value is None else sweeps.with_amount(send, mined.value)


async def _decisions(turn: Turn, send: Send, payments: Sequence[Send], mined: Mined) -> dict[UUID, Decision]:
    """The verdicts on a mined send and on any payments in it, after asking the node what its receipt leaves open."""
    project = turn.project
    receipt = mined.receipt
    if mined.is_payload and receipt.succeeded:
        if payments:
            return await decisions_on_made(turn, send, payments, receipt)
        return {
            send.id: verdicts.decision_on(send, mined, project, None, await _evidence(turn, send, receipt))
        }
    why = None
    if mined.is_payload:
        why = await why_it_reverts(turn.node, call_of(send), receipt.block_number, project.custom_errors)
    return carried.lost(send, payments, verdicts.decision_on(send, mined, project, why))


async def decisions_on_made(
    turn: Turn, carrier: Send, payments: Sequence[Send], receipt: Receipt
) -> dict[UUID, Decision]:
    evidence = None if carrier.batch else await _evidence(turn, payments[0], receipt)
    return carried.made(carrier, payments, receipt, turn.project, evidence)


async def _evidence(turn: Turn, send: Send, receipt: Receipt) -> Evidence | None:
    move = unproven_move(send, receipt.logs)
    return await token_evidence.gather(turn.node, call_of(send), move, receipt) if move else None


async def commit(
    db: Connection,
    turn: Turn,
    decided: Sequence[Send],
    carriers: Sequence[Send],
    decisions: dict[UUID, Decision],
    headers: Sequence[Header],
) -> None:
    """Stores and books the decisions, and has the runs of the `decided` payments react."""
    # Only a reorg, or the cancel of a proposal, lets a run settle before its send is decided.
    late = [send for send in decided if send.was_undone or send.carriage == Carriage.PROPOSAL]
    mined_again = [send for send in late if decisions[send.id].status == SendStatus.CONFIRMED]
    await changed_logs.lock_owners(db, {send.lineage_id for send in mined_again})
    await leases.fence(db, turn.lease)
    run_ids = await lock_lineages(db, decided)
    await send_transitions.set_amounts(db, filter(sweeps.is_of_coin, decided))
    await send_transitions.decide(db, decisions)
    times = {header.hash: datetime.fromtimestamp(header.timestamp, UTC) for header in headers}
    await booking.book(db, turn.project, [*decided, *carriers], decisions, times)
    await wake(db, run_ids)
    if mined_again:
        await remined_sends.note_mined_again(db, mined_again)
    await publishing.note_changed(
        db, {send.lineage_id for send in (*late, *(each for each in decided if each.cancel))}
    )


async def _freeze(db: Connection, turn: Turn, nonce: int) -> None:
    await leases.fence(db, turn.lease)
    await freeze(db, turn, nonce)


def _is_old(send: Send, turn: Turn) -> bool:
    """Whether a missing receipt is more likely pruned than late."""
    return send.nonce_block is not None and send.nonce_block < turn.head.number - NEAR_HEAD
