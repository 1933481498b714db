"""`cron`: fires by a cron line, or at a fixed period."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, model_validator

from rflow_project.checks.names import Outline
from rflow_project.models.base import (
    Period,
)
from rflow_project.models.trigger import ClockTrigger, TriggerFacts
from rflow_project.timetable import CatchUp, Timetable
from rflow_values.errors import BadValue, shown, suggest
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


# For each field: what it counts, how many of those it has, and the unit that `every` has for them.
_FIELDS = (
    ("seconds", 60, "s"),
    ("minutes", 60, "m"),
    ("hours", 24, "h"),
    ("days", 31, "d"),
    ("months", 12, None),
    ("days", 7, "d"),
)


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
    """A period, in place of `schedule`."""
    timezone: Annotated[str, AfterValidator(_time_zone)] = "UTC"
    """The schedule's."""
    catch_up: CatchUp = "latest"
    """Which of the times that were missed during downtime still fire."""

    @model_validator(mode="after")
    def _has_one_rhythm(self) -> Self:
        self.one_of("schedule", "every", what="schedule")
        return self

    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        """A misleading step is caught here and not by the model, so that a stored revision that has one still loads."""
        fields = (self.schedule or "").split()
        for field, (counted, size, unit) in zip(reversed(fields), reversed(_FIELDS), strict=False):
            for term in field.split(","):
                start, _, written = term.partition("/")
                step = int(written) if written.isdigit() else 1
                fix = (
                    f"Write `every: {step}{unit}`."
                    if unit
                    else f"Write `every: {step * 30}d`, which is near it."
                )
                why = (
                    f"{term} does not mean every {step} {counted}, since the count starts again after {size}"
                )
                if step > size:
                    checker.report.error((*location, "schedule"), f"{why}. {fix}")
                elif start == "*" and size % step and unit in ("s", "m", "h"):
                    checker.report.warn(
                        (*location, "schedule"), f"{why}. If you meant that, {fix[0].lower()}{fix[1:]}"
                    )
        return super().check(checker, workflow, scope, location)

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.schedule, self.every, self.timezone, self.catch_up)
