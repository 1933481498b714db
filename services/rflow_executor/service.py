"""The executor: a pool of runs, and a send loop for each signer with work."""

import asyncio

from rflow_engine.workflows import breaker
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.live import World
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.rehearsal.worker import Director
from rflow_executor.runner.pool import RunPool
from rflow_executor.runner.stepper import Workshop
from rflow_executor.runner.writer import Writer
from rflow_executor.sending.balances import Wallets
from rflow_executor.sending.dispatch import Dispatcher
from rflow_journal.notify import Signal
from rflow_runtime.keys import Keyring
from rflow_runtime.nodes import Nodes, http_session
from rflow_runtime.service import Service
from rflow_runtime.settings import Settings


class Executor(Service):
    name = "executor"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        session = http_session()
        self._world = World(
            settings.variables, session, Nodes(settings, self.metrics), Keyring(settings.variables, session)
        )

    def begin(self) -> None:
        metrics = ExecutorMetrics(self.metrics)
        self._wallets = Wallets(self, self._world)
        shop = Workshop(
            self.database, Writer(self.database, self.loops), self._world, metrics, asyncio.Event()
        )
        self._pool = RunPool(self, shop)
        Dispatcher(self, self._world, metrics)
        self._director = Director(self, self._world)
        self._breakers = self.loops.start("breakers", self._tend_breakers, every=1, on=[Signal.INCIDENTS])

    async def _tend_breakers(self) -> None:
        self._breakers.every = 1 if await self.database.transact(breaker.tend) else 5

    async def follow(self, revision: Revision) -> None:
        self._wallets.follow(revision.project)

    async def drain(self) -> None:
        await self._pool.drain()

    async def close(self) -> None:
        if self._revision:
            self._director.stop()
        await self._world.http.close()
        await self._world.nodes.close()
