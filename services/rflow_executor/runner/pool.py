"""The runs that this process holds: leasing more, renewing their leases, and letting them go."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from rflow_executor.runner import leasing
from rflow_executor.runner.context import ExecutorContext
from rflow_executor.runner.driver import drive
from rflow_executor.runner.leasing import Leased
from rflow_executor.runner.stagger import Stagger
from rflow_journal.database import DatabaseUnavailable
from rflow_journal.leases import LeaseLost
from rflow_journal.notify import Topic
from rflow_runtime.service import Service

if TYPE_CHECKING:
    from rflow_executor.runner.traces import Traces

# No workflow may fill the process, so that its backlog or its slow server holds up no other.
MAX_RUNS = 1000
MAX_RUNS_PER_WORKFLOW = 200
_POLL_EVERY = 0.25
_IDLE_POLL_EVERY = 1.0
_WORTH_LEASING = 50  # under a backlog, fewer free places wait for the next poll
_DRAIN_DEADLINE = 15
_RENEW_AGAIN_AFTER = 0.05


class RunPool:
    def __init__(self, service: Service, context: ExecutorContext, traces: "Traces | None") -> None:
        self._service = service
        self._traces = traces
        self._context = context
        self._held: dict[asyncio.Task[None], Leased] = {}
        self.full_since: dict[str, float] = {}  # for each workflow that has had no place left
        self._was_full = False
        self._freed = 0
        self._starting = Stagger()
        self._leasing = service.loops.poll("leasing", self._lease_more, every=_POLL_EVERY, on=[Topic.RUNS])
        self._renewing = service.loops.start("run leases", self._renew, every=service.renewal_period)
        context.metrics.executing.set_function(lambda: len(self._held))

    async def drain(self) -> None:
        """Lets each run finish its step, and hands it back."""
        self._context.stopping.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_DEADLINE):
                await self._leasing.finish()
                while self._held:
                    await asyncio.wait(list(self._held))
        for task in self._held:
            task.cancel()

    async def _lease_more(self) -> bool:
        """Whether to lease again at once, after starting a task for each run that it could lease."""
        service = self._service
        room = MAX_RUNS - len(self._held)
        held = self._load()
        batch = await service.database.transact(
            leasing.lease_due,
            service.instance_id,
            service.lease,
            room,
            MAX_RUNS_PER_WORKFLOW,
            held,
            self._context.parked,
            self._traces,
        )
        held.update(leased.run.workflow_name for leased in batch)
        for leased in batch:
            if leased.run.epoch == 1:
                self._context.metrics.trigger_latency.observe(
                    (leased.now() - leased.run.created_at).total_seconds()
                )
            if leased.trace:
                leased.trace.begun(leased.now())
            task = asyncio.create_task(self._drive(leased))
            self._held[task] = leased
            task.add_done_callback(self._let_go)
        self._leasing.every = _POLL_EVERY if self._held else min(self._leasing.every * 1.05, _IDLE_POLL_EVERY)
        self._freed = 0
        self._was_full = len(batch) == room or max(held.values(), default=0) >= MAX_RUNS_PER_WORKFLOW
        self.full_since = {
            name: self.full_since.get(name, time.monotonic())
            for name, count in held.items()
            if count >= MAX_RUNS_PER_WORKFLOW or len(batch) == room
        }
        if not self._was_full:
            return False
        await asyncio.sleep(0)  # the new tasks line up
        await self._starting.turn()  # a run with no outside step is over by then
        return (
            len(self._held) <= MAX_RUNS - _WORTH_LEASING
            and held.total() - self._load().total() >= _WORTH_LEASING
        )

    def _load(self) -> Counter[str]:
        """How many runs of each workflow count against its share.

        Up to a point, runs that only await their last commit make room, so that the next are leased meanwhile.
        """
        held = Counter[str]()
        leaving = Counter[str]()
        for leased in self._held.values():
            (leaving if leased.is_leaving else held)[leased.run.workflow_name] += 1
        return held + Counter(
            {
                name: count - 2 * MAX_RUNS_PER_WORKFLOW
                for name, count in leaving.items()
                if count > 2 * MAX_RUNS_PER_WORKFLOW
            }
        )

    async def _drive(self, leased: Leased) -> None:
        with suppress(LeaseLost, DatabaseUnavailable):  # its lease lapses, and it is taken up again
            await self._starting.turn()
            await drive(self._context, leased)

    def _let_go(self, task: asyncio.Task[None]) -> None:
        del self._held[task]
        self._freed += 1
        if self._was_full and self._freed >= _WORTH_LEASING:
            self._leasing.nudge()

    async def _renew(self) -> None:
        held = dict(self._held)
        next_round = time.monotonic() + self._service.renewal_period
        while held := await self._renew_once(held):
            if time.monotonic() > next_round:
                self._renewing.nudge()
                return
            await asyncio.sleep(_RENEW_AGAIN_AFTER)

    async def _renew_once(self, held: dict[asyncio.Task[None], Leased]) -> dict[asyncio.Task[None], Leased]:
        """Those of these runs that another transaction had locked, after renewing or dropping the rest."""
        if not held:
            return {}
        valid_until = time.monotonic() + self._service.lease.total_seconds()
        # A run can be held twice, if it was leased again before its old task noticed. The newer one counts.
        epochs = {leased.run.id: leased.run.epoch for leased in held.values()}
        standing = await self._service.database.transact(leasing.renew, epochs, self._service.lease)
        busy = {}
        for task, leased in held.items():
            is_newest = leased.run.epoch == epochs[leased.run.id]
            if is_newest and leased.run.id in standing.locked:
                leased.valid_until = valid_until
            elif is_newest and leased.run.id in standing.busy:
                busy[task] = leased
            elif not leased.is_leaving:
                task.cancel()
        return busy
