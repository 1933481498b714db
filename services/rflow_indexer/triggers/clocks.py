"""`cron` and `every` triggers. They need no leader: a time is claimed under its own key, with its mark."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count, islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim

from rflow_engine.runs import settling
from rflow_engine.runs.claims import Firing
from rflow_engine.workflows import definitions
from rflow_journal import schedules, workflows
from rflow_journal.base import Connection, now
from rflow_project.models.triggers import Schedule
from rflow_values.times import time_text

# Later than this, a time counts as missed through downtime and `catch_up` decides.
_ON_TIME = timedelta(seconds=5)
_TIMES_PER_COMMIT = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def times_after(schedule: Schedule, moment: datetime) -> Iterator[datetime]:
    if period := schedule.every:
        return (_EPOCH + period * n for n in count((moment - _EPOCH) // period + 1))
    times = CronSim(str(schedule.schedule), moment.astimezone(ZoneInfo(schedule.timezone)))
    # From inside an hour that daylight saving repeats, cronsim offers that hour's first occurrence again.
    return (utc for time in times if (utc := time.astimezone(UTC)) > moment)


def due_times(schedule: Schedule, after: datetime, until: datetime) -> tuple[list[datetime], datetime]:
    """The times to fire, and how far the clock has then been read."""

    def due_since(start: datetime, most: int | None = None) -> list[datetime]:
        return list(islice(takewhile(lambda time: time <= until, times_after(schedule, start)), most))

    due = due_since(after, _TIMES_PER_COMMIT)
    if not due:
        return [], until
    if schedule.catch_up == "all" or until - due[0] <= _ON_TIME:
        return due, due[-1]
    if schedule.catch_up == "none":
        return [], until
    span = timedelta(seconds=1)
    while not (due := due_since(max(after, until - span))):
        span *= 2
    return due[-1:], until


async def next_times(db: Connection) -> dict[str, float]:
    """The seconds until each scheduled workflow is due."""
    project = (await definitions.load(db)).project
    marks = await schedules.marks(db)
    moment = await now(db)
    return {
        name: (upcoming - moment).total_seconds()
        for name, workflow in project.workflows.items()
        if (schedule := workflow.trigger.schedule) and name in marks
        if (upcoming := next(times_after(schedule, marks[name]), None))
    }


async def fire_due(db: Connection, names: list[str]) -> dict[str, int]:
    states = await workflows.lock(db, names)
    revision = await definitions.load(db)
    marks = await schedules.marks(db)
    moment = await now(db)
    claimed = {}
    for name, state in states.items():
        workflow = revision.project.workflows.get(name)
        if workflow and (schedule := workflow.trigger.schedule):
            times, read_until = due_times(schedule, marks[name], moment)
            firings = [
                Firing(f"cron:{time_text(at)}", {"scheduled_at": time_text(at), "input": {}}, happened_at=at)
                for at in times
            ]
            claimed[name] = len((await settling.fire(db, revision, state, firings)).new) if firings else 0
            await schedules.mark(db, name, read_until)
    return claimed
