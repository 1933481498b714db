"""NOTIFY only shortens a wait. Every loop also polls, so a lost notification costs time and nothing else."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from functools import cache

import asyncpg
from sqlalchemy import Executable, func, select

from rflow_journal.base import Connection
from rflow_journal.connecting import Connector

_CHANNEL = "rflow"
_PROBE_EVERY = 15


class Topic(StrEnum):
    REVISION = "revision"
    RUNS = "runs"
    SENDS = "sends"
    CURSORS = "cursors"
    WAITS = "waits"
    NOTICES = "notices"
    INCIDENTS = "incidents"
    REHEARSALS = "rehearsals"
    CALLBACKS = "callbacks"
    BOOKS = "books"


@cache
def _sending(*sent: Topic) -> Executable:
    return select(*(func.pg_notify(_CHANNEL, topic.value) for topic in sent))


async def send(db: Connection, *sent: Topic) -> None:
    await db.execute(_sending(*sent))


async def listen(connector: Connector, heard: Callable[[str], None]) -> None:
    """Calls `heard` with the topic of each notification, reconnecting for ever."""
    while True:
        with suppress(
            OSError,
            ValueError,
            asyncpg.PostgresError,
            asyncpg.InterfaceError,
            asyncpg.TargetServerAttributeNotMatched,
        ):
            await _listen_once(connector, heard)
        await asyncio.sleep(1)


async def _listen_once(connector: Connector, heard: Callable[[str], None]) -> None:
    connection = await connector.connect(command_timeout=10, statement_cache_size=0)
    closed = asyncio.Event()
    try:
        connection.add_termination_listener(lambda _: closed.set())
        await connection.add_listener(_CHANNEL, lambda *notice: heard(str(notice[-1])))
        while not closed.is_set():
            await connection.execute("SELECT 1")
            with suppress(TimeoutError):
                await asyncio.wait_for(closed.wait(), _PROBE_EVERY)
    finally:
        connection.terminate()
