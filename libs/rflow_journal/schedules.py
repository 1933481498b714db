"""How far each cron workflow's clock has been read."""

from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, WorkflowName
from rflow_journal.workflows import WorkflowState


class ScheduleMark(Base):
    __tablename__ = "schedules"

    workflow_name: Mapped[WorkflowName] = mapped_column(primary_key=True)
    read_until: Mapped[datetime]


async def mark(db: Connection, workflow: str, moment: datetime) -> None:
    statement = insert(ScheduleMark).values(workflow_name=workflow, read_until=moment)
    await db.execute(
        statement.on_conflict_do_update(index_elements=["workflow_name"], set_={"read_until": moment})
    )


async def marks(db: Connection) -> dict[str, datetime]:
    """Times that fell in a pause are skipped even if no indexer was there to skip them."""
    query = select(WorkflowState.name, func.greatest(ScheduleMark.read_until, WorkflowState.resumed_at))
    return {name: moment for name, moment in await db.execute(query.join(ScheduleMark))}  # noqa: C416
