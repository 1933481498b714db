"""Event triggers: reads logs past each cursor, and commits their claims with the cursor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prometheus_client import Counter

from rflow_chain.abi.params import Undecodable
from rflow_chain.errors import ChainError
from rflow_chain.logs import LogReader, Page
from rflow_engine import claims
from rflow_engine.claims import Firing
from rflow_engine.scope import project_scope
from rflow_engine.sources import LogSource
from rflow_indexer.view import ChainView
from rflow_journal import cursors, lanes, workflows
from rflow_journal.base import Connection, now
from rflow_journal.cursors import Cursor
from rflow_project.expressions import templates
from rflow_runtime import faults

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
    def __init__(self, claimed: Counter) -> None:
        self._reader, self._claimed = LogReader(), claimed

    async def advance(self, view: ChainView) -> bool:
        """Reads one page for each group of cursors that stand together. True if any is still behind."""
        groups: dict[tuple[int, int], list[Listener]] = {}
        for cursor in await view.database.transact(_movable_cursors, view):
            trigger = view.revision.project.workflows[cursor.workflow_name].trigger.event
            assert trigger is not None and cursor.block is not None
            target = await view.confirmed(trigger.confirmations)
            if cursor.block < target:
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
        addresses = {address for listener in listeners for address in listener.source.addresses}
        topics = {listener.source.event.topic for listener in listeners}
        page = await self._reader.read(view.node, addresses, topics, block + 1, target, view.head.number)
        for part in _in_parts(page):
            firings = [listener.firings(part) for listener in listeners]
            counts = await view.database.transact(_commit, view, listeners, firings, block, part.last_block)
            for name, count in counts.items():
                self._claimed.labels(name).inc(count)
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


async def _movable_cursors(db: Connection, view: ChainView) -> list[Cursor]:
    found = [cursor for cursor in await cursors.list_all(db, view.chain_id) if cursor.active]
    if unplaced := [cursor.workflow_name for cursor in found if cursor.block is None]:
        await workflows.lock(db, unplaced)
        await cursors.place_new(db, view.chain_id, view.head.number)
    await view.fence(db)
    running = {state.name for state in await workflows.list_all(db) if not workflows.paused_by(state)}
    addresses = await lanes.signer_addresses(db)
    return [
        cursor
        for cursor in found
        if cursor.block is not None
        and cursor.workflow_name in running
        and _can_filter(view, cursor, addresses)
    ]


def _can_filter(view: ChainView, cursor: Cursor, addresses: dict[str, str]) -> bool:
    """A `where` that names a signer waits until an executor has published its address."""
    project = view.revision.project
    trigger = project.workflows[cursor.workflow_name].trigger.event
    return project.signers.keys() <= addresses.keys() or not any(
        reference[0] == "signers" for reference in templates.references(trigger and trigger.where)
    )


async def _commit(
    db: Connection,
    view: ChainView,
    listeners: Sequence[Listener],
    firings: Sequence[list[Firing]],
    block: int,
    last_block: int,
) -> dict[str, int]:
    states = await workflows.lock(db, [listener.cursor.workflow_name for listener in listeners])
    await view.fence(db)
    current = {cursor.workflow_name: cursor for cursor in await cursors.list_all(db, view.chain_id)}
    scope = project_scope(view.revision.project, await lanes.signer_addresses(db), await now(db))
    claimed = {}
    for listener, fired in zip(listeners, firings, strict=True):
        name = listener.cursor.workflow_name
        unmoved = (current[name].version, current[name].block) == (listener.cursor.version, block)
        if unmoved and not workflows.paused_by(states[name]):
            claimed[name] = await claims.claim(db, view.revision, name, fired, scope) if fired else 0
    if any(claimed.values()):
        faults.reach("indexer.before_cursor_commit")
    await cursors.advance(db, view.chain_id, list(claimed), last_block)
    return claimed
