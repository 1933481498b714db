"""Event triggers: reads logs past each cursor, and commits their claims with the cursor."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from typing import Any

from rflow_chain.logs import LogReader
from rflow_engine.runs.scope import project_scope
from rflow_engine.triggers.firings import log_firing
from rflow_engine.triggers.sources import LogSource
from rflow_indexer.chain.view import ChainView
from rflow_indexer.triggers.paging import PagedScan, Part, Subscriber, in_parts
from rflow_indexer.triggers.scan import Listener
from rflow_journal import accounts
from rflow_project.expressions.requirements import required_values

_Sources = list[tuple[LogSource, list[dict[str, Any]]]]  # each with the combinations that listen to it


class EventScan(PagedScan[_Sources]):
    def __init__(self) -> None:
        self._logs = LogReader()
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

    async def read(
        self, view: ChainView, subscribers: Sequence[Subscriber[_Sources]], first: int, last: int
    ) -> AsyncIterator[Part]:
        sources = [source for subscriber in subscribers for source, _ in subscriber.sources]
        page = await view.read_logs(self._logs, sources, first, last)
        for last_block, logs in in_parts(
            page.logs, [log.block_number for _, log in page.logs], page.last_block
        ):
            heard = {}
            for subscriber in subscribers:
                heard[subscriber.cursor.workflow_name] = [
                    (log, firing)
                    for identity, log in logs
                    if (firing := log_firing(identity, log, subscriber.sources))
                ]
                if logs:
                    await asyncio.sleep(0)  # a hundred workflows may each decode the page
            yield Part(last_block, heard)


SCAN = EventScan
