"""Marks that do not survive a restore.

A seal holds the id of the transaction that wrote it, and so agrees with its row's own `xmin`. Restoring a dump writes
the row again under another id. A copy of the database's files keeps both, so `rflow restored` breaks them itself.
"""

from datetime import datetime

from sqlalchemy import BigInteger, ColumnElement, exists, func, literal_column, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import InstrumentedAttribute

from rflow_journal.base import Connection
from rflow_journal.tables.seals import SealTable

JOURNAL = ""  # the name of the whole journal's. The others are those of address sets
_THIS_TRANSACTION = literal_column("pg_current_xact_id()::text::bigint % 4294967296", BigInteger)
_WRITER = literal_column("seals.xmin::text::bigint", BigInteger)


def holds(name: InstrumentedAttribute[str] | str) -> ColumnElement[bool]:
    return exists().where(SealTable.name == name, SealTable.written_by == _WRITER)


async def is_whole(db: Connection, name: str) -> bool:
    return bool(await db.scalar(select(holds(name))))


async def place_first(db: Connection, name: str) -> None:
    """Seals what has never had a seal. It must not run in a savepoint, which has an id of its own."""
    await db.execute(
        insert(SealTable).values(name=name, written_by=_THIS_TRANSACTION).on_conflict_do_nothing()
    )


async def renew(db: Connection, name: str) -> None:
    statement = insert(SealTable).values(name=name, written_by=_THIS_TRANSACTION)
    await db.execute(
        statement.on_conflict_do_update(index_elements=["name"], set_={"written_by": _THIS_TRANSACTION})
    )


async def break_all(db: Connection) -> None:
    await place_first(db, JOURNAL)
    await db.execute(update(SealTable).values(written_by=None, restored_at=func.clock_timestamp()))


async def restored_at(db: Connection) -> datetime | None:
    """When `rflow restored` was last run."""
    return await db.scalar(select(SealTable.restored_at).where(SealTable.name == JOURNAL))


async def is_restored_unannounced(db: Connection) -> bool:
    """Whether the journal has come from a dump, and `rflow restored` has not been run since."""
    return bool(
        await db.scalar(select(exists().where(SealTable.name == JOURNAL, SealTable.written_by != _WRITER)))
    )
