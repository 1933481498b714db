"""The wrapper around every /v1 call: one SERIALIZABLE transaction, which also writes its audit row."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from rflow_admin.queues import Queue, Queues
from rflow_admin.tokens import Actor
from rflow_admin.views.common import Listing, listing
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_journal import audit
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_journal.listings import Page, Window
from rflow_journal.statuses import AuditKind
from rflow_runtime.secrets import redact
from rflow_values import exact_json

_Result = TypeVar("_Result")
Inspection = Callable[[Connection, Revision], Awaitable[_Result]]

_AUDIT_REFRESHES_EVERY = 3600
_MOST_READS_KEPT = 10_000


class RecentReads:
    """The reads that this replica has audited lately. A page that keeps itself current repeats them."""

    def __init__(self) -> None:
        self._audited_at: dict[str, float] = {}  # oldest first

    def has(self, read: str) -> bool:
        return read in self._audited_at and time.monotonic() - self._audited_at[read] < _AUDIT_REFRESHES_EVERY

    def add(self, read: str) -> None:
        self._audited_at.pop(read, None)
        self._audited_at[read] = time.monotonic()
        if len(self._audited_at) > _MOST_READS_KEPT:
            del self._audited_at[next(iter(self._audited_at))]


@dataclass(frozen=True)
class Caller:
    actor: Actor
    queues: Queues
    database: Database  # for what goes with a change, and is no part of its transaction
    recent: RecentReads
    is_refresh: bool  # as the client claims, so it skips an audit row only if the same was written lately

    async def transact(self, work: Inspection[_Result]) -> _Result:
        async def with_revision(db: Connection) -> _Result:
            return await work(db, await definitions.load(db))

        return await self.queues.run(Queue.OTHER, lambda pool, _: pool.try_once(with_revision))

    async def inspect(
        self, action: str, target: str | None, work: Inspection[_Result], **args: Any
    ) -> _Result:
        given = redact({name: value for name, value in args.items() if value is not None})
        read = exact_json.digest([self.actor.name, action, target, given])
        is_repeat = self.is_refresh and self.recent.has(read)

        async def audited(db: Connection, revision: Revision) -> _Result:
            result = await work(db, revision)
            if revision.project.config.audit_reads and not is_repeat:
                workflow = target if target in revision.project.workflows else None
                await audit.record(
                    db,
                    AuditKind.READ,
                    actor=self.actor.name,
                    action=action,
                    target=redact(target) or "*",
                    workflow_name=workflow,
                    args=given,
                )
            return result

        result = await self.transact(audited)
        if not is_repeat:
            self.recent.add(read)
        return result

    async def list(
        self,
        action: str,
        fetch: Callable[..., Awaitable[Page[Any]]],
        view: Callable[[Any], _Result],
        window: Window,
        **filters: Any,
    ) -> Listing[_Result]:
        async def read(db: Connection, _: Revision) -> Listing[_Result]:
            return listing(await fetch(db, window, **filters), view)

        return await self.inspect(action, window.workflow, read, **filters)


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Call = Annotated[Caller, Depends(_caller)]
