"""Watches decided sends until their blocks are final. One whose block is undone is in flight again."""

from collections.abc import Collection
from datetime import datetime, timedelta

from rflow_engine.reorgs import changed_logs, remined_sends, undone_sweeps
from rflow_engine.results import publishing
from rflow_executor.sending.turn import AccountState, Turn, lock_lineages, wake
from rflow_executor.sending.verdicts import cancel_reason_after_reorg
from rflow_journal import account_sends, leases, lineage_notes, send_transitions, sends
from rflow_journal.base import Connection

_BLOCKS_PER_TURN = 200
_POLLS_BETWEEN_IDLE_LOOKS = 60


class FinalityWatch:
    def __init__(self) -> None:
        self._reviewed_head: str | None = None
        self._one_fork: set[str] = set()  # the hashes of blocks that have been seen to stand together
        self._newest_block = 0  # of those that it had then
        self._quiet_since: tuple[datetime, int] | None = None  # with how many reorgs the indexer had seen

    def can_wait(self, state: AccountState, poll_interval: timedelta) -> bool:
        """Whether an account that has only paid sends needs no look now, since the indexer would report a reorg."""
        if state.pending or state.queued or state.awaits_finality:
            self._quiet_since = None
        if self._quiet_since is None or state.network is None:
            return False
        since, reorgs = self._quiet_since
        return (
            reorgs == state.network.reorgs and state.now - since < _POLLS_BETWEEN_IDLE_LOOKS * poll_interval
        )

    async def review(self, turn: Turn, state: AccountState) -> bool:
        """Whether a reorg has put any send back in flight, after marking those that have become final."""
        if turn.head.hash == self._reviewed_head:
            self._note_quiet(state)
            return False
        # A block above the head is not undone: the node is behind.
        unfinal = await turn.database.read(account_sends.unfinal_blocks, turn.chain_id, turn.address)
        blocks = [(number, block_hash) for number, block_hash in unfinal if number <= turn.head.number]
        if not blocks:
            return False
        height = await turn.node.final_height(turn.head, turn.network.max_reorg_depth)
        ripe = [block for block in blocks if block[0] <= height][:_BLOCKS_PER_TURN]
        # A block that stands vouches for those before it, provided that they were last seen on its fork.
        sample = [*(block for block in ripe if block[1] not in self._one_fork), *ripe[-1:], blocks[-1]]
        sample += [block for block in blocks if block[1] in self._one_fork][-1:]
        undone = await _undone(turn, sample) and await _undone(turn, blocks)
        stood = {block_hash for _, block_hash in (blocks if undone else sample)} - undone
        self._one_fork = (self._one_fork - undone | stood) & {block_hash for _, block_hash in blocks}
        final = {block_hash for _, block_hash in ripe} - undone
        if final or undone:
            await turn.database.transact(_commit, turn, final, undone)
        if not undone and len(ripe) < _BLOCKS_PER_TURN:
            self._reviewed_head = turn.head.hash
            self._newest_block = unfinal[-1][0]
            self._note_quiet(state)
        return bool(undone)

    def note_decisions(self) -> None:
        """There are sends that the last look has not covered."""
        self._reviewed_head = None

    def _note_quiet(self, state: AccountState) -> None:
        # The indexer reports no reorg of a block that it had not seen.
        if state.network and (state.network.head or -1) >= self._newest_block:
            self._quiet_since = (state.now, state.network.reorgs)


async def _undone(turn: Turn, blocks: Collection[tuple[int, str]]) -> set[str]:
    """The hashes of those of these blocks that the chain no longer has."""
    headers = await turn.node.headers(number for number, _ in blocks)
    return {block_hash for number, block_hash in blocks if headers[number].hash != block_hash}


async def _commit(db: Connection, turn: Turn, final: set[str], undone: set[str]) -> None:
    decided = await account_sends.decided_in(db, turn.chain_id, turn.address, final | undone)
    # A payment that becomes final changes nothing for its run.
    payments = [send for send in decided if not send.is_carrier]
    news = [send for send in payments if send.block_hash in undone or not sends.may_have_paid(send)]
    voided = {send.lineage_id for send in news if send.block_hash in final}
    empty = await undone_sweeps.relying_on(db, (send for send in news if send.block_hash in final))
    await changed_logs.lock_owners(db, voided | {send.lineage_id for send in empty})
    await leases.fence(db, turn.lease)
    # An operator may be saying of an unknown one that it did not pay, and its run then waits for this.
    run_ids = await lock_lineages(
        db, [send for send in decided if send.block_hash in undone or not sends.took_effect(send)] + empty
    )
    await send_transitions.finalize(db, [send.id for send in decided if send.block_hash in final])
    reopened = [send for send in decided if send.block_hash in undone]
    closures = await lineage_notes.closures_of(db, {send.lineage_id for send in reopened}) if undone else ()
    closed = {closure.lineage_id for closure in closures}
    await send_transitions.undo(
        db,
        {send.id: cancel_reason_after_reorg(send, is_closed=send.lineage_id in closed) for send in reopened},
    )
    if undone:  # a later send must not go ahead on the strength of one that is in doubt again
        await sends.withdraw(db, run_ids)
    await wake(db, run_ids)
    if voided:
        await remined_sends.note_void_sends(db, voided)
    if empty:
        await undone_sweeps.sweep_again(db, empty)
    await publishing.note_changed(db, {send.lineage_id for send in (*news, *empty)})
