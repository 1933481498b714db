"""Delivers journaled notices, at each vendor's pace, and tries each for a day. Any monitor may do it."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import aiohttp

from rflow_channels.delivery import DEADLINE, GAPS, PAGERS, DeliveryFailed
from rflow_engine.workflows import definitions
from rflow_journal import incidents
from rflow_journal.base import Connection, now
from rflow_journal.documents import Delivery
from rflow_journal.incidents import Notice
from rflow_journal.notify import Topic
from rflow_monitor import backoff
from rflow_project.models.project import Project
from rflow_runtime import channels
from rflow_runtime.logs import log
from rflow_runtime.secrets import redact_text
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

_AT_ONCE = 50
_POLL_EVERY = 2.0
_HOLD = timedelta(seconds=2 * DEADLINE)


class NoticeSender:
    def __init__(self, service: Service, session: aiohttp.ClientSession) -> None:
        self._service = service
        self._session = session
        self._deliveries: dict[asyncio.Task[None], str] = {}  # each with its channel
        self._rests_until: dict[str, float] = {}  # by channel, on the monotonic clock

    def begin(self) -> None:
        self._loop = self._service.loops.start(
            "notices", self._dispatch, every=_POLL_EVERY, on=[Topic.NOTICES]
        )

    async def drain(self) -> None:
        await self._loop.finish()
        if self._deliveries:
            await asyncio.wait(list(self._deliveries))

    async def _dispatch(self) -> bool:
        """Whether more may be due, after starting a task for each channel's next, so that none delays another."""
        clock = time.monotonic()
        self._rests_until = {name: until for name, until in self._rests_until.items() if until > clock}
        self._loop.every = min([_POLL_EVERY, *(until - clock for until in self._rests_until.values())])
        due = await self._service.database.transact(self._take_due)
        for notice, project, moment in due:
            channel = project.notifications.channels.get(notice.channel)
            self._rest(notice.channel, GAPS[channel.kind] if channel else 0)
            task = asyncio.create_task(
                self._deliver(project, notice, is_last_try=moment - notice.queued_at >= backoff.TRIED_FOR)
            )
            self._deliveries[task] = notice.channel
            task.add_done_callback(self._note_done)
        return bool(due)

    async def _take_due(self, db: Connection) -> Sequence[tuple[Notice, Project, datetime]]:
        due = await incidents.take_due_notices(
            db, _AT_ONCE - len(self._deliveries), _HOLD, [*self._rests_until, *self._deliveries.values()]
        )
        if not due:
            return []
        project = (await definitions.load(db)).project
        moment = await now(db)
        return [(notice, project, moment) for notice in due]

    def _rest(self, channel: str, seconds: float) -> None:
        self._rests_until[channel] = max(self._rests_until.get(channel, 0), time.monotonic() + seconds)

    def _note_done(self, task: asyncio.Task[None]) -> None:
        del self._deliveries[task]
        self._loop.nudge()

    async def _deliver(self, project: Project, notice: Notice, *, is_last_try: bool) -> None:
        service = self._service
        outcome = Delivery(status="delivered", attempts=notice.attempts)
        retry_in = None
        try:
            deliver = partial(
                channels.deliver, self._session, service.settings.variables, project, notice.channel
            )
            await deliver(alert := notice.alert)
            if alert.kind == "test" and project.channel(notice.channel).kind in PAGERS:
                await deliver(replace(alert, state="resolved"))
        except RflowError as error:
            failure = (
                error if isinstance(error, DeliveryFailed) else DeliveryFailed(str(error), transient=True)
            )
            if failure.is_throttled:  # it says nothing of this notice, and holds for the whole channel
                outcome["attempts"] -= 1
                self._rest(notice.channel, min(max(failure.after, backoff.FIRST), backoff.LONGEST))
            if failure.transient and not is_last_try and notice.alert.kind != "test":
                retry_in = backoff.wait_after(notice.attempts, failure.after)
            outcome |= {"status": "retrying" if retry_in else "failed", "error": redact_text(str(failure))}
            log.warning("a notice was not delivered", channel=notice.channel, **outcome)
        with suppress(RflowError):  # the notice comes due again
            await service.database.transact(incidents.record_delivery, notice, outcome, retry_in)
