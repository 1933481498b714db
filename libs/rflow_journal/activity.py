"""How many runs ended in each minute of the last day, for the console's chart."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, cast, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from rflow_journal.base import Connection, rows
from rflow_journal.tables.activity import ActivityTable

KEPT = timedelta(hours=25)


_NEW = insert(ActivityTable).values(minute=func.date_trunc("minute", func.now()))
_ADD = _NEW.on_conflict_do_update(
    index_elements=["minute", "workflow_name", "status"],
    set_={"runs": ActivityTable.runs + _NEW.excluded.runs},
)


async def add(db: Connection, ended: Mapping[tuple[str, str], int]) -> None:
    """Counts runs that have just ended. The caller holds the workflows' locks, so this waits for nobody."""
    await db.execute(
        _ADD,
        [{"workflow_name": name, "status": status, "runs": count} for (name, status), count in ended.items()],
    )


@dataclass(frozen=True, slots=True)
class EndedRuns:
    bucket: datetime
    status: str
    count: int


async def since(db: Connection, start: datetime, width: timedelta, workflow: str | None) -> list[EndedRuns]:
    """How many runs have ended, by bucket and status."""
    bucket = func.date_bin(width, ActivityTable.minute, start).label("bucket")
    count = cast(func.sum(ActivityTable.runs), BigInteger).label("count")
    query = select(bucket, ActivityTable.status, count).where(ActivityTable.minute >= start)
    if workflow:
        query = query.where(ActivityTable.workflow_name == workflow)
    return await rows(db, EndedRuns, query.group_by("bucket", ActivityTable.status))


async def forget_old(db: Connection) -> None:
    await db.execute(delete(ActivityTable).where(ActivityTable.minute < func.now() - KEPT))
