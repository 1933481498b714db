"""Where a workflow starts to read a chain."""

from rflow_engine.sources import LogSource
from rflow_journal import cursors
from rflow_journal.base import Connection
from rflow_project.models.project import Project
from rflow_project.models.triggers import EventTrigger


def starting_point(trigger: EventTrigger, source: LogSource) -> int | None:
    """The block that a new cursor counts as processed. None is the head, which only an indexer knows."""
    first = {"latest": None, "deployment": source.start_block}.get(trigger.from_block, trigger.from_block)
    return None if first is None else max(first, source.start_block or 0) - 1


async def place_cursors(db: Connection, project: Project) -> None:
    await cursors.deactivate_all(db)
    for name, workflow in project.workflows.items():
        if trigger := workflow.trigger.event:
            source = LogSource.of(project, trigger)
            await cursors.activate(
                db, name, source.chain_id, source.fingerprints, starting_point(trigger, source)
            )
