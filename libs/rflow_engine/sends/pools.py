"""Which member of a pool a payment is queued with. It can move until it takes a nonce, and never after."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from rflow_engine.incidents import overview
from rflow_engine.workflows import definitions
from rflow_journal import account_sends, accounts, notify, send_transitions
from rflow_journal.base import Connection
from rflow_journal.documents import PoolChoice
from rflow_journal.notify import Topic
from rflow_journal.sends import NewSend


def may_move(send: NewSend) -> bool:
    return send.pool is not None and not send.pool["is_settled"]


class Members:
    """How the pools' members stand, within one transaction."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._loads: dict[tuple[int, tuple[str, ...]], dict[str, int]] = {}

    async def able(self, send: NewSend) -> dict[str, int]:
        """The load of each member of the send's pool that is neither frozen nor stuck."""
        assert send.pool is not None
        key = (send.chain_id, tuple(send.pool["members"]))
        if key not in self._loads:
            frozen = await accounts.frozen(self._db)
            project = (await definitions.load(self._db)).project
            stuck = {(each.chain_id, each.sender) for each in await overview.stuck_sends(self._db, project)}
            able = [each for each in key[1] if each not in frozen and (send.chain_id, each) not in stuck]
            self._loads[key] = await account_sends.loads(self._db, send.chain_id, able)
        return self._loads[key]

    async def choose(self, send: NewSend, passed_over: Collection[str] = ()) -> str | None:
        """The able member with the least to do, which from here on has this send as well."""
        loads = await self.able(send)
        chosen = min((each for each in loads if each not in passed_over), key=loads.__getitem__, default=None)
        if chosen:
            loads[chosen] += 1
        return chosen


async def placed(db: Connection, new_sends: Sequence[NewSend]) -> list[NewSend]:
    """The sends, each of a pool's with its member. If none is able, it waits with the one that it came with."""
    members = Members(db)
    return [
        replace(send, sender=await members.choose(send) or send.sender) if may_move(send) else send
        for send in new_sends
    ]


async def pass_on(
    db: Connection, declined: Sequence[NewSend], waits: Mapping[UUID, str]
) -> dict[UUID, str | None]:
    """Offers payments that their member cannot make to the next. `waits` says why it may yet make some of them.

    It gives those that every able member has declined, each with why it is worth another round, if it is.
    """
    members = Members(db)
    moves: dict[UUID, tuple[str, PoolChoice]] = {}
    left = {}
    for send in declined:
        assert send.pool is not None
        asked = [*send.pool["passed_over"], send.sender]
        why = waits.get(send.id, send.pool["waits_for"])
        if chosen := await members.choose(send, asked):
            moves[send.id] = (chosen, send.pool | {"passed_over": asked, "waits_for": why})
        else:
            moves[send.id] = (send.sender, send.pool | {"passed_over": [], "waits_for": None})
            left[send.id] = why
    await send_transitions.hand_over(db, moves)
    if len(left) < len(moves):
        await notify.send(db, Topic.SENDS)
    return left
