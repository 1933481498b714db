"""Posts journaled results to backends, and tries each for a day. Any monitor may do it."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import aiohttp
import structlog

from rflow_channels.alert import Request
from rflow_channels.delivery import DEADLINE, DeliveryFailed, post
from rflow_engine.workflows import definitions
from rflow_journal import callbacks
from rflow_journal.base import Connection, now
from rflow_journal.callbacks import Callback
from rflow_journal.notify import Topic
from rflow_monitor import backoff
from rflow_project.models.workflows import Callback as Destination
from rflow_runtime import secrets
from rflow_runtime.service import Service
from rflow_values import exact_json, signing
from rflow_values.errors import RflowError

log = structlog.get_logger()

_AT_ONCE = 20  # for each workflow, so that one slow backend holds up no other
_FEWEST_TRIES = 10  # since no monitor may have run for most of its day
_HOLD = timedelta(seconds=2 * DEADLINE)


class CallbackSender:
    def __init__(self, service: Service, session: aiohttp.ClientSession) -> None:
        self._service = service
        self._session = session
        self._deliveries: dict[asyncio.Task[None], str] = {}  # each with its workflow

    def begin(self) -> None:
        self._loop = self._service.loops.poll("callbacks", self._dispatch, every=2, on=[Topic.CALLBACKS])

    async def drain(self) -> None:
        await self._loop.finish()
        if self._deliveries:
            await asyncio.wait(list(self._deliveries))

    async def _dispatch(self) -> None:
        for callback, destination, moment in await self._service.database.transact(self._take_due):
            is_last_try = (
                moment - callback.queued_at >= backoff.TRIED_FOR and callback.attempts >= _FEWEST_TRIES
            )
            task = asyncio.create_task(self._deliver(callback, destination, is_last_try=is_last_try))
            self._deliveries[task] = callback.workflow_name
            task.add_done_callback(self._note_done)

    async def _take_due(self, db: Connection) -> Sequence[tuple[Callback, Destination, datetime]]:
        """Each goes where the file says now, so that a wrong URL or secret can be mended."""
        due = await callbacks.take_due(db, _AT_ONCE, Counter(self._deliveries.values()), _HOLD)
        if not due:
            return []
        declared = (await definitions.load(db)).project.workflows
        moment = await now(db)
        found = []
        for callback in due:
            workflow = declared.get(callback.workflow_name)
            if workflow is None or workflow.callback is None:
                workflow = await definitions.workflow_at(db, callback.revision, callback.defined_as)
            assert workflow.callback is not None
            found.append((callback, workflow.callback, moment))
        return found

    def _note_done(self, task: asyncio.Task[None]) -> None:
        del self._deliveries[task]
        self._loop.nudge()

    async def _deliver(self, callback: Callback, destination: Destination, *, is_last_try: bool) -> None:
        """Any failure is tried again: a backend that is being deployed may answer with any status."""
        why = None
        retry_in = None
        try:
            await post(self._session, self._request(callback, destination))
        except RflowError as error:
            why = secrets.redact_text(str(error))
            if not is_last_try:
                retry_in = backoff.wait_after(
                    callback.attempts, error.after if isinstance(error, DeliveryFailed) else 0
                )
            log.warning("a callback was not delivered", workflow=callback.workflow_name, error=why)
        with suppress(RflowError):  # the callback comes due again
            await self._service.database.transact(callbacks.record_attempt, callback, why, retry_in)

    def _request(self, callback: Callback, destination: Destination) -> Request:
        field = f"workflows.{callback.workflow_name}.callback"
        variables = self._service.settings.variables
        url = secrets.resolve(destination.url, f"{field}.url", variables, public_if_literal=True)
        signer = signing.standard_signer(secrets.resolve(destination.secret, f"{field}.secret", variables))
        body = exact_json.dumps_outbound({**callback.result, "number": callback.number}).encode()
        return Request(url, body, signing.signed_headers(signer, str(callback.id), body))
