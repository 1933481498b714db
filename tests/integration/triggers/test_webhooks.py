"""A webhook's delivery pays once."""

import asyncio

from tests.support.chain import ALICE
from tests.support.webhooks import BODY, hooked, signed


async def test_twenty_copies_at_once_make_one_run_and_one_payment(rig, chain, hook):
    await rig.run(hooked())
    replies = await asyncio.gather(*(hook(**signed()) for _ in range(20)))
    assert {reply.status_code for reply in replies} == {202}
    assert sorted(reply.json()["duplicate"] for reply in replies) == [False] + [True] * 19
    assert {run_id for reply in replies for run_id in reply.json()["run_ids"]} == set(
        await rig.runs_in("completed")
    )
    assert chain.payments() == [(ALICE, 2**70)]
    other = BODY.replace(b"7", b"8", 1)
    assert (await hook(other, **signed(other))).json()["code"] == "KEY_CONFLICT"
