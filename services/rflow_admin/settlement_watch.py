"""Lets requests wait for lineages to settle. One query looks for all of them, and no transaction stays open."""

import asyncio
from contextlib import suppress
from uuid import UUID

from rflow_journal import runs
from rflow_runtime.service import Service

_EVERY = 0.1
_IDLE = 3600


class SettlementWatch:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[asyncio.Event, UUID] = {}
        self._loop = service.loops.start("settlements", self._look, every=_IDLE)

    async def wait(self, lineage_id: UUID, seconds: float) -> None:
        """Returns once the lineage has settled, or the time is up."""
        settled = asyncio.Event()
        if not self._waiting:
            self._loop.nudge()
        self._waiting[settled] = lineage_id
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(settled.wait(), seconds)
        finally:
            del self._waiting[settled]

    async def _look(self) -> None:
        self._loop.every = _EVERY if self._waiting else _IDLE
        if asked := dict(self._waiting):
            settled = await self._service.database.transact(runs.settled_lineages, set(asked.values()))
            for event, lineage_id in asked.items():
                if lineage_id in settled:
                    event.set()
