"""Reading for `transfer` and `transaction` triggers. Whole blocks are fetched only for those that need them."""

from collections.abc import AsyncGenerator, Sequence
from datetime import UTC, datetime

from rflow_chain.logs import LogReader
from rflow_engine.ledger import deposits
from rflow_engine.ledger.deposits import Deposit
from rflow_engine.triggers.activity import hearing
from rflow_engine.triggers.activity.hearing import Sources
from rflow_indexer.chain.view import ChainView
from rflow_indexer.triggers.paging import PagedScan, Part, Subscriber, in_parts
from rflow_indexer.triggers.scan import Listener
from rflow_journal import cursors, workflows
from rflow_journal.base import Connection


class ActivityScan(PagedScan[Sources]):
    def __init__(self) -> None:
        self._logs = LogReader()

    async def sources_of(self, view: ChainView, listener: Listener) -> Sources:
        return hearing.sources_of(view.revision.project, listener.forms)

    def needs_of(self, sources: Sources) -> tuple[bool, bool]:
        return any(each.needs_blocks for each, _ in sources), any(each.needs_traces for each, _ in sources)

    async def read(
        self, view: ChainView, subscribers: Sequence[Subscriber[Sources]], first: int, last: int
    ) -> AsyncGenerator[Part, None]:
        sources = [source for subscriber in subscribers for source, _ in subscriber.sources]
        reader = view.leader.blocks
        needs_blocks, needs_traces = self.needs_of(subscribers[0].sources)
        last = min(last, first + reader.span - 1) if needs_blocks else last
        page = await view.read_logs(
            self._logs, [each for source in sources for each in source.log_sources], first, last
        )
        numbers = range(first, page.last_block + 1 if needs_blocks else first)
        blocks = await reader.read(view.node, numbers, view.headers, view.final_block)
        found = [
            (subscriber.cursor.workflow_name, log, firing)
            for subscriber in subscribers
            for log, firing in await hearing.firings_on(view.database, subscriber.sources, page.logs, blocks)
        ]
        for cursor in (subscriber.cursor for subscriber in subscribers if needs_traces):
            if blocks.lacks_traces or cursor.untraced_from is not None:
                await view.database.transact(
                    cursors.note_traces, cursor, first, page.last_block, has_any=not blocks.lacks_traces
                )
        await _book_deposits(view, [each for each in found if "amount" in each[2].trigger])
        found.sort(key=lambda each: each[1].block_number)
        for last_block, own in in_parts(found, [log.block_number for _, log, _ in found], page.last_block):
            part = Part(last_block, {subscriber.cursor.workflow_name: [] for subscriber in subscribers})
            for name, log, firing in own:
                part.heard[name].append((log, firing))
            yield part


async def _book_deposits(view: ChainView, heard: Sequence[Deposit]) -> None:
    """It comes before the cursor moves, so that none is lost. One that is heard again is not booked again."""
    signers = await view.database.transact(deposits.recipients, view.revision.project, heard) if heard else {}
    if not (ours := [each for each in heard if each[2].trigger["to"] in signers]):
        return
    headers = await view.headers({log.block_number for _, log, _ in ours})
    times = {header.number: datetime.fromtimestamp(header.timestamp, UTC) for header in headers}

    async def book(db: Connection) -> None:
        await workflows.lock(db, list({name for name, _, _ in ours}))
        await view.fence(db)
        await deposits.book(db, view.chain_id, ours, signers, times)

    await view.database.transact(book)
