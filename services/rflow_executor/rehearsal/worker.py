"""Takes one rehearsal at a time from the journal, and stores its reports as they come."""

import asyncio

from rflow_executor.effects.live import Effects
from rflow_executor.rehearsal.playing import RunningRehearsal
from rflow_journal import rehearsals
from rflow_journal.database import DatabaseUnavailable
from rflow_journal.leases import LeaseLost
from rflow_journal.notify import Topic
from rflow_runtime.secrets import redact
from rflow_runtime.service import Service

_REPORT_EVERY = 0.3


class RehearsalWorker:
    def __init__(self, service: Service, effects: Effects) -> None:
        self._service = service
        self._effects = effects
        self._playing: tuple[RunningRehearsal, asyncio.Task[None]] | None = None
        self._loop = service.loops.poll("rehearsals", self._tick, every=2, on=[Topic.REHEARSALS])

    def stop(self) -> None:
        """Drops the rehearsal that is under way, which another executor then starts anew."""
        if self._playing:
            self._playing[1].cancel()

    async def _tick(self) -> bool:
        """Whether a rehearsal has just ended, after taking one or storing what it has done so far."""
        service = self._service
        if self._playing is None:
            if (rehearsal := await service.database.transact(rehearsals.take, service.lease)) is None:
                self._loop.every = 2
                return False
            running = RunningRehearsal(service, self._effects, rehearsal)
            self._playing = (running, asyncio.create_task(running.run()))
            self._loop.every = _REPORT_EVERY
            self._playing[1].add_done_callback(lambda _: self._loop.nudge())
            return False
        running, task = self._playing
        is_over = task.done()
        news = running.unwritten
        running.unwritten = []
        try:
            await service.database.transact(
                rehearsals.record,
                running.rehearsal,
                redact(news),
                None if is_over else service.lease,
                running.progress,
            )
        except (LeaseLost, DatabaseUnavailable):
            is_over = True
            raise
        finally:
            if is_over:
                self.stop()
                self._playing = None
        return is_over
