"""What triggers with a cursor share: which cursors may move, and claiming together with the move."""

from collections.abc import Sequence

from rflow_engine.runs import settling
from rflow_engine.sets import standing
from rflow_engine.triggers.firings import Firing
from rflow_engine.workflows import pausing
from rflow_indexer.chain.view import ChainView
from rflow_journal import accounts, address_sets, cursors, workflows
from rflow_journal.base import Connection
from rflow_journal.cursors import Cursor
from rflow_runtime import faults

_CLOCKS_DIFFER_BY = 60  # seconds, at most


async def movable_cursors(db: Connection, view: ChainView) -> list[Cursor]:
    """The cursors that are behind the head and whose workflows take triggers now, or else any that need `place`."""
    found = [cursor for cursor in await cursors.list_all(db, view.chain_id) if cursor.active]
    if unplaced := [cursor for cursor in found if cursor.block is None]:
        return unplaced
    found = [cursor for cursor in found if cursor.block is not None and cursor.block < view.head.number]
    if not found:
        return []
    await view.check_revision(db)
    project = view.revision.project
    states = [state for state in await workflows.list_all(db) if state.declared]
    ready = {state.name for state in states if await pausing.room_for_triggers(db, state)}
    # A `where` that names a signer waits until an executor has published its address.
    needy = {name for name in ready if "signers" in project.workflows[name].names_used_when_claiming}
    if needy and not {*project.keys, *project.safes} <= (await accounts.signer_addresses(db)).keys():
        ready -= needy
    for incomplete in await standing.incomplete(db, project):
        ready = {name for name in ready if not project.workflows[name].claims_depend_on(incomplete)}
    return [cursor for cursor in found if cursor.workflow_name in ready]


async def place(view: ChainView, unplaced: Sequence[Cursor]) -> None:
    """Places new cursors at the head, or further back where addresses were handed out since their `apply`."""

    async def place_at_head(db: Connection) -> list[Cursor]:
        await workflows.lock(db, [cursor.workflow_name for cursor in unplaced])
        await view.fence(db)
        late = [cursor for cursor in unplaced if await _has_new_addresses(db, view, cursor)]
        names = [cursor.workflow_name for cursor in unplaced if cursor not in late]
        await cursors.place_new(db, view.chain_id, names, view.head.number)
        return late

    for cursor in await view.database.transact(place_at_head):
        await _place_late(view, cursor)


async def _has_new_addresses(db: Connection, view: ChainView, cursor: Cursor) -> bool:
    for name in view.revision.project.workflows[cursor.workflow_name].trigger.watched_sets:
        if await address_sets.has_grown_since(db, name, cursor.moved_at):
            return True
    return False


async def _place_late(view: ChainView, cursor: Cursor) -> None:
    """Places a new cursor where the chain was at its `apply`, since addresses have been handed out meanwhile."""
    applied_at = int(cursor.moved_at.timestamp()) - _CLOCKS_DIFFER_BY
    block = await view.node.last_block_before(applied_at, view.head, {})

    async def place_back(db: Connection) -> None:
        await workflows.lock(db, [cursor.workflow_name])
        await view.fence(db)
        # A workflow that this one replaces may have paid for what it read before that `apply`.
        read = [
            other.block or 0
            for other in await cursors.list_all(db, view.chain_id)
            if other.moved_at < cursor.moved_at and other.block != other.floor
        ]
        await cursors.place_new(db, view.chain_id, [cursor.workflow_name], max([block, *read]))

    await view.database.transact(place_back)


async def commit(
    db: Connection, view: ChainView, found: Sequence[tuple[Cursor, list[Firing]]], block: int, last_block: int
) -> dict[str, int]:
    """How many runs each workflow claimed, as its cursor moved from `block` to `last_block`.

    A cursor that is no longer as it was read is left alone, and nothing is claimed for it.
    """
    states = await workflows.lock(db, [cursor.workflow_name for cursor, _ in found])
    await view.fence(db)
    current = {cursor.workflow_name: cursor for cursor in await cursors.list_all(db, view.chain_id)}
    claimed = {}
    reached = dict[int, list[str]]()
    for cursor, firings in found:
        name = cursor.workflow_name
        end = last_block
        if (current[name].version, current[name].block) != (cursor.version, block):
            continue
        if firings:
            claims = await settling.fire(db, view.revision, states[name], firings)
            claimed[name] = len(claims.new)
            if claims.held_from:
                end = claims.held_from.trigger["block_number"] - 1
        elif not await pausing.room_for_triggers(db, states[name]):
            continue
        reached.setdefault(end, []).append(name)
    if any(claimed.values()):
        faults.reach("indexer.before_cursor_commit")
    for end, names in reached.items():
        await cursors.advance(db, view.chain_id, names, end)
    return claimed
