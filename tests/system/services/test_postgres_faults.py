"""Connections that go silent, and transactions that never end."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress

import asyncpg

from tests.support.projects import PAYOUT, manual
from tests.support.waiting import until


@asynccontextmanager
async def relay(port, flowing):
    """Passes bytes on to Postgres while `flowing` is set, and otherwise keeps the sockets open."""
    tasks = []

    async def pump(reader, writer):
        # Postgres drops no database while a connection that was left open is still logging in.
        with closing(writer), suppress(OSError):
            while data := await reader.read(65536):
                await flowing.wait()
                writer.write(data)

    async def accept(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        tasks.extend(
            asyncio.create_task(pump(*ends)) for ends in ((reader, far_writer), (far_reader, writer))
        )

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    yield server.sockets[0].getsockname()[1]
    server.close()
    for task in tasks:
        task.cancel()


async def test_a_half_open_connection_shows_in_health_and_does_not_keep_a_service_from_stopping(
    rig, postgres
):
    await rig.apply(PAYOUT)
    flowing = asyncio.Event()
    flowing.set()
    async with relay(postgres.port, flowing) as port:
        indexer = rig.spawn(
            "indexer", DATABASE_URL=rig.variables["DATABASE_URL"].replace(f":{postgres.port}/", f":{port}/")
        )
        url = await indexer.url()

        async def ready_is(status):
            return (await rig.api.get(f"{url}/ready")).status_code == status

        await until(lambda: ready_is(200))
        flowing.clear()
        await until(lambda: ready_is(503))
        assert "no answer in time" in str((await rig.api.get(f"{url}/health")).json()["reasons"])
        indexer.signal("TERM")
        await indexer.exit_code()


async def test_work_goes_on_while_no_notification_arrives(rig, chain):
    await rig.run(PAYOUT)
    for service in rig.services.values():
        service._listener.cancel()
    chain.orders(1, 3)
    await rig.runs_in("completed", 3)
    assert len(chain.payments()) == 3


async def test_a_transaction_that_stays_open_is_reported_and_holds_up_nothing(rig):
    await rig.run(manual("{id: note, set: {}}"), "config: {monitoring: {interval: 50ms}}")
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
