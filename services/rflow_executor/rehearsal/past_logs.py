"""Past logs, read for a rehearsal alone. No cursor, scan or claim comes of it."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from rflow_chain.activity.reader import BlockReader, Blocks
from rflow_chain.logs import LogReader, Page, Reading
from rflow_chain.node import Node
from rflow_chain.records import Header
from rflow_engine.triggers.activity.hearing import Sources
from rflow_engine.triggers.sources import LogSource, filters_for


class PastLogs:
    def __init__(self, node: Node, head: int) -> None:
        self.head = head
        self.node = node
        self._reader = LogReader()
        self._children: dict[str, dict[str, int]] = {}

    async def with_children(self, source: LogSource) -> LogSource:
        """The source with the addresses of its factory's children, if it has a factory."""
        if (factory := source.factory) is None:
            return source
        if factory.key not in self._children:
            born: dict[str, int] = {}
            async for page in self.pages([factory.parent], factory.start_block, self.head):
                born = factory.children_in(page.logs) | born
            self._children[factory.key] = born
        return replace(source, addresses=self._children[factory.key])

    async def pages(self, sources: Sequence[LogSource], first: int, last: int) -> AsyncIterator[Page]:
        """The sources' logs in a range of blocks, a page at a time."""
        chain = Reading(self.node, self._headers, self.head)
        while first <= last:
            page = await self._reader.read(chain, filters_for(sources), first, last)
            yield page
            first = page.last_block + 1

    async def activity(self, sources: Sources, first: int, last: int) -> AsyncIterator[tuple[Page, Blocks]]:
        """The same for `transfer` and `transaction` triggers, with each page's blocks if they need those."""
        reader = BlockReader()
        needs_blocks = any(source.needs_blocks for source, _ in sources)
        filters = filters_for(each for source, _ in sources for each in source.log_sources)
        while sources and first <= last:
            end = min(last, first + reader.span - 1) if needs_blocks else last
            page = await self._reader.read(Reading(self.node, self._headers, self.head), filters, first, end)
            numbers = range(first, page.last_block + 1 if needs_blocks else first)
            yield page, await reader.read(self.node, numbers, self._headers, self.head)
            first = page.last_block + 1

    async def _headers(self, numbers: range) -> list[Header]:
        return list((await self.node.headers(numbers)).values())
