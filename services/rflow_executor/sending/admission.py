"""From queued to in flight: simulate, then commit the nonce together with its owner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID

from rflow_chain.fees import opening_bid
from rflow_chain.simulation import Fails, Trial, Unclear, simulate
from rflow_engine import definitions
from rflow_engine.failures import ErrorKind, error_record
from rflow_executor.sending.freezing import freeze
from rflow_executor.sending.turn import Turn, call_of, wake
from rflow_journal import lanes, leases, runs, sends, transitions, workflows
from rflow_journal.base import Connection, now
from rflow_journal.leases import Lease
from rflow_journal.sends import Send, SendAttempt, SendStatus
from rflow_runtime import faults
from rflow_runtime.secrets import redact_text

BATCH = 100
_LOOK_AGAIN = timedelta(seconds=1)
_QUEUED = [SendStatus.QUEUED]


@dataclass
class _Sorting:
    gas_limits: dict[UUID, int] = field(default_factory=dict)  # of those that may take a nonce
    refusals: dict[UUID, str] = field(default_factory=dict)
    waits: dict[UUID, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Counts:
    mined: int
    pooled: int  # with what waits in the node's pool


async def admit(
    turn: Turn,
    queued: Sequence[Send],
    unmined: Sequence[Send],
    attempts: Mapping[UUID, Sequence[SendAttempt]],
    *,
    may_sign: bool,
) -> Sequence[Send]:
    """The sends that took a nonce."""
    if stale := [send for send in queued if send.revision != turn.revision.number or turn.signer is None]:
        await turn.database.transact(send_back, turn.lease, stale)
        queued = [send for send in queued if send not in stale]
    queued = queued[: max(turn.network.max_in_flight - len(unmined), 0)]
    if not queued or not may_sign:
        return []
    gas = turn.network.gas
    price = opening_bid(await turn.market(), gas.min_tip, gas.max_fee).max_fee
    funds = await turn.balance() - sum(
        most_it_costs(send, attempts.get(send.id, ()), price) for send in unmined
    )
    sorting = await _sort(turn, queued, funds, price)
    mined = await turn.node.transaction_count(turn.address, turn.head.number)
    counts = _Counts(mined, max(mined, await turn.node.transaction_count(turn.address, "pending")))
    admitted = await turn.database.transact(_commit, turn, queued, sorting, counts)
    if admitted:
        faults.reach("send.after_nonce")
    return admitted


def most_it_costs(send: Send, attempts: Sequence[SendAttempt], opening_price: int) -> int:
    return send.value + (send.gas_limit or 0) * (attempts[-1].max_fee if attempts else opening_price)


async def _sort(turn: Turn, queued: Sequence[Send], funds: int, price: int) -> _Sorting:
    sorting = _Sorting(
        waits={send.id: "the node is behind this run" for send in queued if send.min_block > turn.head.number}
    )
    queued = [send for send in queued if send.id not in sorting.waits]
    trials = [Trial(call_of(send), send.gas_limit, needs_code=bool(send.call["function"])) for send in queued]
    verdicts = await simulate(turn.node, trials, turn.head.number, turn.revision.project.custom_errors)
    for send, verdict in zip(queued, verdicts, strict=True):
        if isinstance(verdict, Fails):
            sorting.refusals[send.id] = f"the simulation reverted: {verdict.reason}"
        elif isinstance(verdict, Unclear):
            sorting.waits[send.id] = verdict.reason
        elif (cost := send.value + verdict.gas_limit * price) > funds:
            sorting.waits[send.id] = (
                f"the signer's balance is too low: top it up by {cost - funds} wei or more"
            )
        else:
            sorting.gas_limits[send.id] = verdict.gas_limit
            funds -= cost
    return sorting


async def _commit(
    db: Connection, turn: Turn, queued: Sequence[Send], sorting: _Sorting, counts: _Counts
) -> Sequence[Send]:
    run_ids = {send.run_id for send in queued}
    await workflows.lock(db, await runs.workflow_names(db, run_ids))
    await leases.fence(db, turn.lease)
    lane = await lanes.get(db, turn.chain_id, turn.address, lock=True)
    if (lane and lane.frozen) or (await definitions.load(db)).number != turn.revision.number:
        return []
    nonce = lane.next_nonce if lane and lane.next_nonce is not None else None
    if nonce is not None and counts.pooled > nonce:
        await freeze(db, turn, nonce)
        return []
    if nonce is None and counts.pooled > counts.mined:
        waits = dict.fromkeys(sorting.gas_limits, "this key has unmined transactions from elsewhere")
        sorting = _Sorting({}, sorting.refusals, sorting.waits | waits)
    await runs.lock(db, run_ids)
    # Read again under the locks: a run may have been paused, cancelled or leased meanwhile.
    queued = await sends.ready_for_nonce(
        db, turn.chain_id, turn.address, BATCH, only=[send.id for send in queued]
    )
    first, moment = counts.mined if nonce is None else nonce, await now(db)
    taking = [send for send in queued if send.id in sorting.gas_limits]
    refused = [send for send in queued if send.id in sorting.refusals]
    in_flight = {
        "status": SendStatus.PENDING,
        "nonce_block": turn.head.number,
        "nonce_taken_at": moment,
        "waiting_for": None,
    }
    await sends.advance(
        db,
        _QUEUED,
        {
            send.id: {**in_flight, "nonce": first + n, "gas_limit": sorting.gas_limits[send.id]}
            for n, send in enumerate(taking)
        },
    )
    await sends.advance(
        db, _QUEUED, {send.id: refusal(ErrorKind.REVERTED, sorting.refusals[send.id]) for send in refused}
    )
    await sends.advance(
        db,
        _QUEUED,
        {
            send.id: {"waiting_for": redact_text(sorting.waits[send.id]), "retry_at": moment + _LOOK_AGAIN}
            for send in queued
            if send.id in sorting.waits
        },
    )
    await wake(db, [send.run_id for send in refused])
    if not taking:
        return []
    await transitions.touch(db, [send.run_id for send in taking])
    await lanes.put(db, turn.chain_id, turn.address, next_nonce=first + len(taking))
    return await sends.pending(db, turn.chain_id, turn.address, from_nonce=first)


def refusal(kind: str, message: str) -> dict[str, object]:
    return {
        "status": SendStatus.REFUSED,
        "final": True,
        "waiting_for": None,
        "error": error_record(kind, redact_text(message)),
    }


async def send_back(db: Connection, lease: Lease, stale: Sequence[Send]) -> None:
    """Has runs render their sends again, because the project or the key has changed since."""
    await leases.fence(db, lease)
    run_ids = list(await runs.lock(db, {send.run_id for send in stale}))
    await sends.withdraw(db, run_ids)
    await wake(db, run_ids)
