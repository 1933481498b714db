"""When a scheduled workflow fires."""

from collections import deque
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
        line = str(self.line)
        zone = ZoneInfo(self.timezone)
        is_hourly = line.split()[-4] in ("*", "*/1")
        return (_every_showing if is_hourly else _first_showings)(line, zone, moment)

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


def _first_showings(line: str, zone: ZoneInfo, moment: datetime) -> Iterator[datetime]:
    """For a line that names hours: the first moment at which the clock shows each of its times, or jumps over it."""
    for wall in CronSim(line, _wall_time(moment, zone)):
        while not (showings := _showings(wall, zone)):
            wall = wall.replace(second=0) + timedelta(minutes=1)
        if showings[0] > moment:
            moment = showings[0]
            yield moment


def _every_showing(line: str, zone: ZoneInfo, moment: datetime) -> Iterator[datetime]:
    """For a line that fires in every hour: each moment at which the clock shows one of its times."""
    start = _wall_time(moment, zone)
    if len(showings := _showings(start, zone)) > 1:  # times that are past on the clock will come again
        start -= showings[1] - showings[0]
    repeats: deque[datetime] = deque()
    for wall in CronSim(line, start):
        if showings := _showings(wall, zone):
            while repeats and repeats[0] < showings[0]:
                yield repeats.popleft()
            repeats += [again for again in showings[1:] if again > moment]
            if showings[0] > moment:
                yield showings[0]


def _wall_time(moment: datetime, zone: ZoneInfo) -> datetime:
    return moment.astimezone(zone).replace(tzinfo=None, fold=0)


def _showings(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """The moments at which the zone's clocks show this time: one, or on the days that they change none or two."""
    moments = {wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
    return sorted(moment for moment in moments if _wall_time(moment, zone) == wall)
