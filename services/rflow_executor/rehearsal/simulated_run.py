"""Drives one rehearsed run, standing in for the journal, the send loop, the indexer, approvers and the clock."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from prometheus_client import CollectorRegistry

from rflow_chain.sandbox import Effect
from rflow_chain.simulation import Trial
from rflow_engine.lineages import step_keys
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import outputs_of, project_scope, run_scope
from rflow_engine.sends import policy
from rflow_engine.sends.policy import Directory
from rflow_engine.triggers.sources import decoded_events
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.recording import RecordingEffects
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.rehearsal.past_logs import PastLogs
from rflow_executor.rehearsal.simulated_waits import conclude_wait
from rflow_executor.runner.attempt import LineageRecords, Parked
from rflow_executor.runner.driver import drive
from rflow_executor.runner.leasing import Leased
from rflow_executor.runner.stepper import ExecutorContext
from rflow_executor.runner.writer import Exit, Suspension
from rflow_executor.sending.turn import call_of
from rflow_journal.approvals import ApprovalRequest, ApprovalStatus
from rflow_journal.database import Database
from rflow_journal.run_transitions import LeaseState
from rflow_journal.runs import Run, RunStatus
from rflow_journal.sends import Send, SendStatus
from rflow_journal.steps import NewAttempt, StepAttempt
from rflow_journal.waits import Wait
from rflow_values import exact_json

# Nothing changes while a rehearsal waits, so a poll that has had this many tries is taken to its deadline.
_MOST_TRIES = 20
_NO_HASH = "0x" + "00" * 32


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
        shared = self._shared
        run = self._run
        tries = 0
        context = ExecutorContext(shared.database, self, self._recording, shared.metrics, asyncio.Event())
        while True:
            before = len(outputs_of(self.attempts))
            lease_state = LeaseState((run.workflow_name, None), True, shared.revision.number, self._now)
            record = cast(list[StepAttempt], list(self.attempts))
            records = LineageRecords(self.sends, self.approvals, self._waits)
            await drive(
                context,
                Leased(
                    run,
                    self._project.workflows[run.workflow_name],
                    shared.revision,
                    record,
                    records,
                    lease_state,
                    time.monotonic(),
                    math.inf,
                ),
            )
            await asyncio.sleep(0)  # live runs share this process
            if not isinstance(self._exit, Suspension):
                assert self._exit is not None
                return self._exit
            parking = self._exit.parking
            run.progress = exact_json.loads(exact_json.dumps(parking.progress))
            tries = tries + 1 if len(outputs_of(self.attempts)) == before else 0
            if tries > 2 * _MOST_TRIES:
                why = "it would go on waiting: its poll has no timeout, or the executor lacks a signer's key"
                return Ending(
                    run,
                    RunStatus.FAILED,
                    error_record(ErrorKind.TIMEOUT, why, step_keys.step_id_of(run.progress["step"])),
                )
            for parked in self._exit.parked:
                await self._answer(parked)
                if tries >= _MOST_TRIES and isinstance(deadline := parked.state.get("deadline"), str):
                    self._now = max(self._now, datetime.fromisoformat(deadline))
            if parking.status == RunStatus.WAITING_DELAY and parking.due_at:
                self._now = max(self._now, parking.due_at)

    async def _answer(self, parked: Parked) -> None:
        if parked.new_approval:
            self.approvals.append(
                ApprovalRequest(
                    **parked.new_approval, seq=len(self.approvals) + 1, status=ApprovalStatus.APPROVED
                )
            )
        for fields in parked.new_sends:
            self.sends.append(await self._simulate(Send(**fields, final=True)))
        for fields in parked.new_waits:
            scope = (
                project_scope(self._project, {}, self._now)
                | self._recording.scope(self._project)
                | run_scope(self._run, outputs_of(self.attempts))
            )
            self._waits.append(
                await conclude_wait(
                    Wait(**fields), self._project, self._recording, self._shared.past_logs_by_network, scope
                )
            )

    async def _simulate(self, send: Send) -> Send:
        project = self._project
        call = call_of(send)
        sandbox = self._recording.sandboxes[send.network]
        send.status = SendStatus.REFUSED
        if rules := project.signers[send.signer].policy:
            directory = await self._shared.database.transact(Directory.load, project, send.network, [call])
            if why := policy.denial(rules, directory, call):
                send.error = error_record(
                    ErrorKind.POLICY_DENIED, f"the policy of {send.signer} denies this: {why}"
                )
                return send
        effect = await sandbox.send(
            Trial(call, send.gas_limit, needs_code=bool(send.call["function"])), project.custom_errors
        )
        if not isinstance(effect, Effect):
            send.error = error_record(ErrorKind.REVERTED, f"the simulation reverted: {effect.reason}")
            return send
        head = await sandbox.head()
        output: dict[str, Any] = {
            "tx_hash": _NO_HASH,
            "block_number": head.number,
            "gas_used": effect.gas_used,
        }
        send.output = {
            **output,
            "fee": effect.gas_used * (head.base_fee or 0),
            "events": decoded_events(project, effect.logs),
        }
        send.status = SendStatus.CONFIRMED
        send.nonce = len(self.sends)
        send.block_number = head.number
        return send
