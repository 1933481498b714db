"""Does the jobs that admin leaves in the journal, one of each kind at a time. A job that is lost starts anew."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rflow_engine.workflows import definitions
from rflow_executor.books import balances, reconciling, unattended
from rflow_executor.books.progress import JobContext
from rflow_executor.books.recovery import scanning
from rflow_executor.effects.live import Effects
from rflow_journal import jobs
from rflow_journal.base import Connection
from rflow_journal.jobs import Job
from rflow_journal.leases import LeaseLost
from rflow_journal.notify import Topic
from rflow_journal.statuses import JobKind
from rflow_runtime.logs import log
from rflow_runtime.secrets import redact_text
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

_WORK: dict[JobKind, Callable[[JobContext], Awaitable[Mapping[str, Any]]]] = {
    JobKind.RECONCILE: reconciling.reconcile,
    JobKind.BALANCES: balances.read_balances,
    JobKind.RECOVER: scanning.scan,
}
_REPORT_EVERY = 0.3
_LOOK_EVERY = 5


@dataclass(frozen=True)
class _Running:
    context: JobContext
    task: asyncio.Future[Mapping[str, Any]]


class JobWorker:
    def __init__(self, service: Service, effects: Effects) -> None:
        self._service = service
        self._effects = effects
        self._running: dict[JobKind, _Running] = {}
        self._loop = service.loops.start(
            "chain jobs", self._tick, every=_LOOK_EVERY, on=[Topic.BOOKS, Topic.REVISION]
        )

    def stop(self) -> None:
        for running in self._running.values():
            running.task.cancel()

    async def _tick(self) -> bool:
        service = self._service
        for kind, running in list(self._running.items()):
            try:
                if running.task.done():
                    await service.database.transact(_finish, running)
                    del self._running[kind]
                else:
                    await service.database.transact(
                        jobs.renew, running.context.job, service.lease, running.context.percent
                    )
            except LeaseLost:
                self._running.pop(kind).task.cancel()
        job = await service.database.transact(self._take)
        if job:
            context = JobContext(
                service.database, self._effects, await service.database.transact(definitions.load), job
            )
            task = asyncio.ensure_future(_WORK[job.kind](context))
            task.add_done_callback(lambda _: self._loop.nudge())
            self._running[job.kind] = _Running(context, task)
        period = service.revision.project.reconcile_every
        idle = min(_LOOK_EVERY, period.total_seconds()) if period else _LOOK_EVERY
        self._loop.every = _REPORT_EVERY if self._running else idle
        return job is not None

    async def _take(self, db: Connection) -> Job | None:
        await unattended.start_due(db, self._service.revision.project)
        return await jobs.take(db, self._service.lease, but=self._running)


async def _finish(db: Connection, running: _Running) -> None:
    job = running.context.job
    if error := running.task.exception():
        is_expected = isinstance(error, RflowError)
        if not is_expected:
            log.error("a job has failed", kind=job.kind, exc_info=error)
        await jobs.finish(db, job, None, redact_text(str(error)) if is_expected else "see the executor's log")
        return
    await jobs.finish(db, job, running.task.result(), None)
    if job.kind == JobKind.RECONCILE:
        await unattended.follow_up(db, running.context.project, job, running.task.result())
