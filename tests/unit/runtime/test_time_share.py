import asyncio

from rflow_values import time_share
from rflow_values.time_share import TimeShare


async def test_tasks_of_one_job_rest_together_after_heavy_work_and_others_get_many_turns_meanwhile():
    share = TimeShare()
    share.adopt_task()
    order = []

    async def heavy():
        await share.pace()
        order.append("heavy")
        time_share.charge(0.2)

    async def light():
        for _ in range(5):
            order.append("light")
            await asyncio.sleep(0)

    await asyncio.gather(heavy(), heavy(), light())
    assert order == ["heavy", *["light"] * 5, "heavy"]
