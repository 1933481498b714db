"""How far each cron workflow's clock has been read."""

from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from rflow_journal.base import Connection
from rflow_journal.tables.schedules import ScheduleTable
from rflow_journal.tables.workflows import WorkflowTable


async def mark(db: Connection, workflow: str, moment: datetime) -> None:
    statement = insert(ScheduleTable).values(workflow_name=workflow, read_until=moment)
    await db.execute(
        statement.on_conflict_do_update(index_elements=["workflow_name"], set_={"read_until": moment})
    )


async def marks(db: Connection) -> dict[str, datetime]:
    """The time that each workflow's timetable has been read up to.

    Times that fell in a pause count as read, even if no indexer was there to skip them.
    """
    query = select(WorkflowTable.name, func.greatest(ScheduleTable.read_until, WorkflowTable.resumed_at))
    return {name: moment for name, moment in await db.execute(query.join(ScheduleTable))}  # noqa: C416
