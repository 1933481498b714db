"""Waiting for what an executor is doing for a request."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from rflow_admin.changes.base import wrong_state
from rflow_journal import presence
from rflow_journal.base import Connection
from rflow_journal.database import Database

_Found = TypeVar("_Found")
_LONGEST_PAUSE = 0.5


async def has_executor(db: Connection) -> bool:
    return any(beat.service == "executor" and beat.version for beat in await presence.alive(db))


async def require_executor(db: Connection) -> None:
    if not await has_executor(db):
        raise wrong_state("no executor is running, and only one of those reads the chain")


async def until(
    database: Database, look: Callable[[Connection], Awaitable[_Found | None]], seconds: float
) -> _Found | None:
    """What `look` gives as soon as that is anything, or None after so long."""
    pause = 0.02
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while (found := await database.transact(look)) is None:
                await asyncio.sleep(pause := min(pause * 1.3, _LONGEST_PAUSE))
            return found
    return None
