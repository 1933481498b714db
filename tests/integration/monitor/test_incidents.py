"""Silence, stalls and the other incidents. The clock is moved by ageing the journal's own times."""

import pytest

from tests.support.incidents import WATCHED, an_hour_passes, rounds, told
from tests.support.projects import PAYOUT
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def _ops(rig, sink):
    rig.variables["OPS"] = f"{sink.url}/ops"


@pytest.mark.parametrize("case", ["dead indexer", "backfill", "idle chain", "paused", "dead rpc"])
async def test_only_cursors_that_stand_still_under_a_moving_head_are_a_stall(rig, chain, proxy, case):
    await rig.run(WATCHED, PAYOUT)
    await rig.stop("indexer")
    await rig.start("monitor")
    await rounds(rig)
    if case == "paused":
        await rig.change("workflows/payout/pause")
    if case == "dead rpc":
        proxy.refuse("*", "bad gateway", status=502)
    for _ in range(2):
        chain.mine(0 if case == "idle chain" else 5)
        await rounds(rig)
        if case == "backfill":
            await rig.sql("UPDATE rflow.cursors SET block = block + 1, moved_at = now()")
            await rounds(rig)
        await an_hour_passes(rig)
        await rounds(rig)
    assert await told(rig, "__indexer:main") == (["firing"] if case == "dead indexer" else [])
    await rig.turns("monitor", "incidents", count=1)
    metrics = (await rig.api.get(f"{rig.urls['monitor']}/metrics")).text
    assert f'rflow_indexer_stalled{{network="main"}} {float(case == "dead indexer")}' in metrics
    if case == "dead indexer":
        await rig.start("indexer")
        await rig.indexed()
        await rounds(rig)
        assert await told(rig, "__indexer:main") == ["firing", "resolved"]


async def test_health_is_503_only_while_a_loop_is_wedged(rig, proxy):
    await rig.run(PAYOUT)
    async with proxy.holding("eth_getBlockByNumber") as held:
        await held.wait()
        assert (await rig.api.get(f"{rig.urls['indexer']}/health")).status_code == 200
        rig.services["indexer"].loops.wedged_after = 0.5

        async def wedged():
            reply = await rig.api.get(f"{rig.urls['indexer']}/health")
            return reply.status_code == 503 and "the loop chain 31337 is wedged" in reply.json()["reasons"]

        await until(wedged)
