import asyncio
from uuid import uuid4

from tests.support.lineages import call
from tests.support.projects import manual
from tests.support.waiting import until


async def lose_the_executor(rig):
    """As when the process dies: nothing is handed back."""
    executor = rig.services["executor"]
    for task in executor._pool._held:
        task.cancel()
    executor.instance_id = uuid4()
    await rig.sql("UPDATE rflow.workflow_runs SET due_at = now() WHERE lease_owner IS NOT NULL")


async def test_a_run_that_keeps_killing_its_executor_is_set_aside_and_its_neighbour_is_not(rig, sink):

    sink.hold("/poison", never := asyncio.Event())
    sink.hold("/innocent", answer := asyncio.Event())
    await rig.apply(manual(call("poison")), manual(call("innocent"), "other"))
    await rig.start("admin")
    guilty = await rig.trigger()
    innocent = await rig.trigger("other")
    await rig.start("executor")
    for calls in range(1, 6):
        await until(lambda calls=calls: len(sink.at("/poison")) == calls)
        await lose_the_executor(rig)
    answer.set()

    error = (await rig.reaches(guilty, "dead_letter"))["error"]
    assert (error["kind"], error["step_id"], len(sink.at("/poison"))) == ("crashed", "poison", 5)
    await rig.reaches(innocent, "completed")
    never.set()
    await rig.change(f"runs/{guilty}/retry")
    await rig.reaches(guilty, "completed")


async def test_an_item_that_fails_at_every_lease_does_not_clear_its_run(rig, sink):

    sink.answer("/item/a", 400)
    sink.hold("/item/b", never := asyncio.Event())
    each = "{id: each, for_each: {items: [a, b], parallel: 1}, http_call: {url: '${{ vars.sink }}/item/${{ item }}'}}"
    await rig.apply(manual(each))
    await rig.start("admin", "executor")
    run = await rig.trigger()
    for calls in range(1, 6):
        await until(lambda calls=calls: len(sink.at("/item/b")) == calls)
        await lose_the_executor(rig)
    assert (await rig.reaches(run, "dead_letter"))["error"]["kind"] == "crashed"
    never.set()


async def test_a_suspect_that_has_advanced_holds_up_no_other(rig, sink):
    sink.hold("/slow", answer := asyncio.Event())
    await rig.apply(manual(f"[{call('fast')}, {call('slow')}]"), manual(call("fast"), "other"))
    await rig.start("admin")
    await rig.trigger()
    other = await rig.trigger("other")
    await rig.sql("UPDATE rflow.workflow_runs SET losses = 2")
    await rig.start("executor")
    await rig.reaches(other, "completed")
    answer.set()
