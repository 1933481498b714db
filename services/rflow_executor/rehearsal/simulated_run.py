"""Drives one rehearsed run, standing in for the journal, approvers and the clock."""

import asyncio
import math
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from eth_utils.crypto import keccak
from prometheus_client import CollectorRegistry

from rflow_chain.hexes import to_hex
from rflow_engine.lineages import step_keys
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.history import History
from rflow_engine.memory.base import Found
from rflow_engine.runs import concurrency
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import project_scope, run_scope
from rflow_engine.sends import policy, pools, sweeps
from rflow_engine.sends.policy import Directory
from rflow_engine.sets import members
from rflow_engine.sets.members import Finder
from rflow_engine.triggers.firings import Firing, passes_filter
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.recording import RecordingEffects
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.rehearsal import records
from rflow_executor.rehearsal.simulated_memory import SimulatedMemory
from rflow_executor.runner.attempt import Parked
from rflow_executor.runner.context import Decision, ExecutorContext
from rflow_executor.runner.driver import drive
from rflow_executor.runner.leasing import Leased
from rflow_executor.runner.records import LineageRecords
from rflow_executor.runner.writer import Exit, Suspension
from rflow_journal.address_sets import Member
from rflow_journal.approvals import ApprovalRequest
from rflow_journal.documents import ErrorRecord, SendOutput, SignatureOutput
from rflow_journal.rollbacks import Rollback
from rflow_journal.run_leases import LeaseState
from rflow_journal.runs import Run
from rflow_journal.sends import NewSend, Send
from rflow_journal.statuses import RunStatus
from rflow_journal.steps import NewAttempt
from rflow_journal.stored_values import Address
from rflow_journal.waits import NewWait, Wait, WaitResult
from rflow_project.expressions import set_questions
from rflow_project.expressions.set_questions import Question
from rflow_project.models.project import Project
from rflow_values import exact_json
from rflow_values.errors import BadValue

_Result = TypeVar("_Result")

# Nothing changes while a rehearsal waits, so a poll that has had this many tries is taken to its deadline.
_MOST_TRIES = 20


class _UncountedMetrics(ExecutorMetrics):
    def settled(self, ending: Ending) -> None:
        pass


_METRICS = _UncountedMetrics(CollectorRegistry())


class Surroundings(Protocol):
    """What stands in for the send loop, the indexer and the stored state."""

    async def send(self, send: NewSend) -> tuple[SendOutput | None, ErrorRecord | None]: ...

    async def directory(self, send: NewSend) -> Directory: ...

    async def holdings(self, sweep: NewSend) -> int | None:
        """What the sweep's address holds of its token, or None if that is no token."""

    async def find_members(self, questions: Collection[Question]) -> dict[Question, Member]: ...

    async def wait(self, wait: NewWait, scope: dict[str, Any]) -> WaitResult: ...

    async def state(self, address: Address) -> Found | None: ...


class SimulatedRun:
    def __init__(
        self, revision: Revision, recording: RecordingEffects, surroundings: Surroundings, run: Run
    ) -> None:
        self.attempts: list[NewAttempt] = []
        self.sends: list[Send] = []
        self.approvals: list[ApprovalRequest] = []
        self._waits: list[Wait] = []
        self._rollbacks: list[Rollback] = []
        self._records = LineageRecords(approvals=self.approvals, waits=self._waits)
        self._revision = revision
        self._workflow = revision.project.workflows[run.workflow_name]
        self._recording = recording
        self._surroundings = surroundings
        self._memory = SimulatedMemory(recording, surroundings.state, surroundings.find_members)
        self._run = run
        self._now = run.triggered_at
        self._exit: Exit | None = None

    @property
    def outputs(self) -> Mapping[str, Any]:
        return self._records.outputs

    async def commit(self, leased: Leased, attempts: Sequence[NewAttempt], exit: Exit | None = None) -> None:
        self.attempts += attempts
        self._exit = exit

    async def decide(self, leased: Leased, decision: Decision[_Result]) -> _Result:
        result, attempts = await decision(self._memory)
        self.attempts += attempts
        return result

    async def revision(self, number: int) -> Revision:
        return self._revision

    async def find_members(self, questions: Collection[Question]) -> dict[Question, Member]:
        return await self._memory.find_members(questions)

    async def account(self, run: Run) -> LineageAccount:
        history = History(
            runs=[run],
            attempts=[records.finished(attempt, self._now) for attempt in self.attempts],
            sends=self.sends,
            rollbacks=self._rollbacks,
            approvals=self.approvals,
            written={(run.revision, run.defined_as): self._workflow},
        )
        return LineageAccount(history)

    async def last_rollback(self, run: Run) -> Rollback:
        return self._rollbacks[-1]

    async def count_loss_ahead(self, run: Run) -> bool:
        return True

    async def roll_back(self, failure: Ending) -> Ending:
        """How the run ends after the compensations that its failure asks for."""
        self._rollbacks.append(records.rollback_of(failure, self._now))
        self._run = replace(self._run, status=RunStatus.ROLLING_BACK, error=failure.error, progress=None)
        return await self.play()

    async def play(self) -> Ending:
        """How the run ends, with each thing that it parks for answered at once."""
        context = ExecutorContext(self, self._recording, _METRICS, asyncio.Event())
        tries = 0
        while True:
            before = len(self._records.outputs)
            await drive(context, self._lease())
            await asyncio.sleep(0)  # live runs share this process
            if not isinstance(self._exit, Suspension):
                assert self._exit is not None
                return self._exit
            parking = self._exit.parking
            self._run = replace(self._run, progress=exact_json.loads(exact_json.dumps(parking.progress)))
            tries = tries + 1 if len(self._records.outputs) == before else 0
            if tries > 2 * _MOST_TRIES:
                why = parking.progress["hitch"] or "its poll or its signal has no timeout"
                step_id = step_keys.step_id_of(parking.progress["step"])
                error = error_record(ErrorKind.TIMEOUT, f"it would go on waiting: {why}", step_id)
                return Ending(self._run, RunStatus.FAILED, error)
            for parked in self._exit.parked:
                await self._answer(parked)
                if tries >= _MOST_TRIES and parked.gives_up_at:
                    self._now = max(self._now, parked.gives_up_at)
            is_answered = any(
                each.new_sends or each.new_approval or each.new_delay for each in self._exit.parked
            )
            if parking.due_at and not is_answered:
                self._now = max(self._now, parking.due_at)

    def _lease(self) -> Leased:
        return Leased(
            run=self._run,
            began=self._workflow,
            revision=self._revision,
            records=self._records,
            lease_state=LeaseState(self._run.workflow_name, None, True, self._revision.number, self._now),
            lease_state_at=time.monotonic(),
            valid_until=math.inf,
        )

    async def _answer(self, parked: Parked) -> None:
        project = self._revision.project
        if parked.new_approval:
            self.approvals.append(records.approved(parked.new_approval, len(self.approvals) + 1, self._now))
        if parked.new_delay and self._run.progress:
            self._recording.notes[
                "a delay does not move the chain's clock, so a call that needs it to may fail here"
            ] = None
            self._now = max(self._now, parked.new_delay.until)
            self._run = replace(self._run, progress=self._run.progress | {"not_before": None})
        for send in parked.new_sends:
            self.sends.append(await self._decided(send))
            self._records.note([], self.sends[-1:])
        for wait in parked.new_waits:
            scope = (
                project_scope(project, {}, self._now)
                | self._recording.scope(project)
                | run_scope(self._run, self._records.outputs)
            )
            self._waits.append(records.concluded(wait, await self._surroundings.wait(wait, scope), self._now))

    async def _decided(self, send: NewSend) -> Send:
        """The send as it ends. Of a pool, the first member that can make it does."""
        directory = await self._surroundings.directory(send)
        if send.sweep:
            self._recording.notes["a sweep is played without its fee and its gas money"] = None
            held = await self._surroundings.holdings(send)
            if held is None:
                return records.decided(send, len(self.sends), self._now, None, sweeps.no_token(send))
            send = sweeps.with_amount(send, sweeps.amount_to_move(send, held, 0))
            if not sweeps.amount_of(send):
                return records.decided(send, len(self.sends), self._now, None, sweeps.nothing_to_move())
        for member in send.pool["members"] if send.pool and pools.may_move(send) else [send.sender]:
            tried = replace(send, sender=member)
            output = None
            refusals = (policy.refusal(tried, signer, directory) for signer in policy.signers_of(tried))
            if error := next(filter(None, refusals), None):
                continue
            output, error = (
                (self._unsigned(tried), None)
                if "signs" in send.call
                else await self._surroundings.send(tried)
            )
            if output:
                break
        if output and send.sweep:
            output["amount"] = sweeps.amount_of(send)
        return records.decided(tried, len(self.sends), self._now, output, error)

    def _unsigned(self, send: NewSend) -> Any:
        self._recording.notes["nothing is really signed, so a step that spends a signature fails here"] = None
        return SignatureOutput(signature=to_hex(bytes(65)), hash=to_hex(keccak(send.data)))


async def refusal(
    project: Project, recording: RecordingEffects, finder: Finder, firing: Firing, run: Run
) -> Ending | None:
    """How the claim gate would end the run, or None if it would let it go."""
    if firing.undecodable:
        return Ending(run, RunStatus.DEAD_LETTER, error_record(ErrorKind.UNDECODABLE, firing.undecodable))
    if firing.held_for:
        return Ending(run, RunStatus.DEAD_LETTER, firing.held_for)
    scope = (
        project_scope(project, {}, run.triggered_at)
        | recording.scope(project)
        | {"trigger": run.trigger, "matrix": run.matrix or {}}
    )
    tests = set_questions.tests_in(project.workflows[run.workflow_name].trigger.condition)
    scope |= await members.with_answers(finder, project, tests, [scope])
    try:
        if passes := passes_filter(project.workflows[run.workflow_name], scope):
            concurrency.key_of(project.workflows[run.workflow_name], scope)
    except BadValue as error:
        return Ending(run, RunStatus.DEAD_LETTER, error_record(ErrorKind.EXPRESSION, str(error)))
    return None if passes else Ending(run, RunStatus.SKIPPED)
