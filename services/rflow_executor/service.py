"""The executor: a pool of runs, and a send loop for each signer with work."""

import asyncio
from typing import TYPE_CHECKING

from rflow_engine.runs import following_up
from rflow_engine.workflows import breaker
from rflow_engine.workflows.definitions import Revision
from rflow_executor.books.bookkeeper import Bookkeeper
from rflow_executor.books.jobs import JobWorker
from rflow_executor.effects.live import Effects
from rflow_executor.functions_watch import FunctionsWatch
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.rehearsal.worker import RehearsalWorker
from rflow_executor.runner.context import ExecutorContext
from rflow_executor.runner.overload import OverloadWatch
from rflow_executor.runner.pool import RunPool
from rflow_executor.runner.writer import Writer
from rflow_executor.sending.balances import BalancePublisher
from rflow_executor.sending.dispatch import Dispatcher
from rflow_journal import follow_ups
from rflow_journal.notify import Topic
from rflow_runtime import tracing
from rflow_runtime.http import http_session
from rflow_runtime.keys import Keyring
from rflow_runtime.nodes import Nodes
from rflow_runtime.service import Service
from rflow_runtime.settings import Settings

if TYPE_CHECKING:
    from rflow_executor.runner.traces import Traces


def _traces(settings: Settings) -> "Traces | None":
    if not tracing.is_on(settings.variables):
        return None
    from rflow_executor.runner.traces import Traces

    return Traces(settings.variables)


class Executor(Service):
    name = "executor"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._traces = _traces(settings)
        session = http_session(settings.variables)
        # Broadcasts and receipts must get ahead of an indexer's backfill.
        self.nodes = Nodes(settings, self.metrics, eagerness=3)
        self._effects = Effects(settings.variables, session, self.nodes, Keyring(settings.variables, session))

    def begin(self) -> None:
        metrics = ExecutorMetrics(self.metrics)
        self._balances = BalancePublisher(self, self._effects)
        context = ExecutorContext(Writer(self.database, self.loops), self._effects, metrics, asyncio.Event())
        self._pool = RunPool(self, context, self._traces)
        OverloadWatch(self, context, self._pool)
        self._functions = FunctionsWatch(self, self._effects)
        Dispatcher(self, self._effects, metrics)
        self._rehearsals = RehearsalWorker(self, self._effects)
        self._jobs = JobWorker(self, self._effects)
        Bookkeeper(self, self._effects)
        self._breakers = self.loops.poll("breakers", self._tend_breakers, every=1, on=[Topic.INCIDENTS])

    async def _tend_breakers(self) -> None:
        await following_up.catch_up(self.database, await self.database.read(follow_ups.workflows_with_any))
        self._breakers.every = 1 if await self.database.transact(breaker.tend) else 5

    async def follow(self, revision: Revision) -> None:
        self._balances.follow(revision.project)
        self._functions.look_now()

    async def drain(self) -> None:
        await self._pool.drain()

    async def close(self) -> None:
        if self._revision:
            self._rehearsals.stop()
            self._jobs.stop()
        await self._effects.http.close()
        await self._effects.nodes.close()
