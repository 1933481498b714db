"""Being the one replica that does a job."""

from collections.abc import Callable

from rflow_journal import leases
from rflow_journal.leases import Lease
from rflow_runtime.logs import log
from rflow_runtime.service import Service


class Leadership:
    """`lease` may be out of date at any moment, so every write must be fenced with it."""

    def __init__(self, service: Service, job: str, on_gain: Callable[[], None] = lambda: None) -> None:
        self.lease: Lease | None = None
        self._service = service
        self._job = job
        self._on_gain = on_gain
        self._loop = service.loops.poll(f"lease on {job}", self._renew, every=min(service.renewal_period, 2))

    async def _renew(self) -> None:
        service = self._service
        held = self.lease
        try:
            self.lease = await service.database.transact(
                leases.acquire, self._job, service.instance_id, service.lease
            )
        except Exception:
            self.lease = None
            raise
        if self.lease and self.lease != held:
            log.info("leading", job=self._job, epoch=self.lease.epoch)
            self._on_gain()

    async def stop(self) -> None:
        await self._loop.stop()
        self.lease = None
