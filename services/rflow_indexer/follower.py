"""Follows one network, while this indexer is its leader."""

import time
from dataclasses import dataclass

from prometheus_client import Counter, Gauge

from rflow_chain.errors import ChainError
from rflow_engine import definitions
from rflow_indexer import blocks, cursor_commit
from rflow_indexer.events import EventScan
from rflow_indexer.view import ChainView, Outdated
from rflow_indexer.wait_scan import WaitScanner
from rflow_journal import presence
from rflow_journal.signals import Signal
from rflow_runtime.leadership import Leadership
from rflow_runtime.nodes import Nodes
from rflow_runtime.secrets import MissingVariable, redact_text
from rflow_runtime.service import Service

_REPUBLISH_EVERY = 5


@dataclass(frozen=True)
class IndexerMetrics:
    claimed: Counter
    head: Gauge

    def count(self, claimed: dict[str, int]) -> None:
        for workflow, runs in claimed.items():
            self.claimed.labels(workflow).inc(runs)


class Follower:
    def __init__(self, service: Service, nodes: Nodes, chain_id: int, metrics: IndexerMetrics) -> None:
        self._service, self._nodes, self._chain_id, self._metrics = service, nodes, chain_id, metrics
        self._events = EventScan()
        self._waits = WaitScanner()
        self._published: tuple[object, float] = (None, 0)
        self._loop = service.loops.start(
            f"chain {chain_id}", self._tick, every=1, on=[Signal.REVISION, Signal.CURSORS, Signal.WAITS]
        )
        self._leadership = Leadership(service, f"indexer:{chain_id}", on_gain=self._loop.nudge)

    async def stop(self) -> None:
        await self._leadership.stop()
        await self._loop.stop()

    async def _tick(self) -> bool:
        if (lease := self._leadership.lease) is None:
            return False
        database = self._service.database
        revision = await database.transact(definitions.load)
        if (name := revision.project.network_name(self._chain_id)) is None:
            return False
        self._loop.every = revision.project.networks[name].poll_interval.total_seconds()
        try:
            node = self._nodes.get(revision.project, name)
            view = ChainView(database, lease, revision, name, node, await node.header(), self._metrics.count)
            behind = await self._advance(view)
            await self._publish(view)
        except Outdated:
            return True
        except (ChainError, MissingVariable) as error:
            self._published = (None, 0)
            await database.transact(presence.publish_outage, self._chain_id, redact_text(str(error)))
            raise
        return behind

    async def _advance(self, view: ChainView) -> bool:
        movable = await view.database.transact(cursor_commit.movable_cursors, view)
        try:
            behind = await blocks.advance(view, movable) | await self._events.advance(view, movable)
        except ChainError:  # a backfill that the node cannot serve must not hold up the waits
            await self._waits.advance(view)
            raise
        return await self._waits.advance(view) or behind

    async def _publish(self, view: ChainView) -> None:
        self._metrics.head.labels(view.name).set(view.head.number)
        heights = (view.head.number, await view.confirmed())
        if heights != self._published[0] or time.monotonic() - self._published[1] > _REPUBLISH_EVERY:
            await view.database.transact(presence.publish_head, self._chain_id, *heights, None)
            self._published = (heights, time.monotonic())
