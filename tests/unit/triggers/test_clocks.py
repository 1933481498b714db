from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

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
