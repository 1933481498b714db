"""Drafts a migration from the difference between the models and a migrated, throwaway database."""

import asyncio
import sys
import tempfile
from pathlib import Path

from alembic import command

from rflow.local.postgres import Postgres
from rflow_journal import schema
from rflow_journal.base import Connection
from rflow_journal.database import Database


async def draft(db: Connection, message: str) -> None:
    await schema.migrate(db)
    number = f"{len(schema.known_versions()) + 1:04}"
    await db.run_sync(
        lambda connection: command.revision(
            schema.alembic_config(connection), message, autogenerate=True, rev_id=number
        )
    )


async def main(message: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o711)
        postgres = Postgres(Path(folder) / "postgres", "throwaway")
        postgres.start()
        database = Database(postgres.url(), "rflow migration draft")
        try:
            await database.transact(draft, message)
        finally:
            await database.close()
            postgres.stop()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
