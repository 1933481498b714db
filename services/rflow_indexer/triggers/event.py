"""Event triggers: reads logs past each cursor, and commits their claims with the cursor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from rflow_chain.errors import ChainError
from rflow_chain.logs import LogReader, Page
from rflow_engine.runs.claims import Firing, log_firing
from rflow_engine.triggers.sources import LogSource
from rflow_indexer.chain.view import ChainView
from rflow_indexer.triggers import cursor_commit
from rflow_journal.cursors import Cursor
from rflow_project.models.triggers import EventTrigger

# A commit holds its workflows' locks, so a crowded page is claimed in several.
_LOGS_PER_COMMIT = 1000


@dataclass(frozen=True)
class Listener:
    cursor: Cursor
    trigger: EventTrigger
    sources: list[tuple[LogSource, list[dict[str, Any]]]]  # each with the combinations that listen to it

    async def firings(self, view: ChainView, page: Page) -> list[Firing]:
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


class EventScan:
    def __init__(self) -> None:
        self._reader = LogReader()

    async def advance(self, view: ChainView, movable: Sequence[Cursor]) -> bool:
        """Reads one page for each group of cursors that stand together. True if any is still behind."""
        groups: dict[tuple[int, int], list[Listener]] = {}
        for cursor in movable:
            project = view.revision.project
            forms = [
                form
                for form in project.workflows[cursor.workflow_name].event_triggers
                if form[0].network == view.name
            ]
            if (
                forms
                and cursor.block is not None
                and cursor.block < (target := await view.confirmed(forms[0][0].confirmations))
            ):
                sources = [
                    (await view.with_children(LogSource.of(project, form)), combinations)
                    for form, combinations in forms
                ]
                groups.setdefault((cursor.block, target), []).append(Listener(cursor, forms[0][0], sources))
        behind = False
        failure = None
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
            self._reader,
            [source for listener in listeners for source, _ in listener.sources],
            block + 1,
            target,
        )
        for part in _in_parts(page):
            found = [(listener.cursor, await listener.firings(view, part)) for listener in listeners]
            view.count(
                await view.database.transact(cursor_commit.commit, view, found, block, part.last_block)
            )
            block = part.last_block
        return block


def _in_parts(page: Page) -> Iterator[Page]:
    start = 0
    for index in range(1, len(page.logs)):
        before = page.logs[index - 1][1].block_number
        here = page.logs[index][1].block_number
        if index - start >= _LOGS_PER_COMMIT and before != here:
            yield Page(before, page.logs[start:index])
            start = index
    yield Page(page.last_block, page.logs[start:])
