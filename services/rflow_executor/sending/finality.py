"""Watches decided sends until their blocks are final. One whose block is undone is in flight again."""

from collections.abc import Collection

from rflow_engine.reorgs import changed_logs, remined_sends
from rflow_executor.sending.turn import Turn, lock_lineages, wake
from rflow_journal import leases, sends
from rflow_journal.base import Connection
from rflow_journal.sends import Cancel, Send, SendStatus

_BLOCKS_PER_TURN = 200
_DECIDED = [SendStatus.CONFIRMED, SendStatus.REVERTED, SendStatus.REPLACED]
_UNDECIDED = {
    "status": SendStatus.PENDING,
    "was_undone": True,
    **dict.fromkeys(("tx_hash", "block_number", "block_hash", "output", "error", "expires_after")),
}


class FinalityWatch:
    def __init__(self) -> None:
        self._reviewed_head: str | None = None

    async def review(self, turn: Turn) -> bool:
        """True if a reorg put any send back in flight."""
        if turn.head.hash == self._reviewed_head:
            return False
        # A block above the head is not undone: the node is behind.
        unfinal = await turn.database.transact(sends.unfinal_blocks, turn.chain_id, turn.address)
        blocks = [(number, block_hash) for number, block_hash in unfinal if number <= turn.head.number]
        if not blocks:
            return False
        height = await turn.node.final_height(turn.head, turn.network.max_reorg_depth)
        ripe = [block for block in blocks if block[0] <= height][:_BLOCKS_PER_TURN]
        # While the newest block stands, so do those before it.
        undone = await _undone(turn, [*ripe, blocks[-1]]) and await _undone(turn, blocks)
        final = {block_hash for _, block_hash in ripe} - undone
        if final or undone:
            await turn.database.transact(_commit, turn, final, undone)
        if not undone and len(ripe) < _BLOCKS_PER_TURN:
            self._reviewed_head = turn.head.hash
        return bool(undone)


async def _undone(turn: Turn, blocks: Collection[tuple[int, str]]) -> set[str]:
    headers = await turn.node.headers(number for number, _ in blocks)
    return {block_hash for number, block_hash in blocks if headers[number].hash != block_hash}


def cancel_reason_after_reorg(send: Send) -> str | None:
    """A payment that was made in spite of its deadline has been relied on, and must be made again."""
    is_moot = send.status == SendStatus.CONFIRMED and send.cancel in (Cancel.EXPIRED, Cancel.INVALID)
    return None if is_moot else send.cancel


async def _commit(db: Connection, turn: Turn, final: set[str], undone: set[str]) -> None:
    decided = await sends.decided_in(db, turn.chain_id, turn.address, final | undone)
    # A confirmed send that becomes final changes nothing for its run.
    news = [send for send in decided if send.block_hash in undone or send.status != SendStatus.CONFIRMED]
    voided = {send.lineage_id for send in news if send.block_hash in final}
    await changed_logs.lock_owners(db, voided)
    await leases.fence(db, turn.lease)
    run_ids = await lock_lineages(db, news)
    await sends.advance(
        db, _DECIDED, {send.id: {"final": True} for send in decided if send.block_hash in final}
    )
    await sends.advance(
        db,
        _DECIDED,
        {
            send.id: {**_UNDECIDED, "cancel": cancel_reason_after_reorg(send)}
            for send in decided
            if send.block_hash in undone
        },
    )
    if undone:  # a later send must not go ahead on the strength of one that is in doubt again
        await sends.withdraw(db, run_ids)
    await wake(db, run_ids)
    if voided:
        await remined_sends.note_void_sends(db, voided)
