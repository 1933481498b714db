"""Event triggers: reads logs past each cursor, and commits their claims with the cursor."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from rflow_chain.errors import ChainError
from rflow_chain.logs import LogReader, Page
from rflow_engine.runs.scope import project_scope
from rflow_engine.triggers import judging
from rflow_engine.triggers.firings import Firing, log_firing
from rflow_engine.triggers.sources import LogSource
from rflow_indexer.chain.view import ChainView
from rflow_indexer.triggers import cursor_commit
from rflow_indexer.triggers.scan import Listener, Scan
from rflow_journal import accounts
from rflow_journal.base import Connection, now
from rflow_journal.cursors import Cursor
from rflow_project.expressions.requirements import required_values
from rflow_project.triggers.event import EventTrigger

# A commit holds its workflows' locks, so a crowded page is claimed in several.
_LOGS_PER_COMMIT = 1000
_Sources = list[tuple[LogSource, list[dict[str, Any]]]]  # each with the combinations that listen to it


@dataclass(frozen=True)
class _Subscriber:
    cursor: Cursor
    trigger: EventTrigger
    sources: _Sources

    async def judged(self, view: ChainView, page: Page, block: int) -> list[Firing] | None:
        """The page's firings that get a run. None if finding them takes long, and they will be claimed later."""
        firings = await self._firings(view, page)
        if firings:
            await asyncio.sleep(0)  # a hundred workflows may each decode the page
        project = view.revision.project
        workflow = project.workflows[self.cursor.workflow_name]
        if not firings or (workflow.trigger.condition is True and workflow.concurrency is None):
            return firings

        async def read(db: Connection) -> tuple[dict[str, Any], datetime]:
            moment = await now(db)
            return await judging.scope_for(db, project, workflow, moment), moment

        async def claim(passed: list[Firing]) -> None:
            found = [(self.cursor, passed)]
            view.count(
                await view.database.transact(cursor_commit.commit, view, found, block, page.last_block)
            )

        work = judging.judge_ahead(workflow, firings, *await view.database.transact(read))
        return await view.leader.slow_work.start(_job_name(self.cursor), work, claim)

    async def _firings(self, view: ChainView, page: Page) -> list[Firing]:
        """The firing of each log on the page that this workflow hears."""
        heard = [
            (log, firing)
            for identity, log in page.logs
            if (firing := log_firing(identity, log, self.sources))
        ]
        for log, firing in heard:
            firing.source_log = view.source_log(firing.identity, log, self.trigger.confirmations)
        if max_age := self.trigger.max_age:
            times = {
                header.number: header.timestamp
                for header in await view.headers({log.block_number for log, _ in heard})
            }
            for log, firing in heard:
                firing.stale_at = datetime.fromtimestamp(times[log.block_number], UTC) + max_age
        return [firing for _, firing in heard]


class EventScan(Scan):
    def __init__(self) -> None:
        self._logs = LogReader()
        self._sources: dict[str, tuple[int, _Sources]] = {}  # by workflow, with the revision that they are of

    async def advance(self, view: ChainView, listeners: Sequence[Listener]) -> bool:
        """Whether any cursor is still behind, after reading one page for each group that stands together."""
        groups: dict[tuple[int, int], list[_Subscriber]] = {}
        for listener in listeners:
            trigger, _ = listener.forms[0]
            assert isinstance(trigger, EventTrigger)
            target = await view.confirmed(trigger.confirmations)
            if listener.block < target and not view.leader.slow_work.is_busy(_job_name(listener.cursor)):
                sources = [
                    (await view.with_children(source), combinations)
                    for source, combinations in await self._sources_of(view, listener)
                ]
                groups.setdefault((listener.block, target), []).append(
                    _Subscriber(listener.cursor, trigger, sources)
                )
        behind = False
        failure = None
        for (block, target), subscribers in sorted(groups.items(), key=lambda group: group[0], reverse=True):
            try:
                behind |= await self._read_on(view, subscribers, block, target) < target
            except ChainError as error:  # history that the node lacks must not hold up those at the head
                failure = error
        if failure:
            raise failure
        return behind

    async def _sources_of(self, view: ChainView, listener: Listener) -> _Sources:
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

    async def _read_on(self, view: ChainView, subscribers: list[_Subscriber], block: int, target: int) -> int:
        """The block that the cursors reach, after one page from `block` towards `target` is read and claimed."""
        page = await view.read_logs(
            self._logs,
            [source for subscriber in subscribers for source, _ in subscriber.sources],
            block + 1,
            target,
        )
        for part in _in_parts(page):
            judged = [(subscriber, await subscriber.judged(view, part, block)) for subscriber in subscribers]
            found = [(subscriber.cursor, firings) for subscriber, firings in judged if firings is not None]
            subscribers = [subscriber for subscriber, firings in judged if firings is not None]
            if not subscribers:
                return target  # there is nothing to hurry back for, since their jobs wake the follower
            view.count(
                await view.database.transact(cursor_commit.commit, view, found, block, part.last_block)
            )
            block = part.last_block
        return block


def _job_name(cursor: Cursor) -> str:
    return f"the trigger of {cursor.workflow_name}"


def _in_parts(page: Page) -> Iterator[Page]:
    """The page in parts of about one commit each, cut between blocks."""
    start = 0
    for index in range(1, len(page.logs)):
        before = page.logs[index - 1][1].block_number
        here = page.logs[index][1].block_number
        if index - start >= _LOGS_PER_COMMIT and before != here:
            yield Page(before, page.logs[start:index])
            start = index
    yield Page(page.last_block, page.logs[start:])


SCAN = EventScan
