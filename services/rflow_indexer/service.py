"""The indexer: one follower for each declared network."""

from prometheus_client import Counter, Gauge

from rflow_engine.definitions import Revision
from rflow_indexer.follower import Follower, IndexerMetrics
from rflow_runtime.nodes import Nodes
from rflow_runtime.service import Service
from rflow_runtime.settings import Settings


class Indexer(Service):
    name = "indexer"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._nodes = Nodes(settings)
        self._followers: dict[int, Follower] = {}
        self._metrics = IndexerMetrics(
            claimed=Counter("rflow_runs_claimed", "Runs claimed", ["workflow"], registry=self.metrics),
            head=Gauge("rflow_chain_head", "The newest block seen", ["network"], registry=self.metrics),
        )

    async def follow(self, revision: Revision) -> None:
        declared = {network.chain_id for network in revision.project.networks.values()}
        for chain_id in self._followers.keys() - declared:
            await self._followers.pop(chain_id).stop()
        for chain_id in declared - self._followers.keys():
            self._followers[chain_id] = Follower(self, self._nodes, chain_id, self._metrics)

    async def close(self) -> None:
        await self._nodes.close()
