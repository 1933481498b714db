"""What a worker keeps from test to test: its event loop, one database, and the connection pools to that.

A new Postgres backend reads the catalog for each table that it touches. With two dozen new backends for each
test, that would be half of what a small test costs.
"""

from collections import defaultdict
from functools import cache

import asyncpg
import uvloop

from rflow_journal.database import Database
from tests.support.emptying import EMPTY

# Any DDL, ANALYZE, ALTER DATABASE or other schema version changes the fingerprint.
_CATALOGS = ("attribute", "constraint", "trigger", "index", "proc", "statistic", "db_role_setting")
_FINGERPRINT = f"""
    SELECT (TABLE rflow.alembic_version), (SELECT string_agg(relname, ',' ORDER BY oid) FROM pg_class),
        {", ".join(f"(SELECT sum(xmin::text::bigint) FROM pg_{name})" for name in _CATALOGS)}
"""
_RESTART_SEQUENCES = "SELECT setval(seqrelid, seqstart, false) FROM pg_sequence"
_AT_WORK = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND xact_start IS NOT NULL
"""


class _LastingLoop(uvloop.Loop):
    """A connection belongs to its loop. The runner still cancels the tasks that each test leaves behind."""

    def close(self):
        pass

    async def shutdown_asyncgens(self):
        pass

    async def shutdown_default_executor(self, timeout=None):
        pass


lasting_loop = cache(_LastingLoop)


class ReusedDatabase:
    def __init__(self, name, url):
        self.name = name
        self.url = url
        self._idle_engines = defaultdict(list)

    async def open(self):
        self._connection = await asyncpg.connect(self.url)
        self._fingerprint = await self._connection.fetchrow(_FINGERPRINT)

    def lend_pools(self, patch):
        """A `Database` at this URL takes over the pool of a closed one that had the same settings."""
        create, close, kinds = Database.__init__, Database.close, {}

        def create_or_take_over(database, url, application, **options):
            create(database, url, application, **options)
            if url == self.url:
                kinds[database] = kind = (application, *options.items())
                if self._idle_engines[kind]:
                    database._engine = self._idle_engines[kind].pop()

        async def close_or_hand_back(database):
            if database in kinds and not database._engine.pool.checkedout():
                self._idle_engines[kinds.pop(database)].append(database._engine)
            else:
                await close(database)

        patch.setattr(Database, "__init__", create_or_take_over)
        patch.setattr(Database, "close", close_or_hand_back)

    async def made_as_new(self):
        """Empties it. False if the test changed more than rows, left a transaction open or stopped Postgres."""
        try:
            if await self._connection.fetchval(_AT_WORK):
                return False
            if await self._connection.fetchrow(_FINGERPRINT) != self._fingerprint:
                return False
            await self._connection.execute(f"{EMPTY}; {_RESTART_SEQUENCES}")
        except (asyncpg.InterfaceError, asyncpg.PostgresError):
            return False
        return True

    async def close(self):
        self._connection.terminate()
        for engines in self._idle_engines.values():
            for engine in engines:
                await engine.dispose()
