"""How many runs ended in each minute of the last day, for the console's chart."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection

KEPT = timedelta(hours=25)


class Activity(Base):
    __tablename__ = "run_activity"

    minute: Mapped[datetime] = mapped_column(primary_key=True)
    workflow_name: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(primary_key=True)
    runs: Mapped[int]


_NEW = insert(Activity).values(minute=func.date_trunc("minute", func.now()))
_ADD = _NEW.on_conflict_do_update(
    index_elements=["minute", "workflow_name", "status"], set_={"runs": Activity.runs + _NEW.excluded.runs}
)


async def add(db: Connection, ended: Mapping[tuple[str, str], int]) -> None:
    """The caller holds the workflows' locks, so this waits for nobody."""
    await db.execute(
        _ADD,
        [{"workflow_name": name, "status": status, "runs": count} for (name, status), count in ended.items()],
    )


async def since(
    db: Connection, start: datetime, width: timedelta, workflow: str | None
) -> Sequence[tuple[datetime, str, int]]:
    """By bucket and status."""
    bucket = func.date_bin(width, Activity.minute, start).label("bucket")
    query = (
        select(bucket, Activity.status, func.sum(Activity.runs))
        .where(Activity.minute >= start)
        .group_by("bucket", Activity.status)
    )
    return [
        (at, status, int(count or 0))
        for at, status, count in await db.execute(
            query.where(Activity.workflow_name == workflow) if workflow else query
        )
    ]


async def forget_old(db: Connection) -> None:
    await db.execute(delete(Activity).where(Activity.minute < func.now() - KEPT))
