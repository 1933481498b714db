"""Keeps the journal on the chain that the node serves. Nothing is claimed from a fork before this has run."""

from collections.abc import Sequence
from datetime import UTC, datetime

from rflow_chain.activity.reader import BlockReader
from rflow_chain.log_identity import find_again
from rflow_chain.logs import NEAR_HEAD
from rflow_engine.reorgs import changed_logs, timed_out_waits
from rflow_engine.reorgs.changed_logs import LogLookup
from rflow_indexer.chain.recent_blocks import NewBlocks, Outdated
from rflow_indexer.chain.view import ChainView
from rflow_journal import blocks, cursors, factories, ledger, notify, presence, source_logs, waits, workflows
from rflow_journal.base import Connection
from rflow_journal.notify import Topic
from rflow_journal.source_logs import SourceLog
from rflow_runtime.logs import log


async def follow_head(view: ChainView, *, accepts_any_reorg: bool) -> bool:
    """Whether there was a reorg, after recording the blocks up to the view's head and committing what follows."""
    limit = view.network.max_reorg_depth
    leader = view.leader
    new_blocks = await leader.recent.find_new(view.node, view.head, limit, is_fast=view.is_fast)
    if new_blocks is None:
        return False
    if (new_blocks.replaced > limit or new_blocks.is_unrelated) and not accepts_any_reorg:
        why = (
            f"a reorg replaced {new_blocks.replaced} or more blocks, and max_reorg_depth is {limit}"
            if new_blocks.replaced > limit
            else "no block that rflow has seen is on this chain. The RPC serves a fork, or the chain was started anew"
        )
        await view.database.transact(_halt, view, why)
        raise Outdated
    leader.clock.note(new_blocks.headers, view.asked_at)
    # One is kept below the deepest reorg that is allowed, however far apart the known blocks are.
    oldest = view.head.number - max(limit + limit // 8, NEAR_HEAD)
    leader.recent = leader.recent.extended(new_blocks, oldest)
    try:
        if new_blocks.replaced:
            await _take_fork(view, new_blocks, oldest)
        else:
            await view.database.transact(_extend, view, new_blocks, oldest, accepts_any_reorg)
    except BaseException:
        leader.is_valid = False  # nobody knows what was committed
        raise
    return bool(new_blocks.replaced)


async def _take_fork(view: ChainView, new_blocks: NewBlocks, oldest: int) -> None:
    """Commits a reorg: the new blocks, the rewound cursors and scans, and what becomes of runs."""
    view.leader.slow_work.drop()
    view.leader.blocks = BlockReader()
    lookups = await _look_for(
        view, await view.database.transact(source_logs.above, view.chain_id, new_blocks.ancestor)
    )
    (header,) = await view.headers({max(new_blocks.ancestor, 0)})

    async def commit(db: Connection) -> None:
        await workflows.lock_each(db)
        await _extend(db, view, new_blocks, oldest, accepted_reorg=True)
        await cursors.rewind(db, view.chain_id, new_blocks.ancestor)
        await ledger.rewind_deposits(db, view.chain_id, new_blocks.ancestor)
        await factories.rewind(db, view.chain_id, new_blocks.ancestor)
        await changed_logs.note_departures(db, view.revision, lookups)
        await waits.rewind(
            db, view.chain_id, new_blocks.ancestor, datetime.fromtimestamp(header.timestamp, UTC)
        )
        await timed_out_waits.check_again(db, view.chain_id, new_blocks.ancestor)
        await source_logs.forget_final(db, view.chain_id, view.final_block)
        await presence.count_reorg(db, view.chain_id)
        await notify.send(db, Topic.SENDS)

    await view.database.transact(commit)
    view.leader.factory_children.clear()
    log.warning("a reorg", network=view.name, replaced=new_blocks.replaced, ancestor=new_blocks.ancestor)


async def _extend(
    db: Connection, view: ChainView, new_blocks: NewBlocks, oldest: int, accepted_reorg: bool
) -> None:
    await view.fence(db)
    await blocks.extend(
        db,
        view.chain_id,
        oldest,
        new_blocks.ancestor,
        {header.number: header.hash for header in new_blocks.headers},
    )
    if not new_blocks.replaced:
        await source_logs.forget_final(db, view.chain_id, view.final_block)
    if accepted_reorg:
        await presence.change_network(db, view.chain_id, accepts_reorg=False)


async def _halt(db: Connection, view: ChainView, why: str) -> None:
    await view.fence(db)
    await presence.change_network(db, view.chain_id, halted=why)
    log.error("a network is halted", network=view.name, reason=why)


async def follow_absences(view: ChainView, gone: Sequence[SourceLog]) -> None:
    """Looks for logs that a reorg took away, and commits what follows for their runs."""
    if view.head.number < view.leader.recent.tip:  # a node that lags cannot say that a log is still away
        return
    lookups = [
        seen
        for seen in await _look_for(view, gone)
        if seen.log is None or seen.log.block_number <= await view.confirmed(seen.source_log.depth)
    ]

    async def commit(db: Connection) -> None:
        await changed_logs.lock_owners(db, {seen.source_log.lineage_id for seen in lookups})
        await view.fence(db)
        await changed_logs.follow_absences(db, view.revision, lookups, view.network.reorg_grace)

    if lookups:
        await view.database.transact(commit)


async def _look_for(view: ChainView, sought: Sequence[SourceLog]) -> list[LogLookup]:
    """What the canonical chain has for each of these logs."""
    found = await find_again(view.node, {source_log.identity for source_log in sought})
    if any(seen.block_number > view.head.number for seen in found.values()) and not all(
        source_log.gone_at for source_log in sought
    ):
        raise Outdated
    # A node may go on serving a receipt from a block that has been replaced.
    heights = {seen.block_number for seen in found.values() if seen.block_number <= view.head.number}
    hashes = {header.number: header.hash for header in await view.headers(heights)}
    standing = {
        identity: seen
        for identity, seen in found.items()
        if hashes.get(seen.block_number, seen.block_hash) == seen.block_hash
    }
    return [LogLookup(source_log, standing.get(source_log.identity)) for source_log in sought]
