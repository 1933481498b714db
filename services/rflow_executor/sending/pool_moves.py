"""Takes a pool's queued payments away from a member that is frozen or stuck."""

from collections.abc import Sequence
from uuid import UUID

from rflow_engine.sends import pools
from rflow_executor.sending.turn import Turn
from rflow_journal import leases, notify, runs, send_transitions
from rflow_journal.base import Connection
from rflow_journal.notify import Topic
from rflow_journal.sends import SendOfWorkflow


async def without_those_for_others(turn: Turn, queued: Sequence[SendOfWorkflow]) -> list[SendOfWorkflow]:
    """The sends that this account should try. If no member is able, a pool's wait here for the first that is."""
    movable = [send for send in queued if pools.may_move(send)]
    leaving = await turn.database.transact(_move, turn, movable) if movable else set()
    return [send for send in queued if send.id not in leaving]


async def _move(db: Connection, turn: Turn, movable: Sequence[SendOfWorkflow]) -> set[UUID]:
    members = pools.Members(db)
    if turn.address in await members.able(movable[0]):
        return set()
    chosen = {send.id: await members.choose(send) for send in movable}
    if any(chosen.values()):
        await leases.fence(db, turn.lease)
        held = await runs.lock_free(db, {send.run_id for send in movable})
        moves = {
            send.id: (member, send.pool)
            for send in movable
            if send.pool and send.run_id in held and (member := chosen[send.id])
        }
        await send_transitions.hand_over(db, moves)
        await notify.send(db, Topic.SENDS)
    return set(chosen)
