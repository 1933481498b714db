"""The servers that a benchmark runs on, and a deployment of real processes on them."""

import asyncio
import itertools
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import asyncpg

from rflow.local.anvil import running_anvil
from rflow.local.postgres import Postgres
from rflow_engine.runs import settling
from rflow_engine.triggers.firings import Firing
from rflow_engine.workflows import definitions
from rflow_journal import schema, workflows
from rflow_journal.base import Connection
from tests.support.chain import Chain
from tests.support.processes import Process
from tests.support.rig import Rig

Figures = dict[str, float]
_PATIENCE = 600


async def when(condition: Callable[[], Awaitable[Any]], every: float = 0.05) -> float:
    """The time at which it first holds."""
    async with asyncio.timeout(_PATIENCE):
        while not await condition():
            await asyncio.sleep(every)
    return time.monotonic()


def peak_megabytes(process: Process) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.popen.pid}/status").read_text())[1]) / 1000


class Deployment(Rig):
    async def launch(self, *services: str) -> list[Process]:
        started = [self.spawn(service, RFLOW_LEASE="10s") for service in services]
        for service, process in zip(services, started, strict=True):
            self.urls[service] = url = await process.url()

            async def is_ready(url: str = url) -> bool:
                return (await self.api.get(f"{url}/ready")).is_success

            await when(is_ready)
        if "admin" in services:
            self.api.base_url = f"{self.urls['admin']}/v1"
        if "indexer" in services:
            await self.cursors_placed()
        return started

    async def claim(self, workflow: str, count: int) -> None:
        """Through the claim gate, a thousand to a commit, as an indexer does."""

        async def fire(db: Connection, keys: range) -> None:
            state = (await workflows.lock(db, [workflow]))[workflow]
            await settling.fire(
                db,
                await definitions.load(db),
                state,
                [Firing(f"{batch}:{key}", {"input": {"n": key}}) for key in keys],
            )

        batch = time.time_ns()
        for first in range(0, count, 1000):
            await self.database.transact(fire, range(first, min(first + 1000, count)))

    async def copy_rows(self, table: str, count: int, where: str = "true", **changes: str) -> None:
        """Adds that many copies of each row that matches. A change is SQL, in which `n` numbers the copies."""
        columns = schema.declared_schema().tables[f"rflow.{table}"].columns
        names = [column.name for column in columns if column.identity is None]
        quoted = ", ".join(f'"{name}"' for name in names)
        values = ", ".join(changes.get(name, f'"{name}"') for name in names)
        originals = f"SELECT * FROM rflow.{table} WHERE {where} OFFSET 0"
        copies = f"SELECT {values} FROM generate_series(1, {count}) n, ({originals}) original"
        # The copying may outlast the journal's deadline.
        connection = await asyncpg.connect(self.variables["DATABASE_URL"])
        await connection.execute(f"INSERT INTO rflow.{table} ({quoted}) {copies}")
        await connection.close()

    async def completed(self, workflow: str) -> int:
        return (
            await self.value(
                "SELECT runs FROM rflow.run_tallies WHERE workflow_name = :name AND status = 'completed'",
                name=workflow,
            )
            or 0
        )

    async def runs_per_second(self, workflow: str, count: int) -> float:
        """From the first claim to the last commit."""
        target, started = await self.completed(workflow) + count, time.monotonic()
        await self.claim(workflow, count)

        async def is_done() -> bool:
            return await self.completed(workflow) >= target

        return count / (await when(is_done) - started)


@dataclass
class Lab:
    folder: Path
    postgres: Postgres
    url: str  # the sink's
    kept: dict[Any, Any] = field(default_factory=dict)  # what is slow to make, for all three runs
    _migrating: asyncio.Lock = field(default_factory=asyncio.Lock)
    _numbers: itertools.count = field(default_factory=itertools.count)

    async def execute(self, statement: str) -> None:
        connection = await asyncpg.connect(self.postgres.url())
        await connection.execute(statement)
        await connection.close()

    async def new_database(self) -> str:
        name = f"bench_{next(self._numbers)}"
        await self.execute(f"CREATE DATABASE {name}")
        await self.execute("CHECKPOINT")
        return self.postgres.url(name)

    @asynccontextmanager
    async def deployment(self, database_url: str | None = None) -> AsyncIterator[Deployment]:
        with running_anvil("--accounts", "3", "--gas-limit", "1000000000") as url:
            rig = Deployment(
                Path(tempfile.mkdtemp(dir=self.folder)),
                database_url or await self.new_database(),
                Chain(url),
                self,
            )
            try:
                async with self._migrating:  # Alembic keeps its connection in a global
                    await rig.database.transact(schema.migrate)
                yield rig
            finally:
                await rig.close()


@asynccontextmanager
async def laboratory() -> AsyncIterator[Lab]:
    with (
        tempfile.TemporaryDirectory() as name,
        subprocess.Popen(
            [sys.executable, "-m", "benchmarks.sink"], stdout=subprocess.PIPE, text=True
        ) as sink,
    ):
        Path(name).chmod(0o711)
        postgres = Postgres(Path(name) / "postgres", "bench", ["shared_buffers=1GB", "max_wal_size=8GB"])
        try:
            postgres.start()
            yield Lab(Path(name), postgres, sink.stdout.readline().strip())
        finally:
            sink.kill()
            postgres.stop("immediate")
