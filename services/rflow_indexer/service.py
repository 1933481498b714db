"""The indexer: one follower for each declared network, and the clock."""

from prometheus_client import Counter, Gauge

from rflow_engine.workflows.definitions import Revision
from rflow_indexer.follower import Follower, IndexerMetrics
from rflow_indexer.triggers import clocks
from rflow_journal.notify import Topic
from rflow_runtime.nodes import Nodes
from rflow_runtime.service import Service
from rflow_runtime.settings import Settings

_LONGEST_SLEEP = 4.0


class Indexer(Service):
    name = "indexer"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._nodes = Nodes(settings, self.metrics)
        self.nodes = self._nodes
        self._followers: dict[int, Follower] = {}
        self._metrics = IndexerMetrics(
            claimed=Counter("rflow_runs_claimed", "Runs claimed", ["workflow"], registry=self.metrics),
            head=Gauge("rflow_chain_head", "The newest block seen", ["network"], registry=self.metrics),
        )

    def begin(self) -> None:
        self._clock = self.loops.start("schedules", self._read_clock, every=1, on=[Topic.REVISION])

    async def _read_clock(self) -> bool:
        waits = await self.database.read(clocks.next_times)
        if due := [name for name, seconds in waits.items() if seconds <= 0]:
            self._metrics.count(await self.database.transact(clocks.fire_due, due))
        self._clock.every = min([_LONGEST_SLEEP, *waits.values()])
        return bool(due)

    async def follow(self, revision: Revision) -> None:
        declared = {network.chain_id for network in revision.project.networks.values()}
        for chain_id in self._followers.keys() - declared:
            await self._followers.pop(chain_id).stop()
        for chain_id in declared - self._followers.keys():
            self._followers[chain_id] = Follower(self, self._nodes, chain_id, self._metrics)

    async def close(self) -> None:
        for follower in self._followers.values():
            follower.stand_by()
        await self._nodes.close()
