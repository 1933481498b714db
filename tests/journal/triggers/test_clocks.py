"""Schedules, as indexers fire them."""

from datetime import datetime, timedelta

from tests.support.projects import manual
from tests.support.waiting import until

NOTE = "{id: note, set: {}}"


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
