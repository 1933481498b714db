import asyncio
from uuid import uuid4

from tests.support.lineages import call
from tests.support.projects import manual
from tests.support.waiting import until


async def test_a_run_that_keeps_killing_its_executor_is_set_aside_and_its_neighbour_is_not(rig, sink):
    async def lose_the_executor():
        """As when the process dies: nothing is handed back."""
        await until(lambda: len(sink.at("/poison")) == calls)
        executor = rig.services["executor"]
        for task in executor._pool._held:
            task.cancel()
        executor.instance_id = uuid4()
        await rig.sql("UPDATE rflow.workflow_runs SET due_at = now() WHERE lease_owner IS NOT NULL")

    sink.hold("/poison", never := asyncio.Event())
    sink.hold("/innocent", answer := asyncio.Event())
    await rig.apply(manual(call("poison")), manual(call("innocent"), "other"))
    await rig.start("admin")
    guilty = await rig.trigger()
    innocent = await rig.trigger("other")
    await rig.start("executor")
    for calls in range(1, 6):  # noqa: B007
        await lose_the_executor()
    answer.set()

    error = (await rig.reaches(guilty, "dead_letter"))["error"]
    assert (error["kind"], error["step_id"], len(sink.at("/poison"))) == ("crashed", "poison", 5)
    await rig.reaches(innocent, "completed")
    never.set()
    await rig.change(f"runs/{guilty}/retry")
    await rig.reaches(guilty, "completed")
