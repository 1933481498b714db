"""How many runs have each status. Settled ones are tallied, so that counting them costs nothing."""

from collections import Counter
from collections.abc import Mapping

from sqlalchemy import Executable, delete, func, select, union_all
from sqlalchemy.dialects.postgresql import insert

from rflow_journal import activity, locks
from rflow_journal.base import Connection
from rflow_journal.runs import IS_UNFINISHED
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.tallies import RunTallyTable, TallyChangeTable

_NEW = insert(RunTallyTable)
_ADD = _NEW.on_conflict_do_update(
    index_elements=["workflow_name", "status"], set_={"runs": RunTallyTable.runs + _NEW.excluded.runs}
)


async def add(
    db: Connection, changes: Mapping[tuple[str, str], int], *, have_just_ended: bool = False
) -> None:
    """Changes the counts of settled runs. The caller holds the workflows' locks, or leaves follow-ups."""
    if not changes:
        return
    counts = [{"workflow_name": name, "status": status, "runs": n} for (name, status), n in changes.items()]
    if locks.leaves_follow_ups(db):
        await db.execute(insert(TallyChangeTable).values(have_just_ended=have_just_ended), counts)
        for name, _ in changes:
            locks.note_follow_up(db, name)
        return
    await db.execute(_ADD, counts)
    if have_just_ended:
        await activity.add(db, changes)


async def fold(db: Connection, workflow: str) -> None:
    """Adds the changes that were left for a workflow to its counts. The caller holds its lock."""
    left = TallyChangeTable
    statement = delete(left).where(left.workflow_name == workflow)
    sums: dict[bool, Counter[tuple[str, str]]] = {True: Counter(), False: Counter()}
    for status, count, has_ended in await db.execute(
        statement.returning(left.status, left.runs, left.have_just_ended)
    ):
        sums[has_ended][workflow, status] += count
    for has_ended, changes in sums.items():
        await add(db, changes, have_just_ended=has_ended)


async def by_workflow(db: Connection) -> dict[str, Counter[str]]:
    unfinished = select(RunTable.workflow_name, RunTable.status, func.count()).where(IS_UNFINISHED)
    query: Executable = union_all(
        unfinished.group_by(RunTable.workflow_name, RunTable.status),
        select(RunTallyTable),
        select(TallyChangeTable.workflow_name, TallyChangeTable.status, TallyChangeTable.runs),
    )
    counts: dict[str, Counter[str]] = {}
    for workflow, status, count in await db.execute(query):
        counts.setdefault(workflow, Counter())[status] += count
    return {workflow: +own for workflow, own in counts.items()}
