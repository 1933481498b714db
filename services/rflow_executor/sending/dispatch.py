"""Keeps a send loop running for each chain and address that has an open send."""

from rflow_executor.effects.live import World
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending.loop import SendLoop
from rflow_journal import sends
from rflow_journal.notify import Signal
from rflow_runtime.service import Service


class Dispatcher:
    def __init__(self, service: Service, world: World, metrics: ExecutorMetrics) -> None:
        self._service, self._world, self._metrics = service, world, metrics
        self._loops: dict[tuple[int, str], SendLoop] = {}
        service.loops.start("send dispatch", self._dispatch, every=2, on=[Signal.SENDS])

    async def _dispatch(self) -> None:
        open_lanes = await self._service.database.transact(sends.open_lanes)
        for lane in open_lanes:
            if lane not in self._loops:
                self._loops[lane] = SendLoop(self._service, self._world, self._metrics, *lane)
        for lane, loop in self._loops.items():
            loop.has_work(lane in open_lanes)
