"""From queued to in flight: simulate, then commit the nonce together with its owner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from uuid import UUID

from rflow_chain.fees import opening_bid
from rflow_chain.simulation import Fails, Unclear, simulate
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends.proof import simulation_error, trial_of
from rflow_engine.workflows import definitions
from rflow_executor.sending.canonical_check import LogStatus
from rflow_executor.sending.freezing import freeze
from rflow_executor.sending.limits import Limits, learn_decimals
from rflow_executor.sending.turn import AccountState, Turn, wake
from rflow_journal import accounts, leases, runs, send_transitions, sends, workflows
from rflow_journal.base import Connection, now
from rflow_journal.documents import ErrorRecord
from rflow_journal.leases import Lease
from rflow_journal.send_transitions import Deferral, NonceGrant
from rflow_journal.sends import SendOfWorkflow
from rflow_runtime import faults
from rflow_runtime.secrets import redact_text

BATCH = 100
# A send that has been parked for long is tried less often, so that a crowd of them cannot keep out newer ones.
_SOONEST_LOOK = timedelta(seconds=1)
_LATEST_LOOK = timedelta(seconds=30)


@dataclass
class _Simulated:
    """What the chain says of each queued send."""

    gas_limits: dict[UUID, int] = field(default_factory=dict)  # of those that may take a nonce
    refusals: dict[UUID, ErrorRecord] = field(default_factory=dict)
    waits: dict[UUID, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Counts:
    """How many nonces of the address the node knows to be used."""

    mined: int
    pooled: int  # with what waits in the node's pool


async def admit(
    turn: Turn,
    state: AccountState,
    unmined: Sequence[SendOfWorkflow],
    log_statuses: Mapping[UUID, LogStatus],
    *,
    may_sign: bool,
    most_unmined: int,
) -> Sequence[SendOfWorkflow]:
    """The queued sends that took a nonce. The rest are refused, deferred, or left for a later turn."""
    queued = state.queued
    if stale := [send for send in queued if send.revision != turn.revision.number or turn.signer is None]:
        await turn.database.transact(send_back, turn.lease, stale)
        queued = [send for send in queued if send not in stale]
    queued = queued[: max(most_unmined - len(unmined), 0)]
    if not queued or not may_sign:
        return []
    funds = await turn.balance()
    for send in unmined:
        made = state.attempts.get(send.id)
        funds -= await _cost(turn, send, send.gas_limit or 0, made[-1].max_fee if made else None)
    simulated = await _simulate(turn, queued, unmined, funds, log_statuses)
    await learn_decimals(turn, queued)
    mined = await turn.node.transaction_count(turn.address, turn.head.number)
    counts = _Counts(mined, max(mined, await turn.node.transaction_count(turn.address, "pending")))
    faults.reach("send.before_nonce")
    admitted = await turn.database.transact(_commit, turn, queued, simulated, counts)
    if admitted:
        faults.reach("send.after_nonce")
    return admitted


async def _cost(turn: Turn, send: SendOfWorkflow, gas_limit: int, price: int | None = None) -> int:
    """The most that the send can take from the signer's balance, by default at the opening price."""
    if price is None:
        gas = turn.gas_of(send)
        price = opening_bid(await turn.market(), gas.min_tip, gas.max_fee).max_fee
    return send.value + gas_limit * price + await turn.surcharge(send, gas_limit)


async def _simulate(
    turn: Turn,
    queued: Sequence[SendOfWorkflow],
    unmined: Sequence[SendOfWorkflow],
    funds: int,
    log_statuses: Mapping[UUID, LogStatus],
) -> _Simulated:
    """Which queued sends may go, must wait or have failed, by their logs, a simulation and the balance."""
    simulated = _Simulated()
    ready = []
    for send in queued:
        if log_statuses[send.id] == LogStatus.REMOVED:
            simulated.refusals[send.id] = error_record(
                ErrorKind.REORG, "a log that this run rests on has left the chain, or changed"
            )
        elif log_statuses[send.id] != LogStatus.CONFIRMED:
            simulated.waits[send.id] = (
                "a log that this run rests on is not confirmed on the chain as it is now"
            )
        elif send.min_block > turn.head.number:
            simulated.waits[send.id] = "the node is behind this run"
        else:
            ready.append(send)
    trials = [trial_of(send) for send in ready]
    ahead = (
        [trial_of(send) for send in unmined if not send.cancel]
        if any(trial.is_intricate for trial in trials)
        else []
    )
    verdicts = await simulate(turn.node, trials, turn.head, turn.revision.project.custom_errors, ahead)
    for send, verdict in zip(ready, verdicts, strict=True):
        if isinstance(verdict, Fails):
            simulated.refusals[send.id] = simulation_error(
                replace(verdict, reason=redact_text(verdict.reason))
            )
        elif isinstance(verdict, Unclear):
            simulated.waits[send.id] = verdict.reason
        else:
            cost = await _cost(turn, send, verdict.gas_limit)
            lack = cost + (turn.network.facts.reserve if send.value else 0) - funds
            if lack > 0:
                simulated.waits[send.id] = f"the signer's balance is too low: top it up by {lack} wei or more"
            else:
                simulated.gas_limits[send.id] = verdict.gas_limit
                funds -= cost
    return simulated


async def _commit(
    db: Connection, turn: Turn, queued: Sequence[SendOfWorkflow], simulated: _Simulated, counts: _Counts
) -> Sequence[SendOfWorkflow]:
    """The sends that took a nonce, after every check that must hold at that very moment."""
    run_ids = {send.run_id for send in queued}
    await workflows.lock(db, await runs.workflow_names(db, run_ids))
    await leases.fence(db, turn.lease)
    account = await accounts.lock(db, turn.chain_id, turn.address)
    if (
        await accounts.is_frozen(db, turn.address)
        or (await definitions.load(db)).number != turn.revision.number
    ):
        return []
    first = account.next_nonce if account else None
    waits = dict(simulated.waits)
    if first is None:
        first = max(counts.mined, await sends.next_unused_nonce(db, turn.chain_id, turn.address))
        if counts.pooled > first:
            waits |= dict.fromkeys(simulated.gas_limits, "this key has unmined transactions from elsewhere")
    elif counts.pooled > first:
        await freeze(db, turn, first)
        return []
    held = await runs.lock_free(db, run_ids)
    # Read again under the locks: a run may have been paused, cancelled, orphaned or leased meanwhile.
    queued = await sends.ready_for_nonce(
        db, turn.chain_id, turn.address, BATCH, only=[send.id for send in queued if send.run_id in held]
    )
    moment = await now(db)
    limits = Limits(db, turn, queued, moment)
    grants: dict[UUID, NonceGrant] = {}
    refusals: dict[UUID, ErrorRecord] = {}
    deferrals: dict[UUID, Deferral] = {}
    for send in queued:
        error = await limits.forbid(send) or simulated.refusals.get(send.id)
        if not error and send.id in waits:
            pause = min(max((moment - send.created_at) / 10, _SOONEST_LOOK), _LATEST_LOOK)
            deferrals[send.id] = Deferral(redact_text(waits[send.id]), moment + pause)
        elif error := error or await limits.spend(send):
            refusals[send.id] = error | {"message": redact_text(error["message"])}
        else:
            grants[send.id] = NonceGrant(first + len(grants), simulated.gas_limits[send.id])
    await send_transitions.take_nonces(db, grants, turn.head.number, moment)
    await send_transitions.refuse(db, refusals)
    await send_transitions.defer(db, deferrals)
    await wake(db, [send.run_id for send in queued if send.id in refusals])
    if not grants:
        return []
    await accounts.set_next_nonce(db, turn.chain_id, turn.address, first + len(grants))
    return await sends.pending(db, turn.chain_id, turn.address, from_nonce=first)


async def send_back(db: Connection, lease: Lease, stale: Sequence[SendOfWorkflow]) -> None:
    """Has runs render their sends again, because the project or the key has changed since."""
    await leases.fence(db, lease)
    run_ids = await runs.lock_free(db, {send.run_id for send in stale})
    await sends.withdraw(db, run_ids)
    await wake(db, run_ids)
