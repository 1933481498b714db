"""Event triggers: reads logs past each cursor, and commits their claims with the cursor."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

from rflow_chain.logs import NEAR_HEAD, LogReader
from rflow_chain.records import Log
from rflow_engine.runs.scope import project_scope
from rflow_engine.triggers.firings import log_firing
from rflow_engine.triggers.sources import LogSource
from rflow_indexer.chain.view import ChainView
from rflow_indexer.triggers.old_pages import OldPages
from rflow_indexer.triggers.paging import Firings, PagedScan, Part, Subscriber, in_parts
from rflow_indexer.triggers.scan import Listener
from rflow_journal import accounts
from rflow_project.expressions.requirements import required_values

_DECODED_AT_ONCE = 20
_CROWDED = 500  # logs on a page
_READ_ON_FOR = 0.5  # seconds, for which the workflows at the head wait

_Sources = list[tuple[LogSource, list[dict[str, Any]]]]  # each with the combinations that listen to it


class EventScan(PagedScan[_Sources]):
    def __init__(self) -> None:
        self._logs = LogReader()
        self._old_pages = OldPages()
        self._sources: dict[str, tuple[int, _Sources]] = {}  # by workflow, with the revision that they are of

    async def sources_of(self, view: ChainView, listener: Listener) -> _Sources:
        return [
            (await view.with_children(source), combinations)
            for source, combinations in await self._narrowed(view, listener)
        ]

    async def _narrowed(self, view: ChainView, listener: Listener) -> _Sources:
        """What the workflow listens to, narrowed to the values that its `where` asks for."""
        name = listener.cursor.workflow_name
        revision, sources = self._sources.get(name, (0, []))
        if revision == view.revision.number:
            return sources
        project = view.revision.project
        addresses = await view.database.transact(accounts.signer_addresses)
        scope = project_scope(project, addresses, datetime.now(UTC))
        where = project.workflows[name].trigger.condition
        sources = []
        for form, combinations in listener.forms:
            if event := form.heard_event:
                needs = [required_values(where, {**scope, "matrix": matrix}) for matrix in combinations]
                sources.append((LogSource.of(project, event).narrowed_to(needs), combinations))
        # An executor that restarts with another key changes a signer's address, and makes no revision.
        if "signers" not in project.workflows[name].names_used_when_claiming:
            self._sources[name] = (view.revision.number, sources)
        return sources

    def read(
        self, view: ChainView, subscribers: Sequence[Subscriber[_Sources]], first: int, last: int
    ) -> AsyncGenerator[Part, None]:
        return _one_ahead(self._parts(view, subscribers, first, last))

    async def _parts(
        self, view: ChainView, subscribers: Sequence[Subscriber[_Sources]], first: int, last: int
    ) -> AsyncIterator[Part]:
        """Those of one page. In crowded history it reads on for a moment, so that there is a next part to prepare."""
        sources = [source for subscriber in subscribers for source, _ in subscriber.sources]
        # Reading a factory's logs writes to the journal, so it must not go on beside other work, or be cancelled.
        has_factory = any(source.factory for source in sources)
        # An old page ends at the final block. With no margin, a fast chain would have a new one at every tick, and
        # the cursor would never get further.
        is_old = first <= view.final_block - NEAR_HEAD and not has_factory
        last = min(last, view.final_block) if is_old else last
        gives_way_at = time.monotonic() + _READ_ON_FOR
        readers = tuple((each.cursor.workflow_name, each.cursor.version) for each in subscribers)
        while first <= last:
            read = partial(view.read_logs, self._logs, sources, first, last)
            page = await (
                self._old_pages.get((view.revision.number, readers, first), read) if is_old else read()
            )
            if page is None:
                return
            blocks = [log.block_number for _, log in page.logs]
            for last_block, logs in in_parts(page.logs, blocks, page.last_block):
                heard = {
                    each.cursor.workflow_name: await _firings(logs, each.sources) for each in subscribers
                }
                yield Part(last_block, heard)
            if not is_old or len(page.logs) < _CROWDED or time.monotonic() >= gives_way_at:
                return
            first = page.last_block + 1


async def _firings(logs: Sequence[tuple[str, Log]], sources: _Sources) -> Firings:
    found = []
    for start in range(0, len(logs), _DECODED_AT_ONCE):
        found += [
            (log, firing)
            for identity, log in logs[start : start + _DECODED_AT_ONCE]
            if (firing := log_firing(identity, log, sources))
        ]
        await asyncio.sleep(0)  # the commit of the part before needs a turn for each round trip
    return found


async def _one_ahead(parts: AsyncIterator[Part]) -> AsyncGenerator[Part, None]:
    """The parts, each fetched and decoded while Postgres stores the one before."""
    part = await anext(parts, None)
    while part:
        following = asyncio.ensure_future(anext(parts, None))
        try:
            yield part
            part = await following
        finally:
            following.cancel()


SCAN = EventScan
