"""`config.retention`, and forgetting what only the last day needs. Any monitor may do it."""

from datetime import timedelta

from rflow_engine.results import pruning
from rflow_engine.workflows import definitions
from rflow_journal import activity, workflows
from rflow_journal.base import Connection, now
from rflow_journal.database import Database

_LINEAGES_AT_ONCE = 500


async def tidy(database: Database) -> bool:
    """Whether there is more to prune, after pruning one batch of each workflow."""
    await database.transact(activity.forget_old)
    if (await database.transact(definitions.load)).project.config.retention is None:
        return False
    return _LINEAGES_AT_ONCE in [
        await database.transact(_prune, state.name) for state in await database.transact(workflows.list_all)
    ]


async def _prune(db: Connection, name: str) -> int:
    await workflows.lock(db, [name])
    project = (await definitions.load(db)).project
    age = project.config.retention
    workflow = project.workflows.get(name)
    # One that has left the file keeps whatever window it had.
    if age is None or workflow is None or (window := workflow.rollback_window) == "unlimited":
        return 0
    return await pruning.prune(
        db,
        name,
        await now(db) - (max(age, window) if isinstance(window, timedelta) else age),
        _LINEAGES_AT_ONCE,
    )
