"""The database that all sequences share, and its clock.

Postgres's clock is the only one that rflow decides by. Here it stands still until the test moves it, together with
the chains'. Ageing the journal's rows would part them from the blocks' timestamps, by which waits time out.
"""

import time

import asyncpg

from tests.support.emptying import EACH_TABLE, EMPTY

_CLOCK = """
    CREATE SCHEMA clock;
    CREATE SEQUENCE clock.microseconds;
    CREATE FUNCTION clock.clock_timestamp() RETURNS timestamptz LANGUAGE sql
        RETURN to_timestamp(0) + nextval('clock.microseconds') * interval '1 microsecond';
    CREATE FUNCTION clock.now() RETURNS timestamptz LANGUAGE sql RETURN clock.clock_timestamp();
    DO $$ DECLARE stamp record; BEGIN
        EXECUTE format('ALTER DATABASE %I SET search_path = clock, pg_catalog, public', current_database());
        FOR stamp IN SELECT table_name, column_name FROM information_schema.columns
            WHERE table_schema = 'rflow' AND column_default IN ('clock_timestamp()', 'now()')
        LOOP
            EXECUTE format('ALTER TABLE rflow.%I ALTER %I SET DEFAULT clock.now()', stamp.table_name, stamp.column_name);
        END LOOP;
    END $$
"""
_BACK_UP = EACH_TABLE.format("DROP TABLE IF EXISTS pg_temp.%1$I; CREATE TEMP TABLE %1$I AS TABLE rflow.%1$I")
_PUT_BACK = EACH_TABLE.format(
    "DELETE FROM rflow.%1$I; INSERT INTO rflow.%1$I OVERRIDING SYSTEM VALUE TABLE pg_temp.%1$I"
)


class Journal:
    def __init__(self):
        self.now = 0
        self._topics = set()

    async def open(self, url):
        self._connection = await asyncpg.connect(url)
        await self._connection.execute(_CLOCK)
        await self._connection.add_listener("rflow", lambda *notice: self._topics.add(notice[-1]))

    async def close(self):
        await self._connection.close()

    async def reset(self):
        await self._connection.execute(EMPTY)
        self.now = int(time.time()) + 86_400  # after the blocks that deployed the contracts
        await self.pass_time(0)

    async def back_up(self):
        await self._connection.execute(_BACK_UP)

    async def restore(self):
        """Puts every row back as it was. A real restore outlasts the leases in it."""
        await self._connection.execute(_PUT_BACK)
        for (owner,) in await self._connection.fetch(
            "SELECT owner FROM rflow.leases UNION SELECT lease_owner FROM rflow.workflow_runs"
        ):
            await self.end_leases(owner)

    async def pass_time(self, seconds):
        self.now += seconds
        await self._connection.execute("SELECT setval('clock.microseconds', $1)", self.now * 10**6)

    async def notifications(self):
        """The topics since the last call. Postgres delivers all that were committed before it answers a query."""
        await self._connection.execute("SELECT")
        topics = self._topics
        self._topics = set()
        return topics

    async def end_leases(self, owner):
        await self._connection.execute(
            "UPDATE rflow.leases SET expires_at = clock.now() WHERE owner = $1", owner
        )
        await self._connection.execute(
            "UPDATE rflow.workflow_runs SET due_at = clock.now() WHERE lease_owner = $1", owner
        )
