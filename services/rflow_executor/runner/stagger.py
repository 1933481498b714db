"""Lets runs go on a few at a time, so that Postgres works while this process does.

A transaction takes a turn of the event loop for each of its round trips. If a whole batch of runs computed in one
turn, the next commit and the next lease would stand still meanwhile, and then the process would wait for them.
"""

import asyncio
from collections import deque

_RUNS_A_TURN = 10


class Stagger:
    def __init__(self) -> None:
        self._waiting = deque[asyncio.Future[None]]()

    def release(self, future: asyncio.Future[None]) -> None:
        """Resolves the future, after those that were given before it."""
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._release_some)
        self._waiting.append(future)

    async def turn(self) -> None:
        """Returns after all that were given before."""
        future = asyncio.Future[None]()
        self.release(future)
        await future

    def _release_some(self) -> None:
        for _ in range(min(len(self._waiting), _RUNS_A_TURN)):
            if not (future := self._waiting.popleft()).done():
                future.set_result(None)
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._release_some)
