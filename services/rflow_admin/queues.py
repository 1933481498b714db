"""The queues in which calls wait for a connection. Each kind has its own, so that none waits behind another."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import TypeVar

from rflow_admin.problems import ApiError, Code
from rflow_journal.base import now
from rflow_journal.database import Contended, Database, back_off

_Result = TypeVar("_Result")

_PATIENCE = 15  # seconds, after which a call that has not got through is answered with 503
_LEAST_TRIES = 3  # however long those took


class Queue(Enum):
    STOP = auto()
    TRIGGER = auto()
    WEBHOOK = auto()
    BULK_PLAN = auto()
    BULK_APPLY = auto()
    SIGN_IN = auto()  # finding who a cookie stands for
    OTHER = auto()


# More at once would only share the process's one thread, and lengthen every turn of its event loop.
_AT_ONCE = dict.fromkeys(Queue, 4) | {Queue.BULK_PLAN: 1, Queue.BULK_APPLY: 1, Queue.SIGN_IN: 1}


class Queues:
    def __init__(self, url: str) -> None:
        def pool(*queues: Queue, isolation: str | None) -> Database:
            size = sum(_AT_ONCE[queue] for queue in queues)
            return Database(url, "rflow service admin", isolation=isolation, size=size)

        audited = (Queue.TRIGGER, Queue.BULK_PLAN, Queue.BULK_APPLY, Queue.OTHER)
        self._pools = dict.fromkeys(audited, pool(*audited, isolation="SERIALIZABLE"))
        self._pools[Queue.STOP] = pool(Queue.STOP, isolation="SERIALIZABLE")
        plain = (Queue.WEBHOOK, Queue.SIGN_IN)
        self._pools |= dict.fromkeys(plain, pool(*plain, isolation=None))
        self._turns = {queue: asyncio.Semaphore(size) for queue, size in _AT_ONCE.items()}

    async def run(self, queue: Queue, attempt: Callable[[Database, int], Awaitable[_Result]]) -> _Result:
        """The result of the first attempt that nothing is in the way of. Each is told how many were overtaken.

        One that must wait for a lock goes to the back of its queue.
        """
        gives_up_at = time.monotonic() + _PATIENCE
        tries = 0
        overtaken = 0
        while True:
            await self._take_turn(queue)
            try:
                return await attempt(self._pools[queue], overtaken)
            except Contended as conflict:
                tries += 1
                overtaken += conflict.was_overtaken
                if tries >= _LEAST_TRIES and time.monotonic() > gives_up_at:
                    raise
            finally:
                self._turns[queue].release()
            await back_off(tries)

    async def _take_turn(self, queue: Queue) -> None:
        try:
            async with asyncio.timeout(_PATIENCE):
                await self._turns[queue].acquire()
        except TimeoutError:
            raise ApiError(
                Code.UNAVAILABLE,
                "too many calls of this kind are waiting. Try again.",
                headers={"Retry-After": "5"},
            ) from None

    async def keep_stop_connected(self) -> None:
        """Keeps a connection open for the emergency stop, since Postgres may have none left when it is needed."""
        await self._pools[Queue.STOP].try_once(now)

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in set(self._pools.values())))
