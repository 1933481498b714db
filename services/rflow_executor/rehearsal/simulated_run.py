"""Drives one rehearsed run, standing in for the journal, the send loop, the indexer, approvers and the clock."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from prometheus_client import CollectorRegistry

from rflow_chain.simulation import Fails
from rflow_engine.lineages import step_keys
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import project_scope, run_scope
from rflow_engine.sends import policy
from rflow_engine.sends.events import decoded_events
from rflow_engine.sends.policy import Directory
from rflow_engine.sends.proof import call_of, simulation_error, trial_of
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.recording import RecordingEffects
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.rehearsal import records
from rflow_executor.rehearsal.past_logs import PastLogs
from rflow_executor.rehearsal.simulated_waits import conclude_wait
from rflow_executor.runner.attempt import Parked
from rflow_executor.runner.driver import drive
from rflow_executor.runner.leasing import Leased
from rflow_executor.runner.records import LineageRecords
from rflow_executor.runner.stepper import ExecutorContext
from rflow_executor.runner.writer import Exit, Suspension
from rflow_journal.approvals import ApprovalRequest
from rflow_journal.database import Database
from rflow_journal.documents import SendOutput
from rflow_journal.run_transitions import LeaseState
from rflow_journal.runs import Run
from rflow_journal.sends import NewSend, Send
from rflow_journal.statuses import RunStatus
from rflow_journal.steps import NewAttempt
from rflow_journal.waits import Wait
from rflow_project.models.events import NO_HASH
from rflow_values import exact_json

# Nothing changes while a rehearsal waits, so a poll that has had this many tries is taken to its deadline.
_MOST_TRIES = 20


class _UncountedMetrics(ExecutorMetrics):
    def settled(self, ending: Ending) -> None:
        pass


@dataclass(frozen=True)
class RehearsalContext:
    """What the runs of one rehearsal share."""

    database: Database
    revision: Revision
    past_logs_by_network: dict[str, PastLogs]
    metrics: ExecutorMetrics

    @classmethod
    def of(
        cls, database: Database, revision: Revision, past_logs_by_network: dict[str, PastLogs]
    ) -> "RehearsalContext":
        return cls(database, revision, past_logs_by_network, _UncountedMetrics(CollectorRegistry()))


class SimulatedRun:
    def __init__(self, shared: RehearsalContext, recording: RecordingEffects, run: Run) -> None:
        self.attempts: list[NewAttempt] = []
        self.sends: list[Send] = []
        self.approvals: list[ApprovalRequest] = []
        self._waits: list[Wait] = []
        self._records = LineageRecords(approvals=self.approvals, waits=self._waits)
        self._shared = shared
        self._recording = recording
        self._run = run
        self._now = run.triggered_at
        self._project = shared.revision.project
        self._exit: Exit | None = None

    async def commit(self, leased: Leased, attempts: Sequence[NewAttempt], exit: Exit | None = None) -> None:
        self.attempts += attempts
        self._exit = exit

    async def play(self) -> Ending:
        """How the run ends, with each thing that it parks for answered at once."""
        context = ExecutorContext(
            self._shared.database, self, self._recording, self._shared.metrics, asyncio.Event()
        )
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
                why = "it would go on waiting: its poll has no timeout, or the executor lacks a signer's key"
                error = error_record(ErrorKind.TIMEOUT, why, step_keys.step_id_of(parking.progress["step"]))
                return Ending(self._run, RunStatus.FAILED, error)
            for parked in self._exit.parked:
                await self._answer(parked)
                if tries >= _MOST_TRIES and parked.gives_up_at:
                    self._now = max(self._now, parked.gives_up_at)
            if parking.status == RunStatus.WAITING_DELAY and parking.due_at:
                self._now = max(self._now, parking.due_at)

    def _lease(self) -> Leased:
        revision = self._shared.revision
        return Leased(
            run=self._run,
            began=self._project.workflows[self._run.workflow_name],
            revision=revision,
            records=self._records,
            lease_state=LeaseState(self._run.workflow_name, None, True, revision.number, self._now),
            lease_state_at=time.monotonic(),
            valid_until=math.inf,
        )

    async def _answer(self, parked: Parked) -> None:
        if parked.new_approval:
            self.approvals.append(records.approved(parked.new_approval, len(self.approvals) + 1, self._now))
        for send in parked.new_sends:
            self.sends.append(await self._simulate(send))
            self._records.note([], self.sends[-1:])
        for wait in parked.new_waits:
            scope = (
                project_scope(self._project, {}, self._now)
                | self._recording.scope(self._project)
                | run_scope(self._run, self._records.outputs)
            )
            result = await conclude_wait(
                wait, self._project, self._recording, self._shared.past_logs_by_network, scope
            )
            self._waits.append(records.concluded(wait, result, self._now))

    async def _simulate(self, send: NewSend) -> Send:
        """The send as the policy and the sandbox decide it."""
        project = self._project
        call = call_of(send)
        sandbox = self._recording.sandboxes[send.network]
        decided = partial(records.decided, send, len(self.sends), self._now)
        if rules := project.signers[send.signer].policy:
            directory = await self._shared.database.transact(Directory.load, project, send.network, [call])
            if why := policy.denial(rules, directory, call):
                return decided(error=policy.denied(send.signer, why))
        effect = await sandbox.send(trial_of(send), project.custom_errors)
        if isinstance(effect, Fails):
            return decided(error=simulation_error(effect))
        head = await sandbox.head()
        output = SendOutput(
            tx_hash=NO_HASH,
            block_number=head.number,
            gas_used=effect.gas_used,
            fee=effect.gas_used * (head.base_fee or 0),
            events=decoded_events(project, effect.logs or ()),
        )
        return decided(output=output)
