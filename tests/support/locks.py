"""Transactions that a test keeps open on purpose."""

import asyncio
from contextlib import asynccontextmanager

from sqlalchemy import text

from rflow_journal.database import Database
from tests.support.waiting import until


@asynccontextmanager
async def held_open(rig, work):
    """Keeps a transaction open that has done this work or statement, and commits it at the end."""
    database = Database(rig.variables["DATABASE_URL"], "rflow test", deadline=None)
    has_begun = asyncio.Event()
    may_end = asyncio.Event()

    async def hold(db):
        await (db.execute(text(work)) if isinstance(work, str) else work(db))
        has_begun.set()
        await may_end.wait()

    holding = asyncio.create_task(database.transact(hold))
    await until(lambda: has_begun.is_set() or holding.done())
    try:
        yield
    finally:
        may_end.set()
        await holding
        await database.close()


async def someone_waits(rig):
    await until(
        lambda: rig.value(
            "SELECT true FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )
    )


class Stall:
    """Stops each call of an async function or method just after it has done its work, until `go_on` is set."""

    def __init__(self, patch, owner, name):
        self.reached = asyncio.Event()
        self.go_on = asyncio.Event()
        original = getattr(owner, name)

        async def stalled(*arguments):
            result = await original(*arguments)
            self.reached.set()
            await self.go_on.wait()
            return result

        patch.setattr(owner, name, stalled)
