"""Fires the triggers that have a timetable. They need no leader: a time is claimed under its own key, with its mark."""

from rflow_engine.runs import settling
from rflow_engine.triggers.firings import Firing
from rflow_engine.workflows import definitions
from rflow_journal import schedules, workflows
from rflow_journal.base import Connection, now
from rflow_values.times import time_text


async def next_times(db: Connection) -> dict[str, float]:
    """The seconds until each scheduled workflow is due."""
    project = (await definitions.load(db)).project
    marks = await schedules.marks(db)
    moment = await now(db)
    return {
        name: (upcoming - moment).total_seconds()
        for name, workflow in project.workflows.items()
        if (timetable := workflow.timetable) and name in marks
        if (upcoming := next(timetable.times_after(marks[name]), None))
    }


async def fire_due(db: Connection, names: list[str]) -> dict[str, int]:
    """How many runs each of these workflows claimed for its times that are due."""
    states = await workflows.lock(db, names)
    revision = await definitions.load(db)
    marks = await schedules.marks(db)
    moment = await now(db)
    claimed = {}
    for name, state in states.items():
        workflow = revision.project.workflows.get(name)
        if workflow and (timetable := workflow.timetable):
            times, read_until = timetable.due_times(marks[name], moment)
            firings = [
                Firing(
                    f"cron:{time_text(at)}",
                    {"scheduled_at": time_text(at), "input": workflow.typed_input({})},
                    happened_at=at,
                )
                for at in times
            ]
            claimed[name] = len((await settling.fire(db, revision, state, firings)).new) if firings else 0
            await schedules.mark(db, name, read_until)
    return claimed
