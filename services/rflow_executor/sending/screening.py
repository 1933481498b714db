"""The checks that every payment passes at the moment that it goes past recall, whatever carries it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from uuid import UUID

from rflow_chain.simulation import Fails, Passes, Verdict
from rflow_engine.recovery import screening as recovery_screening
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends import pools
from rflow_engine.sends.trials import simulation_error
from rflow_engine.workflows import definitions
from rflow_executor.sending.canonical_check import LogStatus
from rflow_executor.sending.limits import Limits, Refusal
from rflow_executor.sending.turn import BaseTurn, wake
from rflow_journal import account_sends, accounts, leases, runs, send_transitions, sends, workflows
from rflow_journal.accounts import Account
from rflow_journal.base import Connection
from rflow_journal.documents import ErrorRecord
from rflow_journal.leases import Lease
from rflow_journal.send_transitions import Deferral
from rflow_journal.sends import Send, SendOfWorkflow, payer_of
from rflow_runtime.secrets import redact_text

# A send that has been parked for long is tried less often, so that a crowd of them cannot keep out newer ones.
_SOONEST_LOOK = timedelta(seconds=1)
_LATEST_LOOK = timedelta(seconds=30)


@dataclass
class Objections:
    """What the chain says against queued sends."""

    refusals: dict[UUID, Refusal] = field(default_factory=dict)
    waits: dict[UUID, str] = field(default_factory=dict)
    lacks: dict[UUID, int] = field(
        default_factory=dict
    )  # the wei that a sweep needs, which `gas_from` may send

    def unless_cause_fails(
        self, queued: Sequence[SendOfWorkflow], log_statuses: Mapping[UUID, LogStatus], head: int | None
    ) -> list[SendOfWorkflow]:
        """Those of the sends whose causes stand, after noting the others."""
        for send in queued:
            if log_statuses[send.id] == LogStatus.REMOVED:
                why = "a log that this run rests on has left the chain, or changed"
                self.refusals[send.id] = Refusal(error_record(ErrorKind.REORG, why), is_for_all=True)
            elif log_statuses[send.id] != LogStatus.CONFIRMED:
                self.waits[send.id] = (
                    "a log that this run rests on is not confirmed on the chain as it is now"
                )
            elif head is not None and send.min_block > head:
                self.waits[send.id] = "the node is behind this run"
        return [send for send in queued if send.id not in self.refusals and send.id not in self.waits]

    def passes(self, verdict: Verdict, tried: Iterable[Send]) -> bool:
        """Whether a simulation lets these sends go. If not, that is noted."""
        for send in tried:
            if isinstance(verdict, Fails):
                error = simulation_error(replace(verdict, reason=redact_text(verdict.reason)))
                self.refusals[send.id] = Refusal(error, is_for_all=False)
            elif not isinstance(verdict, Passes):
                self.waits[send.id] = verdict.reason
        return isinstance(verdict, Passes)


async def lock_account(db: Connection, turn: BaseTurn, queued: Sequence[Send]) -> Account | None:
    """The turn's account, locked after the sends' workflows."""
    await workflows.lock(db, await runs.workflow_names(db, {send.run_id for send in queued}))
    await leases.fence(db, turn.lease)
    return await accounts.lock(db, turn.chain_id, turn.address)


async def screen(
    db: Connection, turn: BaseTurn, queued: Sequence[SendOfWorkflow], objections: Objections, moment: datetime
) -> set[UUID]:
    """The sends that may go now, and that from here on count against the limits. The caller has locked the account.

    The others are refused, deferred, passed to another member of their pool, or left as they are.
    """
    frozen = await accounts.frozen(db)
    if turn.address in frozen or (await definitions.load(db)).number != turn.revision.number:
        return set()
    held = await runs.lock_free(db, {send.run_id for send in queued})
    # Read again under the locks: a run may have been paused, cancelled, orphaned or leased meanwhile.
    ready = await account_sends.still_ready(db, [send.id for send in queued if send.run_id in held])
    queued = [send for send in queued if send.id in ready and payer_of(send) not in frozen]
    limits = Limits(db, turn, queued, moment)
    refusals: dict[UUID, Refusal] = {}
    queued = await _without_those_made_before(db, turn, queued, moment)
    waits: dict[UUID, str] = {}
    for send in queued:
        refusal = await limits.forbid(send) or objections.refusals.get(send.id)
        if not refusal and send.is_top_up and send.to in frozen:
            waits[send.id] = "the signer of the address that it is for is frozen"
        elif not refusal and send.id in objections.waits:
            waits[send.id] = redact_text(objections.waits[send.id])
        elif refusal := refusal or await limits.spend(send):
            refusals[send.id] = refusal
    if stopped := [send for send in queued if send.id in refusals or send.id in waits]:
        await _stop(db, stopped, refusals, waits, moment)
    return {send.id for send in queued} - {send.id for send in stopped}


async def _without_those_made_before(
    db: Connection, turn: BaseTurn, queued: Sequence[SendOfWorkflow], moment: datetime
) -> list[SendOfWorkflow]:
    """One that is held is not passed on, since no other member of its pool may make it either."""
    screened = await recovery_screening.screen(db, turn.project, queued, redact_text)
    held = screened.held
    await send_transitions.defer(
        db, {send.id: deferral(send, held[send.id], moment) for send in queued if send.id in held}
    )
    await wake(db, [send.run_id for send in screened.adopted])
    gone = {*held, *(send.id for send in screened.adopted)}
    return [send for send in queued if send.id not in gone]


async def _stop(
    db: Connection,
    stopped: Sequence[Send],
    refusals: Mapping[UUID, Refusal],
    waits: Mapping[UUID, str],
    moment: datetime,
) -> None:
    """Refuses or defers each of these sends, unless another member of its pool has yet to be asked."""
    for_others = {
        send.id: send
        for send in stopped
        if pools.may_move(send) and not (send.id in refusals and refusals[send.id].is_for_all)
    }
    declined_by_all = await pools.pass_on(db, list(for_others.values()), waits)
    errors: dict[UUID, ErrorRecord] = {}
    deferrals: dict[UUID, Deferral] = {}
    for send in stopped:
        if send.id in for_others and send.id not in declined_by_all:
            continue
        if why := declined_by_all.get(send.id) or waits.get(send.id):
            deferrals[send.id] = deferral(send, why, moment)
        else:
            error = refusals[send.id].error
            errors[send.id] = error | {"message": redact_text(error["message"] + _whose_refusal(send))}
    await send_transitions.refuse(db, errors)
    await send_transitions.defer(db, deferrals)
    await wake(db, [send.run_id for send in stopped if send.id in errors and not send.is_carrier])


def deferral(send: Send, why: str | None, moment: datetime) -> Deferral:
    return Deferral(why, moment + min(max((moment - send.created_at) / 10, _SOONEST_LOOK), _LATEST_LOOK))


def _whose_refusal(send: Send) -> str:
    """Says so if other members of its pool have refused it too, perhaps for other reasons."""
    if not (send.pool and send.pool["passed_over"]):
        return ""
    names = send.pool["members"]
    others = ", ".join(names[each] for each in send.pool["passed_over"])
    return f" (for {names[send.sender]}; before it, the balance or the policy of {others} did not allow it)"


async def current(turn: BaseTurn, queued: Sequence[SendOfWorkflow], *, has_key: bool) -> list[SendOfWorkflow]:
    """The sends that were rendered under the turn's project, after sending the others back."""
    if stale := [send for send in queued if send.revision != turn.revision.number or not has_key]:
        await turn.database.transact(send_back, turn.lease, stale)
    return [send for send in queued if send.revision == turn.revision.number and has_key]


async def send_back(db: Connection, lease: Lease, stale: Sequence[SendOfWorkflow]) -> None:
    """Has runs render their sends again, because the project or the key has changed since."""
    await leases.fence(db, lease)
    run_ids = await runs.lock_free(db, {send.run_id for send in stale})
    await sends.withdraw(db, run_ids)
    await wake(db, run_ids)
