"""What a change leaves for later comes out the same when it is done late."""

import asyncio

from rflow_admin.changes.cancel import CancelRuns
from rflow_engine.runs import following_up
from rflow_journal import workflows
from tests.support.lineages import call
from tests.support.locks import Stall, held_open
from tests.support.projects import manual
from tests.support.waiting import until

NOTE = "{id: note, set: {}}"


async def test_a_slot_that_frees_during_a_bulk_cancel_holds_up_no_pause_and_no_other_workflow(
    rig, sink, monkeypatch
):
    sink.hold("/slow", answer := asyncio.Event())
    await rig.apply(manual(call("slow"), concurrency={"key": "all"}), manual(NOTE, "other"))
    await rig.start("admin", "executor")
    first = await rig.trigger()
    await until(lambda: sink.at("/slow"))
    await rig.trigger()
    stall = Stall(monkeypatch, CancelRuns, "apply_to")
    cancelling = asyncio.create_task(rig.change("runs/cancel", workflow="job", status="queued"))
    await stall.reached.wait()
    answer.set()
    await rig.reaches(first, "completed")
    await rig.reaches(await rig.trigger("other"), "completed")
    await rig.change("workflows/job/pause")
    stall.go_on.set()
    await cancelling


async def test_a_slot_is_given_later_to_a_run_that_was_held_when_it_freed(rig, sink):
    sink.hold("/slow", answer := asyncio.Event())
    await rig.apply(manual(call("slow"), concurrency={"key": "all"}))
    await rig.start("admin", "executor")
    first = await rig.trigger()
    await until(lambda: sink.at("/slow"))
    second = await rig.trigger()
    async with held_open(rig, f"SELECT FROM rflow.workflow_runs WHERE id = '{second}' FOR UPDATE"):
        answer.set()
        await rig.reaches(first, "completed")
        await following_up.catch_up(rig.database, ["job"])
    await following_up.catch_up(rig.database, ["job"])
    await rig.reaches(second, "completed")


async def test_skip_holds_when_the_rival_ends_before_the_follow_up(rig, sink, monkeypatch):
    async def too_late(*_):
        pass

    sink.hold("/slow", answer := asyncio.Event())
    await rig.apply(manual(call("slow"), concurrency={"key": "all", "on_conflict": "skip"}))
    await rig.start("admin", "executor")
    await rig.trigger()
    await until(lambda: sink.at("/slow"))
    monkeypatch.setattr(following_up, "catch_up", too_late)
    second = await rig.trigger()
    answer.set()
    await rig.reaches(second, "skipped")
    assert len(sink.at("/slow")) == 1


async def test_the_breaker_and_a_watcher_hear_of_a_failure_that_was_dismissed_first(rig):
    await rig.apply(
        manual(NOTE, concurrency={"key": "${{ trigger.input.k }}"}, circuit_breaker={"failure_threshold": 1}),
        manual(NOTE, "watch", trigger="{workflow_error: {workflows: [job]}}"),
    )
    await rig.start("admin")
    async with held_open(rig, lambda db: workflows.lock(db, ["job"])):
        await rig.change(f"runs/{await rig.trigger()}/dismiss")
    await following_up.catch_up(rig.database, ["job"])
    state = await rig.value("SELECT circuit_state FROM rflow.workflows WHERE name = 'job'")
    assert (await rig.statuses("watch"), state) == (["queued"], "open")
