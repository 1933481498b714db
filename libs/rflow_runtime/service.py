"""What all four services do: follow the revision, show that they are alive, and stop cleanly."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import ClassVar, Protocol
from uuid import uuid4

from fastapi import FastAPI
from prometheus_client import CollectorRegistry, ProcessCollector

from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import NoRevision, Revision
from rflow_journal import leases, notify, presence, schema
from rflow_journal.base import Connection
from rflow_journal.database import Database, SchemaOutdated
from rflow_journal.documents import EndpointUse
from rflow_journal.notify import Topic
from rflow_journal.presence import Replica
from rflow_runtime.logs import log
from rflow_runtime.loops import Loops
from rflow_runtime.settings import Settings
from rflow_values.errors import RflowError

_FAREWELL_DEADLINE = 3
_VERSION = version("rflow")


class EndpointSharing(Protocol):
    """What heartbeats carry between the processes that call the same endpoints."""

    @property
    def has_declared_limit(self) -> bool: ...

    def uses(self) -> list[EndpointUse]: ...

    def share_with(self, others: Sequence[EndpointUse]) -> None: ...


class Service:
    name: ClassVar[str]
    drains_requests: ClassVar[bool] = False  # its HTTP requests need the database until they end

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.lease = settings.lease
        self.instance_id = uuid4()
        self.database = Database(settings.database_url, f"rflow service {self.name}")
        # Apart from the main pool, whose connections may all be waiting on a frozen peer's locks.
        self._control = Database(settings.database_url, f"rflow service {self.name}", deadline=5)
        self.loops = Loops()
        self.metrics = CollectorRegistry()
        ProcessCollector(registry=self.metrics)
        self.is_ready = False
        self.nodes: EndpointSharing | None = None  # of a service that calls chains
        self._revision: Revision | None = None
        self._listener: asyncio.Task[None] | None = None

    @property
    def revision(self) -> Revision:
        if self._revision is None:
            raise NoRevision
        return self._revision

    @property
    def renewal_period(self) -> float:
        return self.lease.total_seconds() / 3

    def build_app(self) -> FastAPI:
        return FastAPI(openapi_url=None)

    def begin(self) -> None:
        """Starts the service's own loops, once there is a schema and a revision."""

    async def follow(self, revision: Revision) -> None:
        """Adjusts to a new revision."""

    async def drain(self) -> None:
        """Finishes or hands back work, while the loops still run."""

    async def close(self) -> None:
        """Releases what the loops used."""

    def reasons(self) -> list[str]:
        """Why it is degraded."""
        return self.loops.problems

    def start(self) -> None:
        self.loops.poll("revision", self._follow_revision, every=2, on=[Topic.REVISION])
        self._listener = asyncio.create_task(notify.listen(self.database.connector, self.loops.notify))

    async def stop(self) -> None:
        if self._revision:
            await self.drain()
        await self.loops.stop()
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])
        await self.close()
        with suppress(RflowError, TimeoutError):
            async with asyncio.timeout(_FAREWELL_DEADLINE):
                await self._control.transact(self._take_leave)
        await asyncio.gather(self.database.close(), self._control.close())

    async def _follow_revision(self) -> None:
        try:
            revision = await self._control.read(self._read_revision)
        except RflowError:
            self.is_ready = False
            raise
        previous = self._revision
        self._revision = revision
        if previous is None:
            self.loops.poll("heartbeat", self._beat, every=min(self.renewal_period, 2), on=[Topic.REVISION])
            self.loops.poll("eviction", self._evict_frozen_peers, every=self.lease.total_seconds() / 2)
            self.begin()
        if previous is None or previous.number != revision.number or previous.project is not revision.project:
            await self.follow(revision)
            log.info("following revision", revision=revision.number)
        self.is_ready = True

    async def _read_revision(self, db: Connection) -> Revision:
        if not self.is_ready and not await schema.is_current(db):
            raise SchemaOutdated
        return await definitions.load(db)

    async def _beat(self) -> None:
        replica = Replica(
            self.instance_id,
            self.name,
            socket.gethostname(),
            self.revision.number,
            self.loops.problems,
            _VERSION,
            self.nodes.uses() if self.nodes else [],
        )
        await self._control.transact(presence.beat, replica, self.lease)
        if self.nodes and self.nodes.has_declared_limit:
            alive = await self._control.read(presence.alive)
            others = [beat for beat in alive if beat.instance_id != self.instance_id]
            self.nodes.share_with([use for beat in others for use in beat.endpoints or ()])

    async def _evict_frozen_peers(self) -> None:
        if evicted := await self._control.transact(leases.evict_frozen_peers, self.lease):
            log.warning("ended the transactions of a frozen peer", count=evicted)

    async def _take_leave(self, db: Connection) -> None:
        await leases.release_all(db, self.instance_id)
        await presence.leave(db, self.instance_id)
