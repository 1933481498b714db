"""Delivers journaled notices, a bounded number of times each. Any monitor may do it."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

import aiohttp

from rflow_channels.delivery import DEADLINE, PAGERS, DeliveryFailed
from rflow_engine.workflows import definitions
from rflow_journal import incidents
from rflow_journal.documents import Delivery
from rflow_journal.incidents import Notice
from rflow_journal.notify import Topic
from rflow_runtime import channels
from rflow_runtime.logs import log
from rflow_runtime.secrets import redact_text
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

MAX_ATTEMPTS = 5
_FIRST_BACKOFF = timedelta(seconds=2)
_AT_ONCE = 50
_HOLD = timedelta(seconds=2 * DEADLINE)


class NoticeSender:
    def __init__(self, service: Service, session: aiohttp.ClientSession) -> None:
        self._service = service
        self._session = session
        self._deliveries: set[asyncio.Task[None]] = set()

    def begin(self) -> None:
        self._loop = self._service.loops.start("notices", self._dispatch, every=2, on=[Topic.NOTICES])

    async def drain(self) -> None:
        await self._loop.finish()
        if self._deliveries:
            await asyncio.wait(self._deliveries)

    async def _dispatch(self) -> None:
        """Starts a task for each notice that is due, so that one slow channel delays no other."""
        for notice in await self._service.database.transact(
            incidents.take_due_notices, _AT_ONCE - len(self._deliveries), _HOLD
        ):
            task = asyncio.create_task(self._deliver(notice))
            self._deliveries.add(task)
            task.add_done_callback(self._deliveries.discard)

    async def _deliver(self, notice: Notice) -> None:
        service = self._service
        outcome = Delivery(status="delivered", attempts=notice.attempts)
        retry_in = None
        try:
            if notice.attempts > MAX_ATTEMPTS:
                raise DeliveryFailed("the monitor stopped during the last attempt", transient=False)
            project = (await service.database.transact(definitions.load)).project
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
            if failure.transient and notice.attempts < MAX_ATTEMPTS and notice.alert.kind != "test":
                retry_in = max(_FIRST_BACKOFF * 2 ** (notice.attempts - 1), timedelta(seconds=failure.after))
            outcome |= {"status": "retrying" if retry_in else "failed", "error": redact_text(str(failure))}
            log.warning("a notice was not delivered", channel=notice.channel, **outcome)
        with suppress(RflowError):  # the notice comes due again
            await service.database.transact(incidents.record_delivery, notice, outcome, retry_in)
        self._loop.nudge()
