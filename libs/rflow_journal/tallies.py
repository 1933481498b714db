"""How many runs have each status. Settled ones are tallied, so that counting them costs nothing."""

from collections import Counter
from collections.abc import Mapping

from sqlalchemy import Executable, func, select, union_all
from sqlalchemy.dialects.postgresql import insert

from rflow_journal.base import Connection
from rflow_journal.runs import IS_UNFINISHED
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.tallies import RunTallyTable

_NEW = insert(RunTallyTable)
_ADD = _NEW.on_conflict_do_update(
    index_elements=["workflow_name", "status"], set_={"runs": RunTallyTable.runs + _NEW.excluded.runs}
)


async def add(db: Connection, changes: Mapping[tuple[str, str], int]) -> None:
    """Changes the counts of settled runs. The caller holds the workflows' locks, so this waits for nobody."""
    if changes:
        await db.execute(
            _ADD,
            [{"workflow_name": name, "status": status, "runs": n} for (name, status), n in changes.items()],
        )


async def by_workflow(db: Connection) -> dict[str, Counter[str]]:
    unfinished = select(RunTable.workflow_name, RunTable.status, func.count()).where(IS_UNFINISHED)
    query: Executable = union_all(
        unfinished.group_by(RunTable.workflow_name, RunTable.status),
        select(RunTallyTable).where(RunTallyTable.runs > 0),
    )
    counts: dict[str, Counter[str]] = {}
    for workflow, status, count in await db.execute(query):
        counts.setdefault(workflow, Counter())[status] = count
    return counts
