"""A node may take long over old logs, or never answer. The request then goes on beside the ticks that read the head."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any

from rflow_chain.errors import ChainError
from rflow_chain.logs import Page

_IN_A_TICK = 1.0
_FORGOTTEN_AFTER = 60  # seconds in which no tick has asked for it, as after a pause


@dataclass
class _Fetch:
    task: asyncio.Task[Page] | None = None
    failure: ChainError | None = None  # of the try before
    wanted_at: float = 0


class OldPages:
    """Only for blocks that no reorg can change, since a page may be claimed many ticks after it was asked for."""

    def __init__(self) -> None:
        self._fetches: dict[Hashable, _Fetch] = {}

    async def get(self, key: Hashable, read: Callable[[], Coroutine[Any, Any, Page]]) -> Page | None:
        """The page, or None while it is on its way. A failure, and so its alert, stands until a later try ends."""
        self._forget_unwanted()
        fetch = self._fetches.setdefault(key, _Fetch())
        fetch.wanted_at = time.monotonic()
        if fetch.task is None:
            fetch.task = asyncio.create_task(read())
            # Nobody may come back for it, and asyncio would then log its failure as a bug.
            fetch.task.add_done_callback(lambda task: task.cancelled() or task.exception())
        task = fetch.task
        await asyncio.wait([task], timeout=_IN_A_TICK)
        if task.done():
            fetch.task = None
            if not isinstance(error := task.exception(), ChainError):
                del self._fetches[key]
                return task.result()
            fetch.failure = error
        if fetch.failure:
            raise fetch.failure.with_traceback(None)
        return None

    def _forget_unwanted(self) -> None:
        for key, fetch in list(self._fetches.items()):
            if time.monotonic() - fetch.wanted_at > _FORGOTTEN_AFTER:
                del self._fetches[key]
                if fetch.task:
                    fetch.task.cancel()
