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
