"""Loops that outlive any error, and report it once."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress

from rflow_journal.leases import LeaseLost
from rflow_runtime.logs import log
from rflow_runtime.secrets import redact_text
from rflow_values.errors import RflowError

Tick = Callable[[], Awaitable[bool | None]]  # true asks for the next tick at once

_PAUSE_AFTER_ERROR = 0.5
_TIMERS_ERR_BY = 0.002


def until_next_multiple(period: float) -> float:
    """The seconds until the clock is at a multiple of the period.

    An idle process pays more for waking than for what it then does, so its timers should fall together.
    """
    return period - (time.monotonic() + _TIMERS_ERR_BY) % period + _TIMERS_ERR_BY


class Loop:
    def __init__(self, loops: "Loops", name: str, tick: Tick, every: float, topics: Collection[str]) -> None:
        self.name = name
        self.every = every
        self.topics = topics
        self.wakes_with_others = False
        self.busy_since: float | None = None
        self._loops = loops
        self._tick = tick
        self._nudged = asyncio.Event()
        self._stopped = False
        self._task = asyncio.create_task(self._run(), name=name)

    def nudge(self) -> None:
        self._nudged.set()

    async def stop(self) -> None:
        self._stopped = True
        self._task.cancel()
        await asyncio.wait([self._task])
        self._loops.forget(self)

    async def finish(self) -> None:
        """Stops once the tick that is under way has ended."""
        self._stopped = True
        self.nudge()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        while not self._stopped:
            self._nudged.clear()
            self.busy_since = time.monotonic()
            again = await self._tick_once()
            self.busy_since = None
            if again:
                await asyncio.sleep(0)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    until_next_multiple(self.every) if self.wakes_with_others else self.every
                ):
                    await self._nudged.wait()

    async def _tick_once(self) -> bool:
        try:
            again = await self._tick()
        except LeaseLost:
            return False
        except Exception as error:
            self._loops.report(self.name, error)
            await asyncio.sleep(_PAUSE_AFTER_ERROR)
            return self.every > _PAUSE_AFTER_ERROR * 4
        self._loops.report(self.name, None)
        return bool(again)


class Loops:
    # Every call that a tick makes has a deadline well inside this.
    wedged_after = 180.0

    def __init__(self) -> None:
        self._running: list[Loop] = []
        self._problems: dict[str, str] = {}

    def start(self, name: str, tick: Tick, *, every: float, on: Collection[str] = ()) -> Loop:
        self._running.append(Loop(self, name, tick, every, on))
        return self._running[-1]

    def poll(self, name: str, tick: Tick, *, every: float, on: Collection[str] = ()) -> Loop:
        """Starts a loop for which an early tick does no harm, so that it can wake together with the others."""
        loop = self.start(name, tick, every=every, on=on)
        loop.wakes_with_others = True
        return loop

    def forget(self, loop: Loop) -> None:
        if loop in self._running:
            self._running.remove(loop)
            self._problems.pop(loop.name, None)

    async def stop(self) -> None:
        while self._running:
            await asyncio.gather(*(loop.stop() for loop in self._running))

    def notify(self, name: str) -> None:
        for loop in self._running:
            if name in loop.topics:
                loop.nudge()

    def report(self, source: str, error: Exception | None) -> None:
        """An outage hits many loops many times, and is logged when it begins and when it ends."""
        if error is None:
            ended = self._problems.pop(source, None)
            if ended and ended not in self._problems.values():
                log.info("recovered", problem=ended)
            return
        expected = isinstance(error, RflowError)
        message = redact_text(str(error) if expected else f"{source} failed: {type(error).__name__}")
        if message not in self._problems.values():
            log.error(message, exc_info=None if expected else error)
        self._problems[source] = message

    def report_all(self, source: str, errors: Iterable[Exception]) -> None:
        """Replaces all that this source reported before."""
        current = {f"{source}: {error}": error for error in errors}
        for key in [key for key in self._problems if key.startswith(f"{source}: ") and key not in current]:
            self.report(key, None)
        for key, error in current.items():
            self.report(key, error)

    @property
    def problems(self) -> list[str]:
        return sorted(set(self._problems.values()))

    @property
    def wedged(self) -> list[str]:
        limit = time.monotonic() - self.wedged_after
        return [
            loop.name for loop in self._running if loop.busy_since is not None and loop.busy_since < limit
        ]
