"""Bringing a database up to date, and telling whether it is."""

import importlib
import pkgutil
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection as SyncConnection
from sqlalchemy import MetaData, text

from rflow_journal import tables
from rflow_journal.base import Connection
from rflow_journal.tables.base import SCHEMA, Base
from rflow_values.errors import RflowError

_MIGRATIONS = Path(__file__).parent / "migrations"
_MIGRATION_LOCK = int.from_bytes(b"rflow")


def declared_schema() -> MetaData:
    for module in pkgutil.iter_modules(tables.__path__):
        importlib.import_module(f"{tables.__name__}.{module.name}")
    return Base.metadata


def alembic_config(connection: SyncConnection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


@cache
def known_versions() -> list[str]:
    """The schema versions that this release has migrations for, newest first."""
    return [script.revision for script in ScriptDirectory.from_config(alembic_config()).walk_revisions()]


async def version(db: Connection) -> str | None:
    if await db.scalar(text(f"SELECT to_regclass('{SCHEMA}.alembic_version')")) is None:
        return None
    found: str | None = await db.scalar(text(f"SELECT version_num FROM {SCHEMA}.alembic_version"))
    return found


async def is_current(db: Connection) -> bool:
    """Whether this release can run on the schema.

    A newer release's schema counts, since old replicas keep running during an upgrade.
    """
    return await version(db) not in (None, *known_versions()[1:])


async def migrate(db: Connection, target: str = "head") -> tuple[str | None, str | None]:
    """The versions before and after. Others that run at the same time wait, then find nothing to do."""
    await db.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
    before = await version(db)
    if before is not None and before not in known_versions():
        raise RflowError(f"the database's schema ({before}) is from a newer rflow. Upgrade this one.")
    if await db.scalar(text(f"SELECT to_regnamespace('{SCHEMA}')")) is None:
        await db.execute(text(f"CREATE SCHEMA {SCHEMA}"))
    await db.run_sync(lambda connection: command.upgrade(alembic_config(connection), target))
    return before, await version(db)
