"""A transaction that never ends, and reading with none."""

import asyncpg
import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from rflow_journal.database import Database
from tests.support.projects import manual
from tests.support.waiting import until


async def test_a_transaction_that_stays_open_is_reported_and_holds_up_nothing(rig):
    await rig.run(manual("{id: note, set: {}}"), "config: {monitoring: {interval: 250ms}}")
    await rig.start("monitor")
    analyst = await asyncpg.connect(rig.variables["DATABASE_URL"])
    await analyst.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM rflow.workflow_runs")
    await rig.reaches(await rig.trigger(), "completed")
    await until(
        lambda: (
            (rig.services["monitor"].metrics.get_sample_value("rflow_oldest_transaction_seconds") or 0) > 1
        )
    )
    await analyst.close()
    assert "autovacuum_vacuum_scale_factor=0" in await rig.value(
        "SELECT reloptions FROM pg_class WHERE relname = 'workflow_runs'"
    )


async def test_a_read_opens_no_transaction_and_its_connection_still_rolls_back_afterwards(database_url):
    database = Database(database_url, "rflow test", size=1)

    async def transactions_begun(db):
        return len({await db.scalar(text("SELECT now()")) for _ in range(2)})

    async def write_and_fail(db):
        await db.execute(text("INSERT INTO rflow.boots (id) VALUES (1)"))
        raise ZeroDivisionError

    async def fail(db):
        await db.scalar(text("SELECT 1 / 0"))

    assert await database.read(transactions_begun) == 2
    with pytest.raises(DBAPIError):
        await database.read(fail)
    with pytest.raises(ZeroDivisionError):
        await database.transact(write_and_fail)
    assert await database.transact(transactions_begun) == 1
    assert await database.read(lambda db: db.scalar(text("SELECT count(*) FROM rflow.boots"))) == 0
    await database.close()
