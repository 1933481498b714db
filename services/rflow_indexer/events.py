"""Event triggers: reads logs past each cursor, and commits their claims with the cursor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rflow_chain.abi.params import Undecodable
from rflow_chain.errors import ChainError
from rflow_chain.logs import LogReader, Page
from rflow_engine.claims import Firing
from rflow_engine.sources import LogSource
from rflow_indexer import cursor_commit
from rflow_indexer.view import ChainView
from rflow_journal.cursors import Cursor

# A commit holds its workflows' locks, so a crowded page is claimed in several.
_LOGS_PER_COMMIT = 1000


@dataclass(frozen=True)
class Listener:
    cursor: Cursor
    source: LogSource

    def firings(self, page: Page) -> list[Firing]:
        found = []
        for identity, log in page.logs:
            if self.source.hears(log):
                try:
                    arguments = self.source.event.decode(log.topics, log.data)
                    found.append(Firing(identity, self.source.describe(log, arguments)))
                except Undecodable as error:
                    found.append(Firing(identity, self.source.describe(log, None), str(error)))
        return found


class EventScan:
    def __init__(self) -> None:
        self._reader = LogReader()

    async def advance(self, view: ChainView, movable: Sequence[Cursor]) -> bool:
        """Reads one page for each group of cursors that stand together. True if any is still behind."""
        groups: dict[tuple[int, int], list[Listener]] = {}
        for cursor in movable:
            trigger = view.revision.project.workflows[cursor.workflow_name].trigger.event
            if (
                trigger
                and cursor.block is not None
                and cursor.block < (target := await view.confirmed(trigger.confirmations))
            ):
                listener = Listener(cursor, LogSource.of(view.revision.project, trigger))
                groups.setdefault((cursor.block, target), []).append(listener)
        behind, failure = False, None
        for (block, target), listeners in sorted(groups.items(), key=lambda group: group[0], reverse=True):
            try:
                behind |= await self._read_on(view, listeners, block, target) < target
            except ChainError as error:  # history that the node lacks must not hold up those at the head
                failure = error
        if failure:
            raise failure
        return behind

    async def _read_on(self, view: ChainView, listeners: list[Listener], block: int, target: int) -> int:
        page = await view.read_logs(
            self._reader, [listener.source for listener in listeners], block + 1, target
        )
        for part in _in_parts(page):
            found = [(listener.cursor, listener.firings(part)) for listener in listeners]
            view.count(
                await view.database.transact(cursor_commit.commit, view, found, block, part.last_block)
            )
            block = part.last_block
        return block


def _in_parts(page: Page) -> Iterator[Page]:
    start = 0
    for index in range(1, len(page.logs)):
        before, here = page.logs[index - 1][1].block_number, page.logs[index][1].block_number
        if index - start >= _LOGS_PER_COMMIT and before != here:
            yield Page(before, page.logs[start:index])
            start = index
    yield Page(page.last_block, page.logs[start:])
