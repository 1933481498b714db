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
from rflow_executor.effects.live import World
from rflow_executor.effects.recording import Stage, sandboxes_for
from rflow_executor.effects.token_decimals import with_decimals
from rflow_executor.rehearsal import reports
from rflow_executor.rehearsal.past_logs import History
from rflow_executor.rehearsal.simulated_run import Theatre, Understudy
from rflow_journal import rehearsals
from rflow_journal.base import now
from rflow_journal.database import DatabaseUnavailable
from rflow_journal.leases import LeaseLost
from rflow_journal.notify import Signal
from rflow_journal.rehearsals import Rehearsal, RehearsalStatus
from rflow_journal.runs import Run, RunStatus
from rflow_runtime.logs import log
from rflow_runtime.secrets import redact, redact_text
from rflow_runtime.service import Service
from rflow_values.errors import BadValue, RflowError

_REPORT_EVERY = 0.3


class Director:
    def __init__(self, service: Service, world: World) -> None:
        self._service, self._world = service, world
        self._playing: tuple[Performance, asyncio.Task[None]] | None = None
        self._loop = service.loops.start("rehearsals", self._tick, every=2, on=[Signal.REHEARSALS])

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
            performance = Performance(service, self._world, rehearsal)
            self._playing, self._loop.every = (
                (performance, asyncio.create_task(performance.give())),
                _REPORT_EVERY,
            )
            self._playing[1].add_done_callback(lambda _: self._loop.nudge())
            return False
        performance, task = self._playing
        is_over, news, performance.unwritten = task.done(), performance.unwritten, []
        try:
            await service.database.transact(
                rehearsals.record,
                performance.rehearsal,
                redact(news),
                None if is_over else service.lease,
                dict(performance.state),
            )
        except (LeaseLost, DatabaseUnavailable):
            is_over = True
            raise
        finally:
            if is_over:
                self.stop()
                self._playing = None
        return is_over


class Performance:
    def __init__(self, service: Service, world: World, rehearsal: Rehearsal) -> None:
        self.rehearsal, self.unwritten = rehearsal, list[dict[str, Any]]()
        self.state: dict[str, Any] = {"percent": 0}
        self._database, self._world = service.database, world
        self._script, self._notes = Script.model_validate(rehearsal.request), dict[str, None]()

    async def give(self) -> None:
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
        self._workflow, histories = project.workflows[self._script.workflow], {}
        for name in rehearsing.networks_of(self._workflow):
            node = self._world.nodes.get(project, name)
            histories[name] = History(node, (await node.head()).number)
        theatre, count, sums = Theatre.of(self._database, Revision(applied.number, project), histories), 0, []
        async for firing in self._firings(theatre):
            for matrix in firing.combinations or self._workflow.combinations:
                if report := await self._play(theatre, firing, matrix):
                    if (count := count + 1) > MAX_RUNS:
                        raise RflowError(
                            f"the rehearsal is past the limit of {MAX_RUNS:,} runs. Choose a shorter range."
                        )
                    self.unwritten.append(report)
                    sums += [send["call"] for send in report["sends"]]
        return await with_decimals(self._world.nodes, project, totals_of(sums))

    async def _firings(self, theatre: Theatre) -> AsyncIterator[Firing]:
        project, script, workflow = theatre.revision.project, self._script, self._workflow
        if script.from_block is None or script.to_block is None:
            heads = {name: history.head for name, history in theatre.histories.items()}
            yield rehearsing.made_up_firing(project, script, heads, await self._database.transact(now))
            return
        network, first = rehearsing.network_of_range(workflow, script), script.from_block
        history = theatre.histories[network]
        if first > (last := min(script.to_block, history.head)):
            raise RflowError(f"{network} is only at block {history.head}")
        for trigger, combinations in workflow.block_triggers:
            for number in (
                range(-(-first // trigger.every) * trigger.every, last + 1, trigger.every)
                if trigger.network == network
                else ()
            ):
                self.state["percent"] = 100 * (number - first) // (last + 1 - first)
                yield block_firing(project.networks[network].chain_id, network, number, combinations)
        sources = [
            (await history.with_children(LogSource.of(project, form)), own)
            for form, own in workflow.event_triggers
            if form.network == network
        ]
        async for page in history.pages([source for source, _ in sources], first, last):
            for identity, heard in page.logs:
                self.state["percent"] = 100 * (heard.block_number - first) // (last + 1 - first)
                if firing := log_firing(identity, heard, sources):
                    yield firing
            self.state["percent"] = 99 * (page.last_block + 1 - first) // (last + 1 - first)

    async def _play(self, theatre: Theatre, firing: Firing, matrix: dict[str, Any]) -> dict[str, Any] | None:
        project, world, name, run_id = theatre.revision.project, self._world, self._script.workflow, uuid4()
        sandboxes = await sandboxes_for(world, project, set(theatre.histories), firing.trigger, self._notes)
        stage = Stage(
            world.variables, world.http, world.nodes, world.keys, self._script.mocks, self._notes, sandboxes
        )
        moment = firing.happened_at
        if moment is None:
            header = await world.nodes.get(project, firing.trigger["network"]).header(
                firing.trigger["block_number"]
            )
            moment = datetime.fromtimestamp(header.timestamp, UTC)
        run = Run(
            id=run_id,
            lineage_id=run_id,
            workflow_name=name,
            defined_as=name,
            revision=theatre.revision.number,
            trigger_key=claims.trigger_key(firing.identity, matrix),
            trigger=firing.trigger,
            matrix=matrix or None,
            status=RunStatus.RUNNING,
            life=0,
            triggered_at=moment,
        )
        understudy = Understudy(theatre, stage, run)
        ending = self._refusal(theatre, stage, firing, run) or await understudy.play()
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
        comparison = await self._database.transact(reports.compare, ending, understudy.sends)
        is_of_note = (
            ending.status != RunStatus.SKIPPED or comparison["live_run_id"] or self._script.from_block is None
        )
        return reports.report_of(ending, understudy, stage) | comparison if is_of_note else None

    def _refusal(self, theatre: Theatre, stage: Stage, firing: Firing, run: Run) -> Ending | None:
        """What the claim gate would make of it, if not a run."""
        if firing.undecodable:
            return Ending(run, RunStatus.DEAD_LETTER, error_record(ErrorKind.UNDECODABLE, firing.undecodable))
        project = theatre.revision.project
        scope = (
            project_scope(project, {}, run.triggered_at)
            | stage.scope(project)
            | {"trigger": run.trigger, "matrix": run.matrix or {}}
        )
        try:
            return None if claims.passes_filter(self._workflow, scope) else Ending(run, RunStatus.SKIPPED)
        except BadValue as error:
            return Ending(run, RunStatus.DEAD_LETTER, error_record(ErrorKind.EXPRESSION, str(error)))
