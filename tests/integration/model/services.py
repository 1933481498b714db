"""rflow's services in this process, with no timers: a loop takes a turn only when the test gives it one."""

import asyncio
import re

import httpx
from sqlalchemy import event
from sqlalchemy.ext.asyncio import create_async_engine

from rflow_admin.service import Admin
from rflow_executor.service import Executor
from rflow_indexer.service import Indexer
from rflow_journal.database import Database
from rflow_monitor.service import Monitor
from rflow_runtime.loops import Loops
from rflow_runtime.settings import Settings
from rflow_values import exact_json
from tests.support.waiting import PATIENCE

FAULT_POINTS = (
    "steps.before_commit",
    "send.before_nonce",
    "send.after_nonce",
    "send.after_signing",
    "send.after_broadcast",
)
# These only keep leases and reports fresh, or serve features that are not drawn.
_UNUSED_LOOPS = (
    "heartbeat",
    "eviction",
    "run leases",
    "incidents",
    "rehearsals",
    "ledger",
    "chain jobs",
    "schedules",
    "overload",
    "emergency connection",
    "functions",
)
_MOST_TURNS = 400
_WRITES_OR_LOCKS = re.compile(r"\b(INSERT|UPDATE|DELETE|SHARE|pg_notify|pg_\w*advisory\w*)\b")


class Killed(BaseException):
    """Raised at a fault point. It is no Exception, so rflow cannot tidy up after it."""


class _Loop:
    def __init__(self, name, tick, every, topics):
        self.name = name
        self.tick = tick
        self.every = every
        self.topics = topics
        self.is_due = True

    def nudge(self):
        self.is_due = True


class _Loops(Loops):
    """Only the writer runs by itself, since the runs' tasks wait for it."""

    def __init__(self):
        super().__init__()
        self.driven = []

    def start(self, name, tick, *, every, on=()):
        if name == "writer":
            self.writer = super().start(name, tick, every=3600, on=on)
            return self.writer
        loop = _Loop(name, tick, every, on)
        if name not in _UNUSED_LOOPS:
            self.driven.append(loop)
        return loop


def _keeping_statements(database):
    """An engine that prepares each statement once. rflow's own does not, for PgBouncer's sake, and takes twice as long."""
    return create_async_engine(
        "postgresql+asyncpg://",
        connect_args={"async_creator_fn": database.connector.connect, "prepared_statement_cache_size": 1000},
        json_serializer=exact_json.dumps,
        json_deserializer=exact_json.loads,
    )


def _refuse_writes_in_reads(connection, cursor, statement, *_):
    """Holds all that is given to `Database.read` to its word."""
    if connection.get_execution_options().get("isolation_level") == "AUTOCOMMIT":
        assert not _WRITES_OR_LOCKS.search(statement), f"this needs a transaction: {statement}"


class Services:
    def __init__(self, journal, variables):
        self._journal = journal
        self._settings = Settings(variables | {"RFLOW_LEASE": "1000d"})
        # New connections for every sequence would cost more than its work.
        self.database = Database(self._settings.database_url, "rflow model")
        self.database._engine = _keeping_statements(self.database)
        event.listen(self.database._engine.sync_engine, "before_cursor_execute", _refuse_writes_in_reads)
        self._running = {}
        self._admin = self._create(Admin)
        self.api = httpx.AsyncClient(
            transport=httpx.ASGITransport(self._admin.build_app()),
            base_url="http://127.0.0.1/v1",
            headers={"Authorization": f"Bearer {variables['RFLOW_TOKEN']}"},
        )
        self.fault_point = None
        self._monitor = self._create(Monitor)
        self._monitor._callback_sender.begin()

    def _create(self, kind):
        service = kind(self._settings)
        service.database = self.database
        service._control = self.database
        service.loops = _Loops()
        service.is_ready = True  # spares it the check of the schema
        service.loops.start("revision", service._follow_revision, every=2, on=["revision"])
        return service

    async def start(self):
        self.fault_point = None
        self._running = {"indexer": self._create(Indexer), "executor": self._create(Executor)}
        await self.follow_revision()
        await self._admin._beat()  # silence is counted from the first heartbeat

    async def follow_revision(self):
        for service in (self._admin, *self._running.values()):
            await service._follow_revision()

    async def stop(self):
        while self._running:
            await _kill(self._running.popitem()[1])

    async def close(self):
        await self.api.aclose()
        await self._admin.close()
        await self._monitor.close()
        await self.database.close()

    async def monitor(self):
        """Has a new monitor make one round of checks."""
        monitor = self._create(Monitor)
        await monitor._follow_revision()
        for name in ("lease on monitor", "checks"):
            await next(loop for loop in monitor.loops.driven if loop.name == name).tick()
        await _kill(monitor)
        await self._journal.end_leases(monitor.instance_id)

    async def deliver_callbacks(self):
        sender = self._monitor._callback_sender
        await sender._dispatch()
        while sender._deliveries:
            await asyncio.gather(*sender._deliveries)
            await sender._dispatch()

    async def with_jobs(self, request):
        """The outcome of a request that waits for an executor's job."""
        executor = self._running["executor"]
        await executor._beat()
        task = asyncio.ensure_future(request)
        while not task.done():
            await executor._jobs._tick()
            running = [each.task for each in executor._jobs._running.values()]
            await asyncio.wait(running or [task], timeout=None if running else 0.005)
        return task.result()

    def reach(self, point):
        if point == self.fault_point:
            self.fault_point = None
            raise Killed

    def nudge(self, text=""):
        """Stands in for the timers of the loops that have this in their names."""
        for service in self._running.values():
            for loop in service.loops.driven:
                if text in loop.name and not loop.name.startswith(("lease on", "revision", "balances")):
                    loop.nudge()

    async def work(self, random, names, watcher):
        """Gives turns to these services' loops, in a drawn order, until none asks for another."""
        for _ in range(_MOST_TURNS):
            topics = await self._journal.notifications() - {"revision"}
            for service in self._running.values():
                for loop in service.loops.driven:
                    loop.is_due |= bool(topics.intersection(loop.topics))
            due = [loop for name in names for loop in self._running[name].loops.driven if loop.is_due]
            if not due:
                return
            loop = random.choice(due)
            try:
                await self._take_turn(loop)
            except Killed:
                await self._replace_executor()
                watcher.tell("    the executor dies")
            await watcher.after_turn(loop.name)
        raise AssertionError(f"the services never come to rest: {[loop.name for loop in due]}")

    async def _take_turn(self, loop):
        loop.is_due = False
        if await loop.tick():
            loop.nudge()
        executor = self._running["executor"]
        writer = executor.loops.writer._task
        while held := list(executor._pool._held):
            done, _ = await asyncio.wait(
                [*held, writer], timeout=PATIENCE, return_when=asyncio.FIRST_COMPLETED
            )
            assert done, "a run's task hangs"
            for task in done:
                task.result()
            loop.nudge()  # a run may have parked with its time already due

    async def _replace_executor(self):
        dead = self._running["executor"]
        await _kill(dead)
        await self._journal.end_leases(dead.instance_id)
        self._running["executor"] = self._create(Executor)
        await self._running["executor"]._follow_revision()


async def _kill(service):
    """Ends it without handing anything back."""
    held = list(service._pool._held) if isinstance(service, Executor) else []
    for task in held:
        task.cancel()
    await asyncio.gather(*held, return_exceptions=True)
    await service.loops.stop()
    await service.close()


def drive(stack, patch):
    """Has rflow die at the services' fault point, and broadcast by their turns and not by a timer."""
    patch.setattr("rflow_runtime.faults.reach", stack.services.reach)
    patch.setattr("rflow_chain.disperse.PAYS_ALL_OR_REVERTS", {stack.chains["main"].code_of_via})
    patch.setattr("rflow_executor.runner.parked_runs._WORTH_KEEPING", 0)  # as if every run were large
    patch.setattr("rflow_executor.runner.for_each._TASKS_FOR_SENDS", 1)  # and every list wide
    patch.setattr("rflow_indexer.chain.slow_work._IN_A_TICK", None)
    patch.setattr("rflow_indexer.triggers.old_pages._IN_A_TICK", None)
    patch.setattr("rflow_executor.sending.node_pool._REBROADCAST_EVERY", 0)
    patch.setattr("rflow_executor.sending.node_pool._RETRY_REFUSED_AFTER", 0)
