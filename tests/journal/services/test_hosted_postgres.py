import asyncio
import socket

import pytest
from sqlalchemy import text

from rflow_journal.database import Database, DatabaseUnavailable


async def one(url):
    database = Database(url, "rflow test")
    try:
        return await database.transact(lambda db: db.scalar(text("SELECT 1")))
    finally:
        await database.close()


async def test_a_url_as_hosts_give_it_connects_and_an_unknown_parameter_is_named(database_url):
    assert (
        await one(f"{database_url}&supa=base-pooler.x&pgbouncer=true&connect_timeout=10&schema=public") == 1
    )
    with pytest.raises(DatabaseUnavailable, match=r'"shard".*Remove that parameter'):
        await one(f"{database_url}&shard=7")


@pytest.mark.parametrize("demand", ["sslrootcert=system", "sslmode=verify-full", "sslaccept=strict"])
async def test_a_demand_for_tls_is_not_dropped(database_url, demand):
    with pytest.raises(DatabaseUnavailable, match="rejected SSL"):
        await one(database_url.replace("sslmode=disable", demand))


async def test_a_silent_first_host_does_not_hide_the_second(database_url):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = database_url.replace("@", f"@127.0.0.1:{silent.getsockname()[1]},")
        assert await one(f"{hosts}&connect_timeout=1") == 1


@pytest.mark.parametrize("state", [None, "08P01", "53300"])
async def test_a_broken_first_host_does_not_hide_the_primary(database_url, state):
    """A TCP proxy with no backend, a PgBouncer with no server, and a standby that is full."""

    async def answer(reader, writer):
        await reader.read(1000)
        if state:
            fields = f"SFATAL\0VFATAL\0C{state}\0Mcannot serve you\0\0".encode()
            writer.write(b"E" + (len(fields) + 4).to_bytes(4) + fields)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        first = f"@127.0.0.1:{server.sockets[0].getsockname()[1]},"
        assert await one(database_url.partition("?")[0].replace("@", first) + "?sslmode=disable") == 1


async def test_a_repeated_statement_needs_nothing_of_the_session_that_ran_it_before(database_url):
    """A pooler may give each transaction another session."""
    database = Database(database_url, "rflow test", size=1)

    async def twice(db, number):
        doubled = await db.scalar(text("SELECT 2 * CAST(:number AS bigint)"), {"number": number})
        assert await db.scalar(text("SELECT count(*) FROM pg_prepared_statements")) == 0
        return doubled

    assert [await database.transact(twice, number) for number in (1, 2, 3)] == [2, 4, 6]
    await database.close()
