"""When a scheduled workflow fires."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count, islice, takewhile
from typing import Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim

CatchUp = Literal["latest", "all", "none"]

# Later than this, a time counts as missed through downtime and `catch_up` decides.
_ON_TIME = timedelta(seconds=5)
_TIMES_AT_ONCE = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Timetable:
    """A cron line or a period."""

    line: str | None = None
    every: timedelta | None = None
    timezone: str = "UTC"
    catch_up: CatchUp = "latest"

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """Its times from just after the moment on, in UTC."""
        if period := self.every:
            return (_EPOCH + period * n for n in count((moment - _EPOCH) // period + 1))
        times = CronSim(str(self.line), moment.astimezone(ZoneInfo(self.timezone)))
        # From inside an hour that daylight saving repeats, cronsim offers that hour's first occurrence again.
        return (utc for time in times if (utc := time.astimezone(UTC)) > moment)

    def due_times(self, after: datetime, until: datetime) -> tuple[list[datetime], datetime]:
        """The times to fire, and how far the clock has then been read."""

        def due_since(start: datetime, most: int | None = None) -> list[datetime]:
            return list(islice(takewhile(lambda time: time <= until, self.times_after(start)), most))

        due = due_since(after, _TIMES_AT_ONCE)
        if not due:
            return [], until
        if self.catch_up == "all" or until - due[0] <= _ON_TIME:
            return due, due[-1]
        if self.catch_up == "none":
            return [], until
        span = timedelta(seconds=1)
        while not (due := due_since(max(after, until - span))):
            span *= 2
        return due[-1:], until
