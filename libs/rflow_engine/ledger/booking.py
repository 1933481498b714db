"""Books decided sends, in the transaction that decides them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from rflow_engine.ledger import accounts, movements
from rflow_engine.ledger.movements import Move
from rflow_engine.lineages import step_keys
from rflow_engine.sends import shares
from rflow_engine.sends.proof import call_of
from rflow_journal import approvals, ledger, sends
from rflow_journal.approvals import ApprovalRequest
from rflow_journal.base import Connection
from rflow_journal.ledger import NATIVE, NewLine
from rflow_journal.send_transitions import Decision
from rflow_journal.sends import Send, payer_of
from rflow_journal.statuses import ApprovalStatus, Carriage, LineKind, SendStatus
from rflow_project.models.project import Project
from rflow_values import exact_json

_BY_A_SAFE = (Carriage.MODULE, Carriage.PROPOSAL)


def coin_token_of(project: Project, chain_id: int) -> str | None:
    name = project.network_name(chain_id)
    return project.networks[name].facts.coin_token if name else None


@dataclass(frozen=True)
class _Books:
    project: Project
    names: Mapping[str, str]
    times: Mapping[str, datetime]
    requests: Mapping[UUID, Sequence[ApprovalRequest]]

    def lines(self, send: Send, decision: Decision, moves: Iterable[Move], payment: Send) -> list[NewLine]:
        """The lines stand or fall with `send`, and are filed under `payment`."""
        approved_by = _approvers(payment, self.requests.get(payment.lineage_id, ()))
        return [
            NewLine(
                self.times[decision.block_hash],
                send.chain_id,
                send.network,
                decision.tx_hash,
                decision.block_number,
                decision.block_hash,
                payment.signer
                if move.kind == LineKind.FEE or move.account == payer_of(send)
                else self.names[move.account],
                *move,
                send_id=send.id,
                run_id=payment.run_id,
                step_key=payment.step_key,
                approved_by=approved_by,
            )
            for move in moves
        ]

    def moves(self, send: Send, decision: Decision) -> list[Move]:
        coin_token = coin_token_of(self.project, send.chain_id)
        ours = {*self.names, payer_of(send)}
        if send.is_carrier:  # it has only the logs that are no payment's own
            return movements.logged(ours, decision.logs, coin_token)
        moves = []
        if decision.status == SendStatus.CONFIRMED:
            is_inner = send.carriage in _BY_A_SAFE
            moves = movements.of_call(ours, call_of(send), decision.logs, coin_token, is_inner=is_inner)
        # A proposal's fee is that of whoever executes it.
        return moves if send.carriage == Carriage.PROPOSAL else [*moves, *fee_of(send.sender, decision.fee)]


def fee_of(account: str, fee: int) -> list[Move]:
    return [Move(account, LineKind.FEE, NATIVE, fee, None)] if fee else []


async def book(
    db: Connection,
    project: Project,
    decided: Sequence[Send],
    decisions: Mapping[UUID, Decision],
    times: Mapping[str, datetime],
) -> None:
    """Writes the lines of these payments and carriers, which are of one chain. `times` are by block hash."""
    executed = await sends.carried_by(
        db, {send.lineage_id for send in decided if send.carriage == Carriage.EXECUTION}
    )
    payments = [
        *(send for send in decided if not send.is_carrier),
        *(send for own in executed.values() for send in own),
    ]
    requests = await approvals.of_lineages(db, {send.lineage_id for send in payments})
    # Gas money is heard by no trigger, so its arrival is booked here.
    topped_up = await accounts.derived_among(db, project, {send.to for send in decided if send.is_top_up})
    books = _Books(project, await accounts.named(db) | topped_up, times, requests)
    lines = []
    for send in decided:
        decision = decisions[send.id]
        if send.carriage == Carriage.EXECUTION:
            served = executed[send.lineage_id]
            for payment, fee in zip(served, shares.split(decision.fee, len(served)), strict=True):
                lines += books.lines(send, decision, fee_of(send.sender, fee), payment)
        else:
            lines += books.lines(send, decision, books.moves(send, decision), send)
    # A reorg may bring back the very block in which a send was booked before.
    if again := [send for send in decided if send.was_undone]:
        blocks = {decisions[send.id].block_number for send in again}
        await ledger.remove(db, again[0].chain_id, blocks, [send.id for send in again])
    await ledger.add(db, lines)


def _approvers(send: Send, requests: Sequence[ApprovalRequest]) -> list[str] | None:
    """Who said yes to this very call, or to the list that it is an item of."""
    key = step_keys.owner_of(send.step_key)
    listed_in = step_keys.list_of(key) if requests else None
    for request in reversed(requests):
        if request.step_key == (listed_in or key) and request.created_at <= send.created_at:
            is_its = (
                listed_in
                or send.sweep
                or send.is_top_up
                or request.call_digest == exact_json.digest(send.call)
            )
            if is_its and request.status == ApprovalStatus.APPROVED:
                return request.approvers
            if is_its:
                return None
    return None
