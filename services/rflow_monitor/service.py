"""The monitor: one replica leads, and reports services that have stopped beating."""

from datetime import timedelta

from prometheus_client import Gauge

from rflow_journal import leases, presence
from rflow_journal.base import Connection
from rflow_monitor.courier import Courier
from rflow_runtime.leadership import Leadership
from rflow_runtime.logs import log
from rflow_runtime.service import Service
from rflow_runtime.settings import Settings

_KEEP_HEARTBEATS = timedelta(days=1)


class Monitor(Service):
    name = "monitor"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._missing: list[str] = []
        self._courier = Courier(self)
        self._replicas = Gauge(
            "rflow_service_replicas", "Replicas with a fresh heartbeat", ["service"], registry=self.metrics
        )
        self._leader = Gauge("rflow_monitor_leader", "1 on the monitor that leads", registry=self.metrics)

    def begin(self) -> None:
        loop = self.loops.start("checks", self._check, every=min(self.renewal_period, 2))
        self._leadership = Leadership(self, "monitor", on_gain=loop.nudge)

        self._courier.begin()

    async def drain(self) -> None:
        await self._courier.drain()

    async def close(self) -> None:
        await self._courier.close()

    def reasons(self) -> list[str]:
        return super().reasons() + [f"no {service} is running" for service in self._missing]

    async def _check(self) -> None:
        self._leader.set(self._leadership.lease is not None)
        alive = await self.database.transact(self._alive_services)
        for service in presence.SERVICES:
            self._replicas.labels(service).set(alive.count(service))
        missing = [service for service in presence.SERVICES if service not in (*alive, self.name)]
        if self._leadership.lease and missing != self._missing:
            log.info("services without a heartbeat", services=missing)
        self._missing = missing

    async def _alive_services(self, db: Connection) -> list[str]:
        if lease := self._leadership.lease:
            await leases.fence(db, lease)
            await presence.forget_lapsed(db, _KEEP_HEARTBEATS)
        return [heartbeat.service for heartbeat in await presence.alive(db)]
