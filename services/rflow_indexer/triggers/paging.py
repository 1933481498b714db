"""Triggers that read a chain's contents: those at the same block share a page, which is judged and claimed in parts."""

from abc import abstractmethod
from collections.abc import AsyncGenerator, Hashable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from rflow_chain.errors import ChainError
from rflow_chain.records import Log
from rflow_engine.triggers import judging
from rflow_engine.triggers.firings import Firing
from rflow_indexer.chain.view import ChainView
from rflow_indexer.triggers import cursor_commit
from rflow_indexer.triggers.scan import Listener, Scan
from rflow_journal.base import Connection, now
from rflow_journal.cursors import Cursor
from rflow_project.models.activity import ActivityTrigger
from rflow_project.triggers.event import EventTrigger

# A commit holds its workflows' locks, so a crowded page is claimed in several.
_PER_COMMIT = 1000

_Sources = TypeVar("_Sources")
_Item = TypeVar("_Item")
Firings = list[tuple[Log, Firing]]


@dataclass(frozen=True)
class Subscriber(Generic[_Sources]):
    cursor: Cursor
    trigger: EventTrigger | ActivityTrigger
    sources: _Sources

    async def judged(
        self, view: ChainView, heard: Firings, block: int, last_block: int
    ) -> list[Firing] | None:
        """The firings that get a run. None if finding them takes long, and they will be claimed later."""
        firings = await self._watched(view, heard)
        project = view.revision.project
        workflow = project.workflows[self.cursor.workflow_name]
        if not firings or (workflow.trigger.condition is True and workflow.concurrency is None):
            return firings

        async def read(db: Connection) -> tuple[dict[str, Any], datetime]:
            moment = await now(db)
            return await judging.scope_for(db, project, workflow, moment, firings), moment

        async def claim(passed: list[Firing]) -> None:
            found = [(self.cursor, passed)]
            view.count(await view.database.transact(cursor_commit.commit, view, found, block, last_block))

        work = judging.judge_ahead(workflow, firings, *await view.database.transact(read))
        return await view.leader.slow_work.start(_job_name(self.cursor), work, claim)

    async def _watched(self, view: ChainView, heard: Firings) -> list[Firing]:
        """The firings, each with the log to watch and the time at which it is too old."""
        for log, firing in heard:
            firing.source_log = view.source_log(firing.identity, log, self.trigger.confirmations)
        if max_age := self.trigger.max_age:
            headers = await view.headers({log.block_number for log, _ in heard})
            times = {header.number: header.timestamp for header in headers}
            for log, firing in heard:
                firing.stale_at = datetime.fromtimestamp(times[log.block_number], UTC) + max_age
        return [firing for _, firing in heard]


@dataclass(frozen=True)
class Part:
    last_block: int
    heard: dict[str, Firings]  # by workflow


class PagedScan(Scan, Generic[_Sources]):
    @abstractmethod
    async def sources_of(self, view: ChainView, listener: Listener) -> _Sources: ...

    def needs_of(self, sources: _Sources) -> Hashable:
        """What it asks of the node. One that asks for less shares no page with it, and so none of its failures."""
        return None

    @abstractmethod
    def read(
        self, view: ChainView, subscribers: Sequence[Subscriber[_Sources]], first: int, last: int
    ) -> AsyncGenerator[Part, None]:
        """The parts of what one turn reads, which may end short of `last`."""

    async def advance(self, view: ChainView, listeners: Sequence[Listener]) -> bool:
        """Whether any cursor is still behind, after reading one page for each group that stands together."""
        groups: dict[tuple[int, int, Hashable], list[Subscriber[_Sources]]] = {}
        for listener in listeners:
            trigger, _ = listener.forms[0]
            assert isinstance(trigger, EventTrigger | ActivityTrigger)
            target = await view.confirmed(trigger.confirmations)
            if listener.block < target and not view.leader.slow_work.is_busy(_job_name(listener.cursor)):
                subscriber = Subscriber(listener.cursor, trigger, await self.sources_of(view, listener))
                groups.setdefault((listener.block, target, self.needs_of(subscriber.sources)), []).append(
                    subscriber
                )
        behind = False
        failure = None
        for (block, target, _), subscribers in sorted(
            groups.items(), key=lambda group: group[0][:2], reverse=True
        ):
            try:
                behind |= await self._read_on(view, subscribers, block, target) < target
            except ChainError as error:  # history that the node lacks must not hold up those at the head
                failure = error
        if failure:
            raise failure
        return behind

    async def _read_on(
        self, view: ChainView, subscribers: list[Subscriber[_Sources]], block: int, target: int
    ) -> int:
        """The block that the cursors reach, after reading and claiming from `block` towards `target`."""
        async with aclosing(self.read(view, subscribers, block + 1, target)) as parts:
            async for part in parts:
                judged = [
                    (
                        each,
                        await each.judged(
                            view, part.heard[each.cursor.workflow_name], block, part.last_block
                        ),
                    )
                    for each in subscribers
                ]
                found = [
                    (subscriber.cursor, firings) for subscriber, firings in judged if firings is not None
                ]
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


def in_parts(items: list[_Item], blocks: Sequence[int], last_block: int) -> Iterator[tuple[int, list[_Item]]]:
    """The items, which are in these blocks, in parts of about one commit each. Each has its last block."""
    start = 0
    for index in range(1, len(items) - _PER_COMMIT // 2):  # a short rest is not worth a commit of its own
        if index - start >= _PER_COMMIT and blocks[index - 1] != blocks[index]:
            yield blocks[index - 1], items[start:index]
            start = index
    yield last_block, items[start:]
