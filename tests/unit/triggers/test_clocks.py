from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rflow_project.triggers.cron import CronTrigger


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("line", "after", "expected"),
    [
        # 02:30 does not exist on 29 March in Berlin, and comes twice on 25 October.
        ("30 2 * * *", "2026-03-28T12:00", ["2026-03-29T01:00", "2026-03-30T00:30"]),
        ("30 2 * * *", "2026-10-24T12:00", ["2026-10-25T00:30", "2026-10-26T01:30"]),
        ("30 2 * * *", "2026-10-25T01:10", ["2026-10-26T01:30", "2026-10-27T01:30"]),
        ("0 * * * *", "2026-10-24T23:30", ["2026-10-25T00:00", "2026-10-25T01:00", "2026-10-25T02:00"]),
    ],
)
def test_daylight_saving_neither_drops_nor_repeats_a_time(line, after, expected):
    times = CronTrigger(schedule=line, timezone="Europe/Berlin").timetable.times_after(at(after))
    assert list(islice(times, len(expected))) == [at(text) for text in expected]


@pytest.mark.parametrize("rhythm", [{"schedule": "@hourly"}, {"every": "1h"}])
@pytest.mark.parametrize(("catch_up", "hours"), [("latest", [3]), ("all", [1, 2, 3]), ("none", [])])
def test_catch_up_decides_only_about_missed_times(rhythm, catch_up, hours):
    schedule, midnight = CronTrigger(**rhythm, catch_up=catch_up).timetable, at("2030-01-01T00:00")
    missed, _ = schedule.due_times(midnight, midnight + timedelta(hours=3.5))
    assert [time.hour for time in missed] == hours
    assert schedule.due_times(midnight, midnight + timedelta(hours=1, seconds=1))[0] == [
        at("2030-01-01T01:00")
    ]


@pytest.mark.parametrize(
    ("line", "after", "expected"),
    [
        ("0 30 1 * * *", "2026-10-31T12:00", ["2026-11-01T05:30", "2026-11-02T06:30"]),
        ("0 30 2 * * *", "2026-03-07T12:00", ["2026-03-08T07:00", "2026-03-09T06:30"]),
        ("*/30 1 * * *", "2026-10-31T12:00", ["2026-11-01T05:00", "2026-11-01T05:30", "2026-11-02T06:00"]),
    ],
)
def test_every_form_of_a_line_fires_once_on_the_days_that_clocks_change(line, after, expected):
    times = CronTrigger(schedule=line, timezone="America/New_York").timetable.times_after(at(after))
    assert list(islice(times, len(expected))) == [at(text) for text in expected]


# They change at midnight, by half an hour, by two hours, for Ramadan, and once by a whole day.
ZONES = [
    "America/New_York",
    "Europe/Berlin",
    "America/Santiago",
    "America/Havana",
    "Australia/Lord_Howe",
    "Antarctica/Troll",
    "Africa/Casablanca",
    "Pacific/Apia",
    "Pacific/Chatham",
]
SECONDS = {"": [0], "0": [0], "30": [30], "*/30": [0, 30]}
MINUTES = {"0": [0], "30": [30], "15,45": [15, 45], "*/20": [0, 20, 40]}
HOURS = {
    "*": range(24),
    "*/2": range(0, 24, 2),
    "0-3": range(4),
    **{str(hour): [hour] for hour in (0, 1, 2, 3, 23)},
}
TICK = timedelta(seconds=30)


def changes_in(zone, year):
    days = [datetime(year, 1, 1, tzinfo=UTC) + timedelta(days=number) for number in range(366)]
    return [
        day
        for day, after in pairwise(days)
        if day.astimezone(zone).utcoffset() != after.astimezone(zone).utcoffset()
    ]


def by_watching_the_clock(zone, first, last, matches, is_hourly):
    """An hourly line fires whenever the clock matches. Any other does when the clock first reaches a match, or passes it."""
    latest = first.astimezone(zone).replace(tzinfo=None)
    for count in range(1, (last - first) // TICK + 1):
        moment = first + count * TICK
        wall = moment.astimezone(zone).replace(tzinfo=None)
        passed = [wall] if is_hourly else [latest + n * TICK for n in range(1, (wall - latest) // TICK + 1)]
        latest = max(latest, wall)
        if any(map(matches, passed)):
            yield moment


@settings(max_examples=80)
@given(st.data())
def test_a_line_fires_as_a_person_who_watched_the_clock_would_fire_it(data):
    name, second, minute, hour = (
        data.draw(st.sampled_from(list(each))) for each in (ZONES, SECONDS, MINUTES, HOURS)
    )
    zone = ZoneInfo(name)
    days = changes_in(zone, data.draw(st.sampled_from([2011, 2019, 2026, 2035]))) or [at("2026-06-01T00:00")]
    first = data.draw(st.sampled_from(days)) - timedelta(hours=3)
    last = first + timedelta(hours=30)

    def matches(wall):
        return wall.second in SECONDS[second] and wall.minute in MINUTES[minute] and wall.hour in HOURS[hour]

    expected = list(by_watching_the_clock(zone, first, last, matches, hour == "*"))
    timetable = CronTrigger(schedule=f"{second} {minute} {hour} * * *", timezone=name).timetable
    assert list(takewhile(last.__ge__, timetable.times_after(first))) == expected
    # An indexer asks again from each time that it has fired, and from moments between.
    for earlier, later in pairwise(expected):
        assert next(timetable.times_after(earlier)) == next(timetable.times_after(later - TICK)) == later
