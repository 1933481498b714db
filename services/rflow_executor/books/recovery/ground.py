"""One chain, as all the accounts of a scan see it."""

from collections.abc import Collection
from dataclasses import dataclass, field

from rflow_chain.node import Node
from rflow_chain.past_transactions import TransactionFinder
from rflow_chain.records import Header
from rflow_engine.workflows import definitions
from rflow_executor.books.progress import JobContext
from rflow_journal import nonces, revisions
from rflow_project.models.chain import Network
from rflow_project.models.project import Project

_MOST_BLOCKS_READ = 100_000  # where the node lacks the state to search by
_REVISIONS_READ = 10
_CLOCKS_DIFFER_BY = 60  # seconds, at most


@dataclass(frozen=True)
class Ground:
    context: JobContext
    network: Network
    node: Node
    head: Header
    confirmed: int
    final: int
    finder: TransactionFinder
    projects: list[Project]  # today's, and the last few before it
    _times: dict[int, int] = field(default_factory=dict)

    @classmethod
    async def on(cls, context: JobContext, name: str, addresses: Collection[str]) -> "Ground":
        network = context.project.networks[name]
        node = context.node(name)
        head = await node.head()
        confirmed = max(await node.confirmed_height(head, network.confirmations), 0)
        final = await node.final_height(head, network.max_reorg_depth)
        newest = context.revision.number
        numbers = range(newest, max(newest - _REVISIONS_READ, 0), -1)
        projects = [(await context.database.transact(definitions.load, number)).project for number in numbers]
        finder = TransactionFinder(node, addresses, _MOST_BLOCKS_READ)
        return cls(context, network, node, head, confirmed, final, finder, projects)

    async def first_block(self, address: str, nonce: int) -> int:
        """The earliest that could have this nonce, if rflow has used it. That is never before the first `apply`."""
        database = self.context.database
        if (
            block := await database.transact(nonces.last_final_block, self.network.chain_id, address, nonce)
        ) is not None:
            return block
        began = int((await database.transact(revisions.first_applied_at)).timestamp()) - _CLOCKS_DIFFER_BY
        return await self.node.last_block_before(began, self.head, self._times) + 1
