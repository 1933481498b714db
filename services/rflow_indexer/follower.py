"""Follows one network, while this indexer is its leader."""

import time
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass

from prometheus_client import Counter, Gauge

from rflow_chain.errors import ChainError, ChainMoved, MissingHistory
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_indexer.chain import forks, missing_history
from rflow_indexer.chain.block_clock import USUAL_POLL
from rflow_indexer.chain.head_feed import HeadFeed
from rflow_indexer.chain.recent_blocks import Outdated, RecentBlocks
from rflow_indexer.chain.slow_work import SlowWork
from rflow_indexer.chain.view import ChainView, LeaderState
from rflow_indexer.triggers import SCANS, cursor_commit
from rflow_indexer.triggers.backfill import BackfillMeter
from rflow_indexer.triggers.scan import Listener
from rflow_indexer.waits import delays
from rflow_indexer.waits.scan import WaitScanner
from rflow_journal import blocks as known_blocks
from rflow_journal import chain_work, presence, source_logs
from rflow_journal.base import Connection
from rflow_journal.chain_work import ChainWork
from rflow_journal.cursors import Cursor
from rflow_journal.notify import Topic
from rflow_journal.presence import NetworkView
from rflow_journal.source_logs import SourceLog
from rflow_runtime.leadership import Leadership
from rflow_runtime.nodes import Nodes
from rflow_runtime.secrets import MissingVariable, redact_text
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

_REPUBLISH_EVERY = 5
_WAIT_FOR_FEED = 3  # seconds more than a poll would take
_ABSENCES_PER_TICK = 200


@dataclass(frozen=True)
class IndexerMetrics:
    claimed: Counter
    head: Gauge

    def count(self, claimed: dict[str, int]) -> None:
        for workflow, runs in claimed.items():
            self.claimed.labels(workflow).inc(runs)


class Follower:
    def __init__(self, service: Service, nodes: Nodes, chain_id: int, metrics: IndexerMetrics) -> None:
        self._service = service
        self._nodes = nodes
        self._chain_id = chain_id
        self._metrics = metrics
        self._scans = {kind: scan() for kind, scan in SCANS.items()}
        self._waits = WaitScanner()
        self._backfill = BackfillMeter()
        self._leader: LeaderState | None = None
        self._feed: HeadFeed | None = None
        self._wakes_for_heads = True
        self._lacks_history: bool | None = None  # None until this indexer has said either
        self._published: tuple[object, float] = (None, 0)
        self._loop = service.loops.start(
            f"chain {chain_id}", self._tick, every=1, on=[Topic.REVISION, Topic.CURSORS, Topic.WAITS]
        )
        self._leadership = Leadership(service, f"indexer:{chain_id}", on_gain=self._loop.nudge)

    async def stop(self) -> None:
        await self._leadership.stop()
        await self._loop.stop()
        self.stand_by()

    def stand_by(self) -> None:
        """Ends all that it does beside its ticks."""
        self._step_down()
        self._stop_listening()

    def _step_down(self) -> None:
        if self._leader:
            self._leader.slow_work.drop()
            self._leader = None
            self._service.loops.report_all(f"slow on {self._chain_id}", [])

    def _stop_listening(self) -> None:
        if self._feed:
            self._feed.stop()
            self._feed = None

    async def _tick(self) -> bool:
        """Whether there is more to read at once, after following the head and reading on."""
        if (lease := self._leadership.lease) is None:
            self.stand_by()
            self._lacks_history = None
            return False
        database = self._service.database
        revision, network, work, gone = await database.read(self._read_journal)
        if (name := revision.project.network_name(self._chain_id)) is None or (network and network.halted):
            return False
        self._loop.every = revision.project.networks[name].poll_interval.total_seconds()
        if self._leader is None or self._leader.lease != lease or not self._leader.is_valid:
            self._step_down()
            recent = RecentBlocks(await database.transact(known_blocks.hashes, self._chain_id))
            self._leader = LeaderState(lease, recent, SlowWork(self._loop.nudge))
        try:
            node = self._nodes.get(revision.project, name)
            if self._feed is None or self._feed.node is not node:
                self._stop_listening()
                self._feed = HeadFeed(node, self._wake_for_head)
            asked_at = time.monotonic()
            head = await self._feed.head()
            view = ChainView(
                database, self._leader, revision, name, node, head, asked_at, self._metrics.count
            )
            has_forked = await forks.follow_head(
                view, accepts_any_reorg=bool(network and network.accepts_reorg)
            )
            await forks.follow_absences(view, gone)
            is_behind = await delays.end_due(view, work.next_delay)
            # A reorg may have opened waits that had timed out.
            is_behind |= await self._advance(view, has_waits=work.has_waits or has_forked)
            self._loop.every = self._next_poll(view)
            return is_behind
        except (Outdated, ChainMoved):
            return False
        except (ChainError, MissingVariable) as error:
            self._published = (None, 0)
            await database.transact(presence.publish_outage, self._chain_id, redact_text(str(error)))
            raise

    def _wake_for_head(self) -> None:
        if self._wakes_for_heads:
            self._loop.nudge()

    def _next_poll(self, view: ChainView) -> float:
        clock = view.leader.clock
        interval = view.network.poll_interval.total_seconds()
        wait = (
            interval
            if "poll_interval" in view.network.model_fields_set
            else clock.next_poll(time.monotonic())
        )
        is_announced = bool(self._feed and self._feed.is_live)
        # On a fast chain a turn for each announced block would cost more than polling does.
        self._wakes_for_heads = not (is_announced and clock.is_fast(min(interval, USUAL_POLL)))
        if not is_announced:
            return wait
        return wait + _WAIT_FOR_FEED if self._wakes_for_heads else min(wait, USUAL_POLL)

    async def _read_journal(
        self, db: Connection
    ) -> tuple[Revision, NetworkView | None, ChainWork, Sequence[SourceLog]]:
        network = (await presence.networks(db)).get(self._chain_id)
        revision = await definitions.load(db)
        work = await chain_work.of(db, self._chain_id)
        gone = (
            await source_logs.to_look_for(db, self._chain_id, _ABSENCES_PER_TICK) if work.has_absences else ()
        )
        return revision, network, work, gone

    async def _advance(self, view: ChainView, *, has_waits: bool) -> bool:
        """Whether any cursor or wait is still behind, after each has read on."""
        slow = view.leader.slow_work
        await slow.collect()
        reasons = [
            f"the indexer is behind with {name} on {view.name}: evaluating `where` takes too long"
            for name in slow.behind
        ]
        self._service.loops.report_all(f"slow on {self._chain_id}", map(RflowError, reasons))
        movable = await view.database.read(cursor_commit.movable_cursors, view)
        if unplaced := [cursor for cursor in movable if cursor.block is None]:
            await cursor_commit.place(view, unplaced)
            return True
        failures: list[ChainError] = []

        async def is_behind(reading: Awaitable[bool]) -> bool:
            try:
                return await reading
            except ChainError as error:  # a backfill that the node cannot serve must not hold up the rest
                failures.append(error)
                return False

        behind = False
        for kind, scan in self._scans.items():
            behind |= await is_behind(scan.advance(view, _listeners(view, movable, kind)))
        slowest = min(cursor.block or 0 for cursor in movable) if behind else None
        behind |= has_waits and await is_behind(self._waits.advance(view))
        missing = [error for error in failures if isinstance(error, MissingHistory)]
        others = [error for error in failures if error not in missing]
        if self._lacks_history != bool(missing) and (missing or not others):
            earliest = min(missing, key=lambda error: error.block, default=None)
            await view.database.transact(missing_history.report, view, earliest)
            self._lacks_history = bool(missing)
        if others:
            raise others[0]
        await self._publish(view, slowest)
        return behind

    async def _publish(self, view: ChainView, slowest: int | None) -> None:
        self._metrics.head.labels(view.name).set(view.head.number)
        confirmed = await view.confirmed()
        news = (view.head.number, confirmed, self._backfill.measure(slowest, confirmed))
        if news != self._published[0] or time.monotonic() - self._published[1] > _REPUBLISH_EVERY:
            await view.database.transact(presence.publish_head, self._chain_id, *news)
            self._published = (news, time.monotonic())


def _listeners(view: ChainView, movable: Sequence[Cursor], kind: str) -> list[Listener]:
    """The workflows of these cursors that have this kind of trigger."""
    listeners = []
    for cursor in movable:
        workflow = view.revision.project.workflows[cursor.workflow_name]
        if workflow.trigger.kind == kind and cursor.block is not None:
            forms = [pair for pair in workflow.chain_triggers if pair[0].network == view.name]
            if forms:
                listeners.append(Listener(cursor, cursor.block, forms))
    return listeners
