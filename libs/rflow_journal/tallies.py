"""How many runs have each status. Settled ones are tallied, so that counting them costs nothing."""

from collections import Counter
from collections.abc import Mapping

from sqlalchemy import Executable, func, select, union_all
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, WorkflowName
from rflow_journal.runs import IS_UNFINISHED, Run


class RunTally(Base):
    __tablename__ = "run_tallies"

    workflow_name: Mapped[WorkflowName] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(primary_key=True)
    runs: Mapped[int]


_NEW = insert(RunTally)
_ADD = _NEW.on_conflict_do_update(
    index_elements=["workflow_name", "status"], set_={"runs": RunTally.runs + _NEW.excluded.runs}
)


async def add(db: Connection, changes: Mapping[tuple[str, str], int]) -> None:
    """The caller holds the workflows' locks, so this waits for nobody."""
    if changes:
        await db.execute(
            _ADD,
            [{"workflow_name": name, "status": status, "runs": n} for (name, status), n in changes.items()],
        )


async def by_workflow(db: Connection) -> dict[str, Counter[str]]:
    unfinished = select(Run.workflow_name, Run.status, func.count()).where(IS_UNFINISHED)
    query: Executable = union_all(
        unfinished.group_by(Run.workflow_name, Run.status), select(RunTally).where(RunTally.runs > 0)
    )
    counts: dict[str, Counter[str]] = {}
    for workflow, status, count in await db.execute(query):
        counts.setdefault(workflow, Counter())[status] = count
    return counts
