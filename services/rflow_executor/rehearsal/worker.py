"""Takes one rehearsal at a time from the journal, and plays each of its runs."""

import asyncio
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from rflow_engine.rehearsals import rehearsing
from rflow_engine.rehearsals.rehearsing import MAX_RUNS, Script
from rflow_engine.runs import claims
from rflow_engine.runs.claims import Firing, block_firing, log_firing
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import project_scope
from rflow_engine.sends.calls import totals_of
from rflow_engine.triggers.sources import LogSource
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.live import Effects
from rflow_executor.effects.recording import RecordingEffects, sandboxes_for
from rflow_executor.effects.token_decimals import with_decimals
from rflow_executor.rehearsal import reports
from rflow_executor.rehearsal.past_logs import PastLogs
from rflow_executor.rehearsal.simulated_run import RehearsalContext, SimulatedRun
from rflow_journal import rehearsals
from rflow_journal.base import now
from rflow_journal.database import DatabaseUnavailable
from rflow_journal.leases import LeaseLost
from rflow_journal.notify import Topic
from rflow_journal.rehearsals import Rehearsal, RehearsalStatus
from rflow_journal.runs import Run, RunStatus
from rflow_runtime.logs import log
from rflow_runtime.secrets import redact, redact_text
from rflow_runtime.service import Service
from rflow_values.errors import BadValue, RflowError

_REPORT_EVERY = 0.3


class RehearsalWorker:
    def __init__(self, service: Service, effects: Effects) -> None:
        self._service = service
        self._effects = effects
        self._playing: tuple[RunningRehearsal, asyncio.Task[None]] | None = None
        self._loop = service.loops.start("rehearsals", self._tick, every=2, on=[Topic.REHEARSALS])

    def stop(self) -> None:
        """Another executor starts it anew."""
        if self._playing:
            self._playing[1].cancel()

    async def _tick(self) -> bool:
        service = self._service
        if self._playing is None:
            if (rehearsal := await service.database.transact(rehearsals.take, service.lease)) is None:
                self._loop.every = 2
                return False
            running = RunningRehearsal(service, self._effects, rehearsal)
            self._playing = (running, asyncio.create_task(running.run()))
            self._loop.every = _REPORT_EVERY
            self._playing[1].add_done_callback(lambda _: self._loop.nudge())
            return False
        running, task = self._playing
        is_over = task.done()
        news = running.unwritten
        running.unwritten = []
        try:
            await service.database.transact(
                rehearsals.record,
                running.rehearsal,
                redact(news),
                None if is_over else service.lease,
                dict(running.state),
            )
        except (LeaseLost, DatabaseUnavailable):
            is_over = True
            raise
        finally:
            if is_over:
                self.stop()
                self._playing = None
        return is_over


class RunningRehearsal:
    def __init__(self, service: Service, effects: Effects, rehearsal: Rehearsal) -> None:
        self.rehearsal = rehearsal
        self.unwritten = list[dict[str, Any]]()
        self.state: dict[str, Any] = {"percent": 0}
        self._database = service.database
        self._effects = effects
        self._script = Script.model_validate(rehearsal.request)
        self._notes = dict[str, None]()

    async def run(self) -> None:
        try:
            totals = await self._play_all()
            self.state |= {
                "status": RehearsalStatus.DONE,
                "percent": 100,
                "totals": totals,
                "notes": redact(list(self._notes)),
            }
        except Exception as error:
            if not isinstance(error, RflowError):
                log.exception("a rehearsal met an internal error")
            why = (
                redact_text(str(error))
                if isinstance(error, RflowError)
                else "an internal error; see the executor's log"
            )
            self.state |= {"status": RehearsalStatus.FAILED, "error": why}

    async def _play_all(self) -> list[dict[str, Any]]:
        applied = await self._database.transact(definitions.load)
        project = rehearsing.project_for(applied.project, self._script)
        self._workflow = project.workflows[self._script.workflow]
        past_logs_by_network = {}
        for name in rehearsing.networks_of(self._workflow):
            node = self._effects.nodes.get(project, name)
            past_logs_by_network[name] = PastLogs(node, (await node.head()).number)
        shared = RehearsalContext.of(self._database, Revision(applied.number, project), past_logs_by_network)
        count = 0
        sums = []
        async for firing in self._firings(shared):
            for matrix in firing.combinations or self._workflow.combinations:
                if report := await self._play(shared, firing, matrix):
                    if (count := count + 1) > MAX_RUNS:
                        raise RflowError(
                            f"the rehearsal is past the limit of {MAX_RUNS:,} runs. Choose a shorter range."
                        )
                    self.unwritten.append(report)
                    sums += [send["call"] for send in report["sends"]]
        return await with_decimals(self._effects.nodes, project, totals_of(sums))

    async def _firings(self, shared: RehearsalContext) -> AsyncIterator[Firing]:
        project = shared.revision.project
        script = self._script
        workflow = self._workflow
        if script.from_block is None or script.to_block is None:
            heads = {name: past_logs.head for name, past_logs in shared.past_logs_by_network.items()}
            yield rehearsing.made_up_firing(project, script, heads, await self._database.transact(now))
            return
        network = rehearsing.network_of_range(workflow, script)
        first = script.from_block
        past_logs = shared.past_logs_by_network[network]
        if first > (last := min(script.to_block, past_logs.head)):
            raise RflowError(f"{network} is only at block {past_logs.head}")
        for trigger, combinations in workflow.block_triggers:
            for number in (
                range(-(-first // trigger.every) * trigger.every, last + 1, trigger.every)
                if trigger.network == network
                else ()
            ):
                self.state["percent"] = 100 * (number - first) // (last + 1 - first)
                yield block_firing(project.networks[network].chain_id, network, number, combinations)
        sources = [
            (await past_logs.with_children(LogSource.of(project, form)), own)
            for form, own in workflow.event_triggers
            if form.network == network
        ]
        async for page in past_logs.pages([source for source, _ in sources], first, last):
            for identity, heard in page.logs:
                self.state["percent"] = 100 * (heard.block_number - first) // (last + 1 - first)
                if firing := log_firing(identity, heard, sources):
                    yield firing
            self.state["percent"] = 99 * (page.last_block + 1 - first) // (last + 1 - first)

    async def _play(
        self, shared: RehearsalContext, firing: Firing, matrix: dict[str, Any]
    ) -> dict[str, Any] | None:
        project = shared.revision.project
        effects = self._effects
        name = self._script.workflow
        run_id = uuid4()
        sandboxes = await sandboxes_for(
            effects, project, set(shared.past_logs_by_network), firing.trigger, self._notes
        )
        recording = RecordingEffects(
            effects.variables,
            effects.http,
            effects.nodes,
            effects.keys,
            self._script.mocks,
            self._notes,
            sandboxes,
        )
        moment = firing.happened_at
        if moment is None:
            header = await effects.nodes.get(project, firing.trigger["network"]).header(
                firing.trigger["block_number"]
            )
            moment = datetime.fromtimestamp(header.timestamp, UTC)
        run = Run(
            id=run_id,
            lineage_id=run_id,
            workflow_name=name,
            defined_as=name,
            revision=shared.revision.number,
            trigger_key=claims.trigger_key(firing.identity, matrix),
            trigger=firing.trigger,
            matrix=matrix or None,
            status=RunStatus.RUNNING,
            life=0,
            triggered_at=moment,
        )
        simulated = SimulatedRun(shared, recording, run)
        ending = self._refusal(shared, recording, firing, run) or await simulated.play()
        if ending.rolls_back:
            self._notes["a run that fails would be rolled back, and compensations are not rehearsed"] = None
        for network, sandbox in sandboxes.items():
            if sandbox.shortfall:
                self._notes[
                    f"the node of {network} refused eth_simulateV1 ({sandbox.shortfall}), "
                    "so each send and read was tried alone: "
                    "one that needs an earlier send may fail here, "
                    "one that an earlier send would break may pass, and no events are shown"
                ] = None
        comparison = await self._database.transact(reports.compare, ending, simulated.sends)
        is_of_note = (
            ending.status != RunStatus.SKIPPED or comparison["live_run_id"] or self._script.from_block is None
        )
        return reports.report_of(ending, simulated, recording) | comparison if is_of_note else None

    def _refusal(
        self, shared: RehearsalContext, recording: RecordingEffects, firing: Firing, run: Run
    ) -> Ending | None:
        """What the claim gate would make of it, if not a run."""
        if firing.undecodable:
            return Ending(run, RunStatus.DEAD_LETTER, error_record(ErrorKind.UNDECODABLE, firing.undecodable))
        project = shared.revision.project
        scope = (
            project_scope(project, {}, run.triggered_at)
            | recording.scope(project)
            | {"trigger": run.trigger, "matrix": run.matrix or {}}
        )
        try:
            return None if claims.passes_filter(self._workflow, scope) else Ending(run, RunStatus.SKIPPED)
        except BadValue as error:
            return Ending(run, RunStatus.DEAD_LETTER, error_record(ErrorKind.EXPRESSION, str(error)))
