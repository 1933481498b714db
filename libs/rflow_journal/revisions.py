"""Each applied version of the project file."""

from typing import Any

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, Document, Stamp
from rflow_values import exact_json


class StoredRevision(Base):
    __tablename__ = "revisions"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    digest: Mapped[str]
    document: Mapped[Document]
    created_at: Mapped[Stamp]


async def identify(db: Connection, number: int | None = None) -> tuple[int, str] | None:
    """The number and digest of a revision, by default the newest."""
    query = (
        select(StoredRevision.number, StoredRevision.digest).order_by(StoredRevision.number.desc()).limit(1)
    )
    found = (
        await db.execute(query if number is None else query.where(StoredRevision.number == number))
    ).first()
    return (found.number, found.digest) if found else None


async def document(db: Connection, number: int) -> Any:
    return await db.scalar(select(StoredRevision.document).where(StoredRevision.number == number))


async def add(db: Connection, number: int, content: dict[str, Any]) -> None:
    # Hashed as text, since the order of a request body's keys is part of what a revision means.
    digest = exact_json.digest(exact_json.dumps(content))
    await db.execute(insert(StoredRevision).values(number=number, digest=digest, document=content))


NEWEST = select(func.max(StoredRevision.number)).scalar_subquery()
