"""A journal as plain SQL, with the release's own schema."""

import os
import re

import asyncpg

from tests.compat.installing import output_of

# Comments, psql's own commands, and settings that another version of Postgres may not know.
_NOISE = re.compile(r"^(--.*|\\.*|SET .*|SELECT pg_catalog\.set_config.*|)\n", re.MULTILINE)


def dump_journal(postgres, database_url):
    """The statements that make the journal again, with one row to a line."""
    options = ["--schema=rflow", "--inserts", "--no-owner", "--no-privileges"]
    dump = output_of(postgres.binaries / "pg_dump", *options, database_url, env=os.environ | {"PGTZ": "UTC"})
    return _NOISE.sub("", dump)


async def load_journal(database_url, statements):
    connection = await asyncpg.connect(database_url)
    try:
        await connection.execute(statements)
    finally:
        await connection.close()
