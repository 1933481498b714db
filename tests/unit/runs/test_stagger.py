import asyncio

from rflow_executor.runner.stagger import Stagger


async def test_all_go_on_in_order_with_room_for_other_work_though_one_is_cancelled():
    stagger = Stagger()
    gone = []

    async def go(number):
        await stagger.turn()
        gone.append(number)

    tasks = [asyncio.create_task(go(number)) for number in range(100)]
    await asyncio.sleep(0)
    tasks[50].cancel()
    await tasks[0]
    assert len(gone) < 50
    await tasks[-1]
    assert gone == [number for number in range(100) if number != 50]
