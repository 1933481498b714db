"""Each applied version of the project file."""

from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, func, insert, select

from rflow_journal.base import Connection
from rflow_journal.tables.revisions import RevisionTable
from rflow_values import exact_json

_IDENTITIES = select(RevisionTable.number, RevisionTable.digest)
_NEWEST_IDENTITY = _IDENTITIES.order_by(RevisionTable.number.desc()).limit(1)
_IDENTITY = _IDENTITIES.where(RevisionTable.number == bindparam("number"))


async def identify(db: Connection, number: int | None = None) -> tuple[int, str] | None:
    """The number and digest of a revision, by default the newest."""
    found = (await db.execute(_NEWEST_IDENTITY if number is None else _IDENTITY, {"number": number})).first()
    return (found.number, found.digest) if found else None


async def document(db: Connection, number: int) -> Any:
    return await db.scalar(select(RevisionTable.document).where(RevisionTable.number == number))


async def first_applied_at(db: Connection) -> datetime:
    """Every backup has it, and no other deployment has the same."""
    return (
        await db.execute(select(func.min(RevisionTable.created_at)).where(RevisionTable.number == 1))
    ).scalar_one()


async def number_at(db: Connection, moment: datetime) -> int:
    """The revision that the journal had then, or its first."""
    return (
        await db.scalar(select(func.max(RevisionTable.number)).where(RevisionTable.created_at <= moment)) or 1
    )


async def add(db: Connection, number: int, content: dict[str, Any]) -> None:
    # Hashed as text, since the order of a request body's keys is part of what a revision means.
    digest = exact_json.digest(exact_json.dumps(content))
    await db.execute(insert(RevisionTable).values(number=number, digest=digest, document=content))


NEWEST = select(func.max(RevisionTable.number)).scalar_subquery()
