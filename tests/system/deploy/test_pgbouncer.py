"""Behind PgBouncer in transaction mode."""

import asyncio
import os
import shutil
import socket
import tempfile
from pathlib import Path
from uuid import uuid4

import pytest
from sqlalchemy import text

from rflow.local.ports import free_port
from rflow_journal import schema, sends
from rflow_journal.database import Database
from tests.support.chain import ALICE
from tests.support.processes import running
from tests.support.projects import PAYOUT
from tests.support.waiting import until


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def sessions():
    """How many connections to Postgres all the clients of a database share."""
    return 2


@pytest.fixture
async def pooled(postgres, sessions):
    """Gives the URL that leads to a database through the pooler."""
    port = free_port()
    settings = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "scram-sha-256",
        "auth_file": "users",
        "pool_mode": "transaction",
        "default_pool_size": sessions,
        "server_round_robin": 1,  # so that a client's next transaction gets another session
    }
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "users").write_text('"rflow" "test-password"\n')
        (folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
            + "".join(f"{key} = {value}\n" for key, value in settings.items())
        )
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        with running(program, "ini", cwd=folder, user="nobody" if os.geteuid() == 0 else None):
            await until(lambda: is_listening(port))
            yield lambda url: url.replace(f":{postgres.port}/", f":{port}/")


async def test_the_main_job_and_racing_migrations_pass_through_pgbouncer(
    rig, chain, pooled, empty_database_url
):
    rig.variables["DATABASE_URL"] = pooled(rig.variables["DATABASE_URL"])
    await rig.run(PAYOUT)
    await rig.start("monitor", "executor:2")
    fresh = Database(pooled(empty_database_url), "rflow test")
    versions = await asyncio.gather(*(fresh.transact(schema.migrate) for _ in range(3)))
    await fresh.close()
    assert [before for before, _ in versions].count(None) == 1
    chain.orders(1, 50)
    await rig.runs_in("completed", 50)
    await rig.change("workflows/payout/pause")
    assert sorted(chain.payments()) == [(ALICE, amount) for amount in range(1, 51)]
    assert [service.loops.problems for service in rig.services.values()] == [[]] * 5
    await rig.stop(*rig.services)


@pytest.mark.parametrize("sessions", [3])
async def test_a_read_that_meets_a_new_type_changes_no_sessions_settings(own_database_url, pooled, sessions):
    database = Database(pooled(own_database_url), "rflow test")
    all_open = asyncio.Barrier(sessions)

    async def jit(db):
        setting = await db.scalar(text("SHOW jit"))
        await all_open.wait()
        return setting

    async def of_each_session():
        return await asyncio.gather(*(database.transact(jit) for _ in range(sessions)))

    assert await of_each_session() == ["on"] * sessions
    await database.read(sends.attempts_of, [uuid4()])
    assert await of_each_session() == ["on"] * sessions
    await database.close()
