"""`cron`: fires by a cron line, or at a fixed period."""

from datetime import UTC, datetime
from typing import Annotated, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, model_validator

from rflow_project.models.base import (
    Period,
)
from rflow_project.models.trigger import ClockTrigger, TriggerFacts
from rflow_project.timetable import CatchUp, Timetable
from rflow_values.errors import BadValue, shown, suggest

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def _cron_line(text: str) -> str:
    line = _NICKNAMES.get(text.strip(), text)
    try:
        CronSim(line, datetime.now(UTC))
    except CronSimError as error:
        fix = 'Write minute, hour, day, month and weekday, such as "0 3 * * *".'
        raise BadValue(f"the schedule {shown(text)} could never fire: {str(error).lower()}. {fix}") from None
    return line


def _time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadValue(
            f"unknown time zone {shown(name)}. {suggest(name, sorted(available_timezones()))}"
        ) from None
    return name


class CronTrigger(ClockTrigger):
    shorthand = "schedule"
    facts = TriggerFacts(
        is_a_log=False,
        starts_by_hand=True,
        is_lost_in_pause=True,
        secret_keys=(),
        main_key=None,
        in_rehearsal=None,
    )

    schedule: Annotated[str, AfterValidator(_cron_line)] | None = None
    """A cron line. A sixth field, in front, gives the second."""
    every: Period | None = None
    timezone: Annotated[str, AfterValidator(_time_zone)] = "UTC"
    catch_up: CatchUp = "latest"
    """Which of the times that were missed during downtime still fire."""

    @model_validator(mode="after")
    def _has_one_rhythm(self) -> Self:
        self.one_of("schedule", "every", what="schedule")
        return self

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.schedule, self.every, self.timezone, self.catch_up)
