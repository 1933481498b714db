"""What one tick knows of a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from rflow_chain.activity.reader import BlockReader
from rflow_chain.errors import ChainError
from rflow_chain.log_identity import payload_digest
from rflow_chain.logs import LogReader, Page, Reading
from rflow_chain.node import Depth, Node
from rflow_chain.records import Header, Log
from rflow_engine.triggers.sources import FactorySource, LogSource, filters_for
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_indexer.chain.block_clock import BlockClock
from rflow_indexer.chain.recent_blocks import Outdated, RecentBlocks
from rflow_indexer.chain.slow_work import SlowWork
from rflow_journal import factories, leases
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_journal.leases import Lease
from rflow_journal.source_logs import WatchedLog
from rflow_project.models.chain import Network


@dataclass
class FactoryChildren:
    """A factory's children up to a block, each with the block that it was made in."""

    block: int
    children: dict[str, int]
    reader: LogReader = field(default_factory=LogReader)


@dataclass
class LeaderState:
    """What the leader of a network keeps between ticks. The journal holds the same."""

    lease: Lease
    recent: RecentBlocks
    slow_work: SlowWork
    factory_children: dict[str, FactoryChildren] = field(default_factory=dict)
    clock: BlockClock = field(default_factory=BlockClock)
    blocks: BlockReader = field(default_factory=BlockReader)
    is_valid: bool = True


@dataclass
class ChainView:
    database: Database
    leader: LeaderState
    revision: Revision
    name: str
    node: Node
    head: Header
    asked_at: float  # for the head, on the monotonic clock
    count: Callable[[dict[str, int]], None]  # takes the runs that were claimed, by workflow
    _confirmed: dict[Depth, int] = field(default_factory=dict)

    @property
    def network(self) -> Network:
        return self.revision.project.networks[self.name]

    @property
    def chain_id(self) -> int:
        return self.network.chain_id

    @property
    def is_fast(self) -> bool:
        """Whether the chain makes too many blocks between two polls for each to be asked for."""
        return self.leader.clock.is_fast(self.network.poll_interval.total_seconds())

    async def confirmed(self, depth: Depth | None = None) -> int:
        """The highest block that has this many confirmations, by default the network's."""
        depth = self.network.confirmations if depth is None else depth
        if depth not in self._confirmed:
            self._confirmed[depth] = min(await self.node.confirmed_height(self.head, depth), self.head.number)
        return self._confirmed[depth]

    @property
    def lease(self) -> Lease:
        return self.leader.lease

    @property
    def final_block(self) -> int:
        """The highest block that is too deep for a reorg."""
        return self.head.number - self.network.max_reorg_depth - 1

    def source_log(self, identity: str, log: Log, depth: Depth | None = None) -> WatchedLog | None:
        """What to keep of a log that a run will rest on, or None if no reorg can take it away."""
        if log.block_number <= self.final_block:
            return None
        depth = self.network.confirmations if depth is None else depth
        return WatchedLog(
            log.block_number, log.block_hash, payload_digest(log), identity, self.chain_id, depth
        )

    async def headers(self, numbers: range | set[int]) -> list[Header]:
        return await self.leader.recent.headers(self.node, numbers)

    async def with_children(self, source: LogSource) -> LogSource:
        """The source with the addresses of its factory's children, which grow as `read_logs` finds more."""
        return (
            replace(source, addresses=(await self._children_of(source.factory)).children)
            if source.factory
            else source
        )

    async def read_logs(self, reader: LogReader, sources: Sequence[LogSource], first: int, last: int) -> Page:
        """The sources' logs from `first` on.

        The page may end short of `last`, and while a factory's logs are behind it is even empty.
        """
        if last > self.head.number:
            raise ChainError(f"network {self.name}: the node is behind blocks that were read before")
        for factory in {source.factory.key: source.factory for source in sources if source.factory}.values():
            last = min(last, await self._find_children(factory, last))
        if last < first:
            return Page(first - 1, [])
        chain = Reading(self.node, self.headers, self.head.number, self.is_fast)
        page = await reader.read(chain, filters_for(sources), first, last)
        if any(self.leader.recent.contradicts(log.block_number, log.block_hash) for _, log in page.logs):
            raise Outdated
        return page

    async def _children_of(self, factory: FactorySource) -> FactoryChildren:
        async def read(db: Connection) -> FactoryChildren:
            block = await factories.scanned_block(db, self.chain_id, factory.key)
            return FactoryChildren(
                max(-1 if block is None else block, factory.start_block - 1),
                await factories.children(db, self.chain_id, factory.key),
            )

        if factory.key not in self.leader.factory_children:
            self.leader.factory_children[factory.key] = await self.database.transact(read)
        return self.leader.factory_children[factory.key]

    async def _find_children(self, factory: FactorySource, target: int) -> int:
        """The block that the factory's children are known up to, after reading one more page of its logs."""
        known = await self._children_of(factory)
        parent = factory.parent
        if known.block >= target:
            return known.block
        page = await self.read_logs(known.reader, [parent], known.block + 1, target)
        born = factory.children_in(page.logs)

        async def commit(db: Connection) -> None:
            await self.fence(db)
            await factories.advance(db, self.chain_id, factory.key, page.last_block, born)

        await self.database.transact(commit)
        known.children.update(
            {address: block for address, block in born.items() if address not in known.children}
        )
        known.block = page.last_block
        return known.block

    async def fence(self, db: Connection) -> None:
        """Raises unless this indexer still leads, under the revision that it read with."""
        await leases.fence(db, self.lease)
        await self.check_revision(db)

    async def check_revision(self, db: Connection) -> None:
        """Enough for a transaction that only reads. A fence locks a row, so its commit waits for the disk."""
        if (await definitions.load(db)).number != self.revision.number:
            raise Outdated
