import asyncio

import asyncpg
import pytest

from rflow_journal import schema
from tests.support.projects import PAYOUT
from tests.support.sending import assert_each_paid_once
from tests.support.waiting import until


@pytest.fixture
def database_url(cluster):
    return cluster.url


async def is_ready(rig):
    return (await rig.api.get(f"{rig.urls['executor']}/ready")).is_success


async def test_a_standby_that_is_promoted_under_load_pays_each_once(rig, chain, cluster):
    await rig.database.transact(schema.migrate)
    await rig.apply(PAYOUT)
    await rig.start("indexer", "executor", RFLOW_LEASE="2s")
    chain.orders(1, 120)
    await until(chain.nonce)
    await asyncio.to_thread(cluster.fail_over)
    await rig.runs_in("completed", 120)
    assert_each_paid_once(chain, 120)


async def test_a_service_is_not_ready_while_its_primary_is_read_only(rig, cluster):
    async def set_read_only(value):
        connection = await asyncpg.connect(cluster.primary.url())
        await connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        await connection.execute("SELECT pg_reload_conf()")
        await connection.close()

    await rig.database.transact(schema.migrate)
    await rig.apply(PAYOUT)
    await rig.start("executor", RFLOW_LEASE="2s")
    await set_read_only("on")

    async def is_unready():
        return not await is_ready(rig)

    await until(is_unready)
    await set_read_only("off")
    await until(lambda: is_ready(rig))
