"""`block` triggers."""

from collections.abc import Sequence

from rflow_engine.runs.claims import block_firing
from rflow_indexer.chain.view import ChainView
from rflow_indexer.triggers import cursor_commit
from rflow_journal.cursors import Cursor

_BLOCKS_PER_COMMIT = 500


async def advance(view: ChainView, movable: Sequence[Cursor]) -> bool:
    """True if any cursor is still behind."""
    behind = False
    for cursor in movable:
        forms = view.revision.project.workflows[cursor.workflow_name].block_triggers
        trigger, combinations = next((form for form in forms if form[0].network == view.name), (None, []))
        if trigger and cursor.block is not None and cursor.block < (target := await view.confirmed()):
            last = min(target, cursor.block + trigger.every * _BLOCKS_PER_COMMIT)
            numbers = range((cursor.block // trigger.every + 1) * trigger.every, last + 1, trigger.every)
            firings = [block_firing(view.chain_id, view.name, number, combinations) for number in numbers]
            view.count(
                await view.database.transact(
                    cursor_commit.commit, view, [(cursor, firings)], cursor.block, last
                )
            )
            behind |= last < target
    return behind
