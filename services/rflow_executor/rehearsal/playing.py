"""Plays each run of one rehearsal."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from rflow_engine.rehearsals import rehearsing
from rflow_engine.rehearsals.rehearsing import MAX_RUNS, Script
from rflow_engine.runs.scope import project_scope
from rflow_engine.sends.calls import totals_of
from rflow_engine.triggers import firings
from rflow_engine.triggers.activity import hearing
from rflow_engine.triggers.firings import Firing, block_firing, log_firing
from rflow_engine.triggers.sources import LogSource
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.live import Effects
from rflow_executor.effects.recording import RecordingEffects, sandboxes_for
from rflow_executor.effects.token_decimals import with_decimals
from rflow_executor.rehearsal import records, reports
from rflow_executor.rehearsal.past_logs import PastLogs
from rflow_executor.rehearsal.simulated_chain import RehearsalContext, SimulatedChain
from rflow_executor.rehearsal.simulated_run import SimulatedRun, refusal
from rflow_journal import runs
from rflow_journal.base import now
from rflow_journal.documents import RunReport, TokenTotal
from rflow_journal.rehearsals import Rehearsal, RehearsalProgress
from rflow_journal.statuses import RehearsalStatus, RunStatus
from rflow_runtime.logs import log
from rflow_runtime.secrets import redact, redact_text
from rflow_runtime.service import Service
from rflow_values.errors import BadValue, RflowError
from rflow_values.time_share import TimeShare


class RunningRehearsal:
    def __init__(self, service: Service, effects: Effects, rehearsal: Rehearsal) -> None:
        self.rehearsal = rehearsal
        self.unwritten = list[RunReport]()
        self.progress = RehearsalProgress()
        self._database = service.database
        self._effects = effects
        self._script = Script.model_validate(rehearsal.request)
        self._notes = dict[str, None]()

    async def run(self) -> None:
        try:
            totals = await self._play_all()
            self.progress = RehearsalProgress(
                RehearsalStatus.DONE, 100, notes=redact(list(self._notes)), totals=totals
            )
        except Exception as error:
            if not isinstance(error, RflowError):
                log.exception("a rehearsal met an internal error")
            why = (
                redact_text(str(error))
                if isinstance(error, RflowError)
                else "an internal error; see the executor's log"
            )
            self.progress = replace(self.progress, status=RehearsalStatus.FAILED, error=why)

    async def _play_all(self) -> list[TokenTotal]:
        """The totals of all that the runs would send, after playing each."""
        applied = await self._database.transact(definitions.load)
        project = rehearsing.project_for(applied.project, self._script)
        self._workflow = project.workflows[self._script.workflow]
        past_logs_by_network = {}
        for name in rehearsing.networks_of(self._workflow):
            node = self._effects.nodes.get(project, name)
            past_logs_by_network[name] = PastLogs(node, (await node.head()).number)
        shared = RehearsalContext(self._database, Revision(applied.number, project), past_logs_by_network)
        count = 0
        sums = []
        async for firing, matrix in self._candidates(shared):
            if report := await self._play(shared, firing, matrix):
                _check_count(count := count + 1)
                self.unwritten.append(report)
                sums += [send["call"] for send in report["sends"]]
        return await with_decimals(self._effects.nodes, project, totals_of(sums))

    async def _candidates(self, shared: RehearsalContext) -> AsyncIterator[tuple[Firing, dict[str, Any]]]:
        """Each firing with each of its combinations. They are counted before any is played, where that can be done."""
        workflow = self._workflow
        pairs = (
            (firing, matrix)
            async for firing in self._firings(shared)
            for matrix in firing.combinations or workflow.combinations
        )
        if self._script.from_block is None or {"now", "signers", "in_set"} & set(
            workflow.names_used_when_claiming
        ):
            async for pair in pairs:
                yield pair
            return
        scope = project_scope(shared.revision.project, {}, await self._database.transact(now))
        share = TimeShare()
        passed = []
        async for firing, matrix in pairs:
            await share.pace()
            self.progress = RehearsalProgress(percent=0)
            with suppress(BadValue):  # then it gets a run, which fails
                if not (
                    firing.undecodable
                    or firing.held_for
                    or firings.passes_filter(workflow, scope | {"trigger": firing.trigger, "matrix": matrix})
                    or await self._had_live_run(firing, matrix)
                ):
                    continue
            passed.append((firing, matrix))
            _check_count(len(passed))
        for done, pair in enumerate(passed):
            self.progress = RehearsalProgress(percent=100 * done // len(passed))
            yield pair

    async def _had_live_run(self, firing: Firing, matrix: dict[str, Any]) -> bool:
        """Then the report must say that `where` now passes it over."""
        key = firings.trigger_key(firing.identity, matrix)
        return await self._database.transact(runs.by_key, self._script.workflow, key) is not None

    async def _firings(self, shared: RehearsalContext) -> AsyncIterator[Firing]:
        """The made-up firing, or those of the range of blocks."""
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
        triggers = [pair for pair in workflow.chain_triggers if pair[0].network == network]
        for trigger, combinations in triggers:
            for number in trigger.blocks_between(first, last):
                self.progress = RehearsalProgress(percent=100 * (number - first) // (last + 1 - first))
                yield block_firing(project.networks[network].chain_id, network, number, combinations)
        activity = hearing.sources_of(project, triggers)
        async for page, blocks in past_logs.activity(activity, first, last):
            for _, found in await hearing.firings_on(self._database, activity, page.logs, blocks):
                yield found
            if blocks.lacks_traces:
                self._notes[
                    f"no endpoint of {network} has traces, so coin that contracts sent was not heard"
                ] = None
            self.progress = RehearsalProgress(
                percent=99 * (page.last_block + 1 - first) // (last + 1 - first)
            )
        sources = [
            (await past_logs.with_children(LogSource.of(project, event)), combinations)
            for trigger, combinations in triggers
            if (event := trigger.heard_event)
        ]
        async for page in past_logs.pages([source for source, _ in sources], first, last):
            for identity, heard in page.logs:
                self.progress = RehearsalProgress(
                    percent=100 * (heard.block_number - first) // (last + 1 - first)
                )
                if firing := log_firing(identity, heard, sources):
                    yield firing
            self.progress = RehearsalProgress(
                percent=99 * (page.last_block + 1 - first) // (last + 1 - first)
            )

    async def _play(
        self, shared: RehearsalContext, firing: Firing, matrix: dict[str, Any]
    ) -> RunReport | None:
        """The report of one run, or None for a past event that the trigger's `where` passes over."""
        project = shared.revision.project
        effects = self._effects

        sandboxes = await sandboxes_for(
            effects, project, set(shared.past_logs_by_network), firing.trigger, self._notes
        )
        recording = RecordingEffects(effects, self._script.mocks, self._notes, sandboxes)
        moment = firing.happened_at
        if moment is None:
            header = await effects.nodes.get(project, firing.trigger["network"]).header(
                firing.trigger["block_number"]
            )
            moment = datetime.fromtimestamp(header.timestamp, UTC)
        run = records.running(shared.revision, self._script.workflow, firing, matrix, moment)
        simulated = SimulatedRun(shared.revision, recording, SimulatedChain(shared, recording), run)
        ending = (
            await refusal(project, recording, simulated.find_members, firing, run) or await simulated.play()
        )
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
            ending.status != RunStatus.SKIPPED or comparison.live_run_id or self._script.from_block is None
        )
        return reports.report_of(ending, simulated, recording, comparison) if is_of_note else None


def _check_count(count: int) -> None:
    if count > MAX_RUNS:
        raise RflowError(f"the rehearsal is past the limit of {MAX_RUNS:,} runs. Choose a shorter range.")
