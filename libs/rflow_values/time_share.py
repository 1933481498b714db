"""Long computing on the event loop takes turns with everything else, such as renewing leases and paying."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextvars import ContextVar
from typing import TypeVar

_Item = TypeVar("_Item")

_SLICE = 0.005
# Merely yielding would give the others one step for each slice, and a payment takes a hundred steps.
_REST = 0.5  # of the time that was taken

_current: ContextVar["TimeShare | None"] = ContextVar("time_share", default=None)


class TimeShare:
    """The time of one job, such as a workflow. However many tasks do it, they rest together."""

    def __init__(self, rest: float = _REST) -> None:
        self._rest = rest
        self.taken = 0.0  # seconds in all
        self._owed = 0.0
        self._turns = asyncio.Lock()
        self._computing_since: float | None = None

    def adopt_task(self) -> None:
        """Has what this task and those that it starts `charge` count for this job."""
        _current.set(self)

    @property
    def must_rest(self) -> bool:
        return self._owed >= _SLICE or self._turns.locked()

    async def rest(self) -> None:
        """Returns once the job has made up for the time that it has taken."""
        async with self._turns:
            while self._owed >= _SLICE:
                owed = self._owed
                self._owed = 0
                await asyncio.sleep(owed * self._rest)

    async def each(self, items: Iterable[_Item]) -> AsyncIterator[_Item]:
        """The items, with rests between them if the work on them does not itself wait."""
        for item in items:
            await self.pace()
            yield item

    async def pace(self) -> None:
        """Counts the time since the last call, unless the event loop has turned meanwhile, and rests if that is due."""
        if self._computing_since is not None:
            self._take(max(time.perf_counter() - self._computing_since, 0))
            self._computing_since = time.perf_counter()
        if self.must_rest:
            await self.rest()
        if self._computing_since is None:
            self._computing_since = time.perf_counter()
            asyncio.get_running_loop().call_soon(self._note_turn)

    def _note_turn(self) -> None:
        self._computing_since = None

    def _take(self, seconds: float) -> None:
        self._owed += seconds
        self.taken += seconds
        if self._computing_since is not None:  # so that `pace` does not count it again
            self._computing_since += seconds


def charge(seconds: float) -> None:
    """Counts time against the job of the task that is running, if it has one."""
    if share := _current.get():
        share._take(seconds)
