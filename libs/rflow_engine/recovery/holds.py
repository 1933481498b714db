"""Which payments are held, because a call that no run has may be theirs. Send loops and `recover` share this."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from uuid import UUID

from rflow_chain.tokens import token_move
from rflow_engine.lineages import step_keys
from rflow_engine.recovery.unpacking import digest_of, shape_of
from rflow_engine.sends import sweeps
from rflow_engine.workflows import definitions
from rflow_journal import found, revisions, runs, seals
from rflow_journal.base import Connection
from rflow_journal.found import FoundCall
from rflow_journal.runs import Run
from rflow_journal.sends import HELD, Send, SendOfWorkflow, payer_of
from rflow_journal.statuses import Carriage
from rflow_project.models.project import Project


def payers_of(send: Send) -> Collection[str]:
    return send.pool["members"] if send.pool else [payer_of(send)]


def recipient_of(call: FoundCall) -> str:
    move = token_move(call.data)
    return move.recipient if move else call.to


def trigger_block(run: Run, send: Send) -> int | None:
    """The block of the run's trigger, if that is on the send's chain."""
    return run.trigger.get("block_number") if run.trigger.get("network") == send.network else None


class OpenCalls:
    """Found calls that no run has, oldest first. Each may be another signer's, since the file may have changed."""

    def __init__(self, calls: Iterable[FoundCall]) -> None:
        self._groups: dict[tuple[int, str], dict[int, FoundCall]] = defaultdict(dict)
        for call in calls:
            for likeness in (call.digest, call.shape, ""):
                self._groups[call.chain_id, likeness][call.seq] = call

    def take(self, call: FoundCall) -> None:
        for likeness in (call.digest, call.shape, ""):
            del self._groups[call.chain_id, likeness][call.seq]

    def equal_to(self, send: Send) -> Iterable[FoundCall]:
        """A sweep has no amount yet, so any amount will do for it."""
        if send.sweep:
            return (call for call in self.like(send) if recipient_of(call) == send.recipient)
        return self._groups[send.chain_id, digest_of(send.to, send.value, send.data)].values()

    def like(self, send: Send) -> Iterable[FoundCall]:
        return self._groups[
            send.chain_id, shape_of(send.to, b"" if sweeps.is_of_coin(send) else send.data)
        ].values()

    def on_chain_of(self, send: Send) -> Iterable[FoundCall]:
        return self._groups[send.chain_id, ""].values()


@dataclass(frozen=True)
class Holds:
    project: Project
    project_then: Project  # as the journal had it when the oldest open call was made
    calls: OpenCalls
    runs: Mapping[UUID, Run]
    releases: Mapping[tuple[UUID, str], int]
    last_blocks: Mapping[int, int | None]
    restored_at: datetime | None

    def _varies(self, send: SendOfWorkflow) -> bool:
        """Whether its call goes by the time, a price or the like."""
        workflow = self.project.workflows.get(send.workflow_name)
        step_id = step_keys.step_id_of(send.step_key)
        return workflow is None or step_id not in workflow.steps_by_id or step_id in workflow.varying_steps

    def _is_edited(self, send: SendOfWorkflow) -> bool:
        then = self.project_then
        now = self.project
        return then is not now and (
            (then.vars, then.addresses) != (now.vars, now.addresses)
            or then.workflows.get(send.workflow_name) != now.workflows.get(send.workflow_name)
        )

    def _other_forms(self, send: SendOfWorkflow) -> Iterable[FoundCall]:
        """The calls that its step may have made in place of this one, those most like it first."""
        varies = self._varies(send)
        if not (varies or self._is_edited(send)):
            return ()
        run = self.runs[send.run_id]
        block = trigger_block(run, send)
        if block is not None and block > (self.last_blocks.get(send.chain_id) or 0):
            return (call for call in self.calls.like(send) if call.block_number is None)
        if block is not None or (self.restored_at and run.triggered_at < self.restored_at):
            return chain(self.calls.like(send), self.calls.on_chain_of(send))
        if (workflow := self.project.workflows.get(send.workflow_name)) and workflow.timetable:
            return (
                call for call in self.calls.like(send) if call.time is None or call.time >= run.triggered_at
            )
        # Nothing says how old a request is, or a trigger on another chain.
        return (call for call in self.calls.like(send) if varies or recipient_of(call) == send.recipient)

    def suspects(self, send: SendOfWorkflow) -> Iterable[FoundCall]:
        """The calls that may be this payment, the equal ones first. One may come more than once."""
        if send.is_carrier or send.sweep or send.is_top_up or send.carriage == Carriage.SIGNATURE:
            return ()
        cleared = self.releases.get((send.lineage_id, send.step_key), 0)
        return (
            call for call in chain(self.calls.equal_to(send), self._other_forms(send)) if call.seq > cleared
        )

    def why_held(self, send: SendOfWorkflow) -> str | None:
        call = next(iter(self.suspects(send)), None)
        if call is None:
            return None
        where = call.tx_hash if call.block_number else f"the proposal at nonce {call.nonce} of {call.sender}"
        what = "a call and no run, and this one may have changed with the time, a price or the file"
        if call.digest == digest_of(send.to, send.value, send.data):
            what = "an equal call and no run"
        return f"{HELD}{where} has {what}. See `rflowctl signers recover {send.signer}`"


async def load(db: Connection, project: Project, calls: Iterable[FoundCall], queued: Sequence[Send]) -> Holds:
    restored_at = await seals.restored_at(db)
    then = await found.first_open_at(db) or restored_at
    return Holds(
        project,
        (await definitions.load(db, await revisions.number_at(db, then))).project if then else project,
        OpenCalls(calls),
        await runs.get_many(db, {send.run_id for send in queued}),
        await found.releases(db, {send.lineage_id for send in queued}),
        await found.last_blocks(db),
        restored_at,
    )
