"""Connections that go silent."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress

from tests.support.effort import only_in_soak
from tests.support.projects import PAYOUT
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


@only_in_soak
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
