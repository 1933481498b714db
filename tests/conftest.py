import asyncio
import base64
import gc
import hashlib
import hmac
import itertools
import tempfile
from contextlib import contextmanager
from pathlib import Path

import asyncpg
import pytest
import structlog
from hypothesis import settings

from rflow.local.anvil import running_anvil
from rflow.local.postgres import Postgres
from rflow_journal import schema
from rflow_journal.database import Database
from rflow_runtime import secrets
from tests.support.chain import Chain
from tests.support.files import Files
from tests.support.projects import merge, on_chain
from tests.support.providers.provider import Provider
from tests.support.proxy import proxying
from tests.support.reuse import ReusedDatabase, lasting_loop
from tests.support.rig import Rig
from tests.support.sink import Sink, serving
from tests.support.standby import running_cluster

pytest_plugins = [
    f"tests.support.{name}" for name in ("tiers", "caches", "examples", "vendors", "webhooks", "backends")
]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
# By default structlog draws each traceback with all its local variables, which takes seconds.
structlog.configure(
    processors=[
        *structlog.get_config()["processors"][:-1],
        structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback),
    ]
)

_PASSWORD = "test-password"
_database_numbers = itertools.count()


def pytest_asyncio_loop_factories():
    return {"uvloop": lasting_loop}


def pytest_collection_finish():
    """As the services do. Walking the imports again and again would take an eighth of a worker's time."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o711)
        # fsync only guards against the machine itself going down.
        server = Postgres(Path(folder) / "postgres", _PASSWORD, ["fsync=off", "max_connections=300"])
        server.start()
        try:
            asyncio.run(_make_template(server))
            yield server
        finally:
            server.stop("immediate")


async def _execute(server, statement):
    connection = await asyncpg.connect(server.url())
    await connection.execute(statement)
    await connection.close()


def _cheap_verifier(password):
    """A SCRAM verifier of one round. The usual 4,096 would be worked through for each of a test's connections."""
    salt = b"rflow"
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1)
    client_key, server_key = (hmac.digest(salted, name, "sha256") for name in (b"Client Key", b"Server Key"))
    parts = (salt, hashlib.sha256(client_key).digest(), server_key)
    return "SCRAM-SHA-256$1:{}${}:{}".format(*(base64.b64encode(part).decode() for part in parts))


async def _make_template(server):
    await _execute(server, f"ALTER ROLE rflow PASSWORD '{_cheap_verifier(_PASSWORD)}'")
    await _execute(server, "CREATE DATABASE migrated")
    database = Database(server.url("migrated"), "rflow test")
    await database.transact(schema.migrate)
    await database.close()


@pytest.fixture(scope="session")
def postgres(shared_statements, shared_routes):
    """One server per worker, so a test may stop it, provided that it starts it again."""
    with running_postgres() as server:
        yield server


async def _database(server, template):
    name = f"test_{next(_database_numbers)}"
    await _execute(server, f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
    return name


@pytest.fixture(scope="session")
def _spare_databases():
    return []


@pytest.fixture
async def database_url(postgres, _spare_databases):
    """An empty journal, which an earlier test may have used."""
    assert asyncio.get_running_loop() is lasting_loop(), "a test that is not async needs own_database_url"
    if _spare_databases:
        database = _spare_databases.pop()
    else:
        name = await _database(postgres, "migrated")
        database = ReusedDatabase(name, postgres.url(name))
        await database.open()
    with pytest.MonkeyPatch.context() as patch:
        database.lend_pools(patch)
        yield database.url
    if await database.made_as_new():
        _spare_databases.append(database)
    else:
        await database.close()
        await _execute(postgres, f"DROP DATABASE {database.name} WITH (FORCE)")


@pytest.fixture
async def own_database_url(postgres):
    """A journal that no other test uses, and that nothing is connected to."""
    name = await _database(postgres, "migrated")
    yield postgres.url(name)
    await _execute(postgres, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def cluster():
    """A primary with a synchronous standby."""
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
async def empty_database_url(postgres):
    return postgres.url(await _database(postgres, "template0"))


@pytest.fixture
def chain():
    # With one slot in an epoch, a block is finalized two blocks later.
    with running_anvil("--accounts", "3", "--slots-in-an-epoch", "1") as url:
        yield Chain(url)


@pytest.fixture
def far_chain(rig):
    """A second network, named far."""
    with running_anvil("--accounts", "3", "--chain-id", "777") as url:
        chain = Chain(url)
        rig.variables["FAR_RPC"], rig.base = url, merge(rig.base, on_chain(chain, "far"))
        yield chain


@pytest.fixture
async def proxy(rig, chain):
    """Stands between the rig's services and the chain."""
    async with proxying(chain.url, Provider) as proxy:
        rig.variables["MAIN_RPC"] = proxy.url
        yield proxy
        await rig.stop(*rig.services)


@pytest.fixture
async def sink():
    sink = Sink()
    async with serving(sink.handle) as sink.url:
        yield sink


@pytest.fixture
async def rig(tmp_path, database_url, chain, sink):
    rig = Rig(tmp_path, database_url, chain, sink)
    # Each poll of an idle chain makes several queries, in the test's own event loop.
    rig.base["networks"]["main"]["poll_interval"] = "150ms"
    yield rig
    await rig.close()


@pytest.fixture
async def chainless_rig(tmp_path, database_url, sink):
    rig = Rig(tmp_path, database_url, None, sink)
    yield rig
    await rig.close()


@pytest.fixture(autouse=True)
def _no_secrets_from_other_tests(monkeypatch):
    monkeypatch.setattr(secrets, "_known", frozenset())


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
