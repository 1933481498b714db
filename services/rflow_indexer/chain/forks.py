"""Keeps the journal on the chain that the node serves. Nothing is claimed from a fork before this has run."""

from collections.abc import Sequence
from datetime import UTC, datetime

from rflow_chain.logs import NEAR_HEAD, find_again
from rflow_engine.reorgs import changed_logs
from rflow_engine.reorgs.changed_logs import Sighting
from rflow_indexer.chain.recent_blocks import Outdated, Stretch
from rflow_indexer.chain.view import ChainView
from rflow_journal import blocks, cursors, factories, notify, presence, source_logs, waits, workflows
from rflow_journal.base import Connection
from rflow_journal.notify import Signal
from rflow_journal.source_logs import Anchor
from rflow_runtime.logs import log


async def follow_head(view: ChainView, *, accepts_any_reorg: bool) -> None:
    limit, memory = view.network.max_reorg_depth, view.memory
    stretch = await memory.trail.survey(view.node, view.head, limit)
    if stretch is None:
        return
    if (stretch.replaced > limit or stretch.is_unrelated) and not accepts_any_reorg:
        why = (
            f"a reorg replaced {stretch.replaced} or more blocks, and max_reorg_depth is {limit}"
            if stretch.replaced > limit
            else "no block that rflow has seen is on this chain. The RPC serves a fork, or the chain was started anew"
        )
        await view.database.transact(_halt, view, why)
        raise Outdated
    oldest = view.head.number - max(limit, NEAR_HEAD)
    memory.trail = memory.trail.extended(stretch, oldest)
    try:
        if stretch.replaced:
            await _take_fork(view, stretch, oldest)
        else:
            await view.database.transact(_extend, view, stretch, oldest, accepts_any_reorg)
    except BaseException:
        memory.is_valid = False  # nobody knows what was committed
        raise


async def _take_fork(view: ChainView, stretch: Stretch, oldest: int) -> None:
    sightings = await _look_for(
        view, await view.database.transact(source_logs.above, view.chain_id, stretch.ancestor)
    )
    (header,) = await view.headers({max(stretch.ancestor, 0)})

    async def commit(db: Connection) -> None:
        await workflows.lock_all(db)
        await _extend(db, view, stretch, oldest, accepted_reorg=True)
        await cursors.rewind(db, view.chain_id, stretch.ancestor)
        await factories.rewind(db, view.chain_id, stretch.ancestor)
        await changed_logs.note_departures(db, view.revision.project, sightings)
        await waits.rewind(db, view.chain_id, stretch.ancestor, datetime.fromtimestamp(header.timestamp, UTC))
        await source_logs.forget_final(db, view.chain_id, view.final_block)
        await notify.send(db, Signal.SENDS)

    await view.database.transact(commit)
    view.memory.broods.clear()
    log.warning("a reorg", network=view.name, replaced=stretch.replaced, ancestor=stretch.ancestor)


async def _extend(
    db: Connection, view: ChainView, stretch: Stretch, oldest: int, accepted_reorg: bool
) -> None:
    await view.fence(db)
    await blocks.extend(
        db,
        view.chain_id,
        oldest,
        stretch.ancestor,
        {header.number: header.hash for header in stretch.headers},
    )
    if not stretch.replaced:
        await source_logs.forget_final(db, view.chain_id, view.final_block)
    if accepted_reorg:
        await presence.change_network(db, view.chain_id, accepts_reorg=False)


async def _halt(db: Connection, view: ChainView, why: str) -> None:
    await view.fence(db)
    await presence.change_network(db, view.chain_id, halted=why)
    log.error("a network is halted", network=view.name, reason=why)


async def follow_absences(view: ChainView, gone: Sequence[Anchor]) -> None:
    if view.head.number < view.memory.trail.tip:  # a node that lags cannot say that a log is still away
        return
    sightings = [
        seen
        for seen in await _look_for(view, gone)
        if seen.log is None or seen.log.block_number <= await view.confirmed(seen.anchor.depth)
    ]

    async def commit(db: Connection) -> None:
        await changed_logs.lock_owners(db, {seen.anchor.lineage_id for seen in sightings})
        await view.fence(db)
        await changed_logs.follow_absences(db, view.revision, sightings, view.network.reorg_grace)

    if sightings:
        await view.database.transact(commit)


async def _look_for(view: ChainView, sought: Sequence[Anchor]) -> list[Sighting]:
    found = await find_again(view.node, {anchor.identity for anchor in sought})
    if any(seen.block_number > view.head.number for seen in found.values()) and not all(
        anchor.gone_at for anchor in sought
    ):
        raise Outdated
    # A node may go on serving a receipt from a block that has been replaced.
    standing = {
        identity: seen
        for identity, seen in found.items()
        if not view.memory.trail.contradicts(seen.block_number, seen.block_hash)
    }
    return [Sighting(anchor, standing.get(anchor.identity)) for anchor in sought]
