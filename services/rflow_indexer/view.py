"""What one tick knows of a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rflow_chain.errors import ChainError
from rflow_chain.logs import LogReader, Page
from rflow_chain.node import Depth, Node
from rflow_chain.records import Header
from rflow_engine import definitions
from rflow_engine.definitions import Revision
from rflow_engine.sources import LogSource
from rflow_journal import leases
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_journal.leases import Lease
from rflow_project.models.chain import Network


class Outdated(Exception):
    """The project changed while the chain was being read, so what was read is thrown away."""


@dataclass
class ChainView:
    database: Database
    lease: Lease
    revision: Revision
    name: str
    node: Node
    head: Header
    count: Callable[[dict[str, int]], None]  # takes the runs that were claimed, by workflow
    _confirmed: dict[Depth, int] = field(default_factory=dict)

    @property
    def network(self) -> Network:
        return self.revision.project.networks[self.name]

    @property
    def chain_id(self) -> int:
        return self.network.chain_id

    async def confirmed(self, depth: Depth | None = None) -> int:
        depth = self.network.confirmations if depth is None else depth
        if depth not in self._confirmed:
            self._confirmed[depth] = min(await self.node.confirmed_height(self.head, depth), self.head.number)
        return self._confirmed[depth]

    async def read_logs(self, reader: LogReader, sources: Sequence[LogSource], first: int, last: int) -> Page:
        addresses = {address for source in sources for address in source.addresses}
        topics = {source.event.topic for source in sources}
        if last > self.head.number:
            raise ChainError(f"network {self.name}: the node is behind blocks that were read before")
        return await reader.read(self.node, addresses, topics, first, last, self.head.number)

    async def fence(self, db: Connection) -> None:
        """Raises unless this indexer still leads, under the revision that it read with."""
        await leases.fence(db, self.lease)
        if (await definitions.load(db)).number != self.revision.number:
            raise Outdated
