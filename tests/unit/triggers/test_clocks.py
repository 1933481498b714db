from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from rflow_indexer.triggers.clocks import due_times, times_after
from rflow_project.models.triggers import Schedule
from tests.support.projects import manual
from tests.support.waiting import until

NOTE = "{id: note, set: {}}"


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
    times = times_after(Schedule(schedule=line, timezone="Europe/Berlin"), at(after))
    assert list(islice(times, len(expected))) == [at(text) for text in expected]


@pytest.mark.parametrize("rhythm", [{"schedule": "@hourly"}, {"every": "1h"}])
@pytest.mark.parametrize(("catch_up", "hours"), [("latest", [3]), ("all", [1, 2, 3]), ("none", [])])
def test_catch_up_decides_only_about_missed_times(rhythm, catch_up, hours):
    schedule, midnight = Schedule(**rhythm, catch_up=catch_up), at("2030-01-01T00:00")
    missed, _ = due_times(schedule, midnight, midnight + timedelta(hours=3.5))
    assert [time.hour for time in missed] == hours
    assert due_times(schedule, midnight, midnight + timedelta(hours=1, seconds=1))[0] == [
        at("2030-01-01T01:00")
    ]


async def scheduled_times(rig):
    return [
        datetime.fromisoformat(run["trigger"]["scheduled_at"])
        for run in (await rig.get("runs", limit=1000))["items"]
    ][::-1]


async def test_two_indexers_fire_each_time_once(rig):
    await rig.apply(manual(NOTE, trigger="{cron: {schedule: '* * * * * *', catch_up: all}}"))
    await rig.sql("UPDATE rflow.schedules SET read_until = now() - interval '600s'")
    await rig.sql("UPDATE rflow.workflows SET resumed_at = now() - interval '1 day'")
    await rig.start("indexer", "indexer:2", "admin")
    started = await rig.value("SELECT now()")
    await until(
        lambda: rig.value(
            "SELECT read_until > :time FROM rflow.schedules", time=started + timedelta(seconds=1)
        )
    )
    times = await scheduled_times(rig)
    assert len(times) > 600
    assert times == [times[0] + timedelta(seconds=n) for n in range(len(times))]


async def test_times_that_fall_in_a_pause_are_skipped_even_with_no_indexer_there(rig):
    await rig.apply(manual(NOTE, trigger="{cron: {every: 100ms, catch_up: all}}"))
    await rig.start("admin")
    await rig.change("workflows/job/pause")
    await rig.sql("UPDATE rflow.schedules SET read_until = now() - interval '1 minute'")
    resumed = await rig.value("SELECT now()")
    await rig.change("workflows/job/resume")
    await rig.start("indexer")
    await rig.runs_in("queued")
    assert min(await scheduled_times(rig)) > resumed


async def test_a_cron_workflow_can_also_be_started_by_hand(rig):
    await rig.run(
        manual("{id: note, set: {at: '${{ trigger.scheduled_at }}'}}", trigger="{cron: '0 0 1 1 *'}")
    )
    assert (await rig.reaches(await rig.trigger(), "completed"))["step"]["note"]["output"]["at"].endswith("Z")


async def test_a_block_trigger_fires_on_every_nth_block(rig, chain):
    await rig.run(manual(NOTE, trigger="{block: {network: main, every: 10}}"))
    chain.mine(35 - chain.head)
    await rig.indexed()
    assert [run["trigger"] for run in (await rig.get("runs"))["items"]] == [
        {"network": "main", "block_number": n} for n in (30, 20, 10)
    ]
