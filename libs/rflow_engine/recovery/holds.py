"""Which payments are held, because a call that no run has may be theirs. Send loops and `recover` share this."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from rflow_chain.tokens import token_move
from rflow_engine.lineages import step_keys
from rflow_engine.recovery.unpacking import digest_of, shape_of
from rflow_engine.sends import sweeps
from rflow_journal import found, runs
from rflow_journal.base import Connection
from rflow_journal.found import FoundCall
from rflow_journal.runs import Run
from rflow_journal.sends import Send, SendOfWorkflow, payer_of
from rflow_journal.statuses import Carriage
from rflow_project.models.project import Project


def payers_of(send: Send) -> Collection[str]:
    return send.pool["members"] if send.pool else [payer_of(send)]


def recipient_of(call: FoundCall) -> str:
    move = token_move(call.data)
    return move.recipient if move else call.to


def may_vary(project: Project, send: SendOfWorkflow) -> bool:
    """Whether its step could have made another call before, since that goes by the time, a price or the like."""
    workflow = project.workflows.get(send.workflow_name)
    step_id = step_keys.step_id_of(send.step_key)
    return workflow is None or step_id not in workflow.steps_by_id or step_id in workflow.varying_steps


def trigger_block(run: Run, send: Send) -> int | None:
    """The block of the run's trigger, if that is on the send's chain."""
    return run.trigger.get("block_number") if run.trigger.get("network") == send.network else None


class OpenCalls:
    """Found calls that no run has, oldest first."""

    def __init__(self, calls: Iterable[FoundCall]) -> None:
        self._by_digest: dict[str, dict[int, FoundCall]] = defaultdict(dict)
        self._by_shape: dict[str, dict[int, FoundCall]] = defaultdict(dict)
        for call in calls:
            self._by_digest[call.digest][call.seq] = call
            self._by_shape[call.shape][call.seq] = call

    def take(self, call: FoundCall) -> None:
        del self._by_digest[call.digest][call.seq]
        del self._by_shape[call.shape][call.seq]

    def equal_to(self, send: Send) -> Iterable[FoundCall]:
        """A sweep has no amount yet, so any amount will do for it."""
        if send.sweep:
            return (call for call in self.like(send) if recipient_of(call) == send.recipient)
        return _of_payers(self._by_digest[digest_of(send.to, send.value, send.data)].values(), send)

    def like(self, send: Send) -> Iterable[FoundCall]:
        shape = shape_of(send.to, b"" if sweeps.is_of_coin(send) else send.data)
        return _of_payers(self._by_shape[shape].values(), send)


def _of_payers(calls: Iterable[FoundCall], send: Send) -> Iterable[FoundCall]:
    payers = payers_of(send)
    return (call for call in calls if call.chain_id == send.chain_id and call.payer in payers)


@dataclass(frozen=True)
class Holds:
    project: Project
    calls: OpenCalls
    runs: Mapping[UUID, Run]
    releases: Mapping[tuple[UUID, str], int]

    def suspects(self, send: SendOfWorkflow) -> Iterable[FoundCall]:
        """The calls that may be this payment, the equal ones first."""
        if send.is_carrier or send.sweep or send.is_top_up or send.carriage == Carriage.SIGNATURE:
            return
        cleared = self.releases.get((send.lineage_id, send.step_key), 0)
        yield from (call for call in self.calls.equal_to(send) if call.seq > cleared)
        if may_vary(self.project, send):
            block = trigger_block(self.runs[send.run_id], send) or 0
            own = digest_of(send.to, send.value, send.data)
            for call in self.calls.like(send):
                if call.seq > cleared and call.digest != own and (call.block_number or block) >= block:
                    yield call

    def why_held(self, send: SendOfWorkflow) -> str | None:
        call = next(iter(self.suspects(send)), None)
        if call is None:
            return None
        is_equal = call.digest == digest_of(send.to, send.value, send.data)
        what = "an equal call" if is_equal else "a call like this one, whose arguments may change with time,"
        where = call.tx_hash if call.block_number else f"the proposal at nonce {call.nonce} of {call.sender}"
        return (
            f"it is held, since {where} has {what} and no run. See `rflowctl signers recover {send.signer}`"
        )


async def held_among(db: Connection, project: Project, queued: Sequence[SendOfWorkflow]) -> dict[UUID, str]:
    """Why each of these is held, if it is."""
    if not queued or not await found.has_open_calls(db):
        return {}
    calls = await found.open_calls_like(
        db,
        {digest_of(send.to, send.value, send.data) for send in queued},
        {shape_of(send.to, send.data) for send in queued if may_vary(project, send)},
    )
    if not calls:
        return {}
    holds = await load(db, project, OpenCalls(calls), queued)
    return {send.id: why for send in queued if (why := holds.why_held(send))}


async def load(db: Connection, project: Project, calls: OpenCalls, queued: Sequence[Send]) -> Holds:
    their_runs = await runs.get_many(db, {send.run_id for send in queued})
    return Holds(project, calls, their_runs, await found.releases(db, {send.lineage_id for send in queued}))
