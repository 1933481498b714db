"""`block` triggers."""

from collections.abc import Sequence

from rflow_engine.triggers.firings import block_firing
from rflow_indexer.chain.view import ChainView
from rflow_indexer.triggers import cursor_commit
from rflow_indexer.triggers.scan import Listener, Scan
from rflow_project.triggers.block import BlockTrigger

_FIRINGS_PER_COMMIT = 500


class BlockScan(Scan):
    async def advance(self, view: ChainView, listeners: Sequence[Listener]) -> bool:
        is_behind = False
        for listener in listeners:
            target = await view.confirmed()
            if listener.block >= target:
                continue
            trigger, combinations = listener.forms[0]
            assert isinstance(trigger, BlockTrigger)
            last = min(target, listener.block + trigger.every * _FIRINGS_PER_COMMIT)
            firings = [
                block_firing(view.chain_id, view.name, number, combinations)
                for number in trigger.blocks_between(listener.block + 1, last)
            ]
            found = [(listener.cursor, firings)]
            view.count(await view.database.transact(cursor_commit.commit, view, found, listener.block, last))
            is_behind |= last < target
        return is_behind


SCAN = BlockScan
