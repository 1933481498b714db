"""Evaluating a `where` may outlast a tick. It then goes on beside the ticks, and holds up only its own cursor."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

_Result = TypeVar("_Result")

_IN_A_TICK = 0.1
_BEHIND_AFTER = 3.0
_SHOWN_FOR = 5.0


@dataclass
class _Job(Generic[_Result]):
    task: asyncio.Task[_Result]
    commit: Callable[[_Result], Awaitable[None]]


@dataclass
class SlowWork:
    """The jobs of one network's leader, each named by what it holds up. A reorg or a new leader must drop them."""

    wake: Callable[[], None]
    _jobs: dict[str, _Job[Any]] = field(default_factory=dict)
    _spells: dict[str, tuple[float, float]] = field(
        default_factory=dict
    )  # when each began, and was last seen

    async def start(
        self, name: str, work: Coroutine[Any, Any, _Result], commit: Callable[[_Result], Awaitable[None]]
    ) -> _Result | None:
        """The result if it comes soon, for the caller to commit. Otherwise a later `collect` calls `commit` with it."""
        task = asyncio.create_task(work)
        self._jobs[name] = _Job(task, commit)
        await asyncio.wait([task], timeout=_IN_A_TICK)
        if task.done():
            del self._jobs[name]
            return task.result()
        task.add_done_callback(lambda _: self.wake())
        return None

    def is_busy(self, name: str) -> bool:
        return name in self._jobs

    async def collect(self) -> None:
        """Commits the jobs that are done."""
        now = time.monotonic()
        spells = {name: spell for name, spell in self._spells.items() if now - spell[1] < _SHOWN_FOR}
        self._spells = spells | {name: (spells.get(name, (now, now))[0], now) for name in self._jobs}
        for name in [name for name, job in self._jobs.items() if job.task.done()]:
            job = self._jobs.pop(name)
            await job.commit(job.task.result())

    @property
    def behind(self) -> list[str]:
        """What has been held up for a while."""
        return [name for name, (began, seen) in self._spells.items() if seen - began > _BEHIND_AFTER]

    def drop(self) -> None:
        while self._jobs:
            self._jobs.popitem()[1].task.cancel()
