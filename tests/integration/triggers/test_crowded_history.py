"""A backfill that fetches ahead of its commits, and beside the ticks."""

import asyncio

from tests.support.projects import on_order
from tests.support.providers.limits import NarrowRanges
from tests.support.waiting import until

FROM_GENESIS = "{event: {contract: Emitter, name: Order, network: main, from_block: 0}}"


async def test_what_is_read_ahead_of_a_pause_is_not_claimed_until_the_resume_and_then_once(rig, chain, proxy):
    for first in range(0, 2400, 600):
        chain.orders(first, 600)
    chain.mine(80)
    proxy.habits = [NarrowRanges(1)]
    await rig.apply(
        on_order("{id: note, set: {}}", trigger=FROM_GENESIS), "networks: {main: {max_reorg_depth: 5}}"
    )
    await rig.start("admin")
    third = hex(chain.head - 81)

    async def pause_at_the_third_block(wanted):
        if wanted.get("fromBlock") == wanted.get("toBlock") == third:
            del proxy.rules["eth_getLogs"]
            await rig.change("workflows/payout/pause")
        return await proxy.ask("eth_getLogs", wanted)

    proxy.rules["eth_getLogs"] = pause_at_the_third_block
    await rig.start("indexer")
    await until(lambda: not proxy.rules)
    await rig.turns("indexer", "chain")
    assert await rig.value("SELECT count(*) FROM rflow.workflow_runs") <= 1200

    proxy.habits = []
    await rig.change("workflows/payout/resume")
    await rig.indexed()
    ids = await rig.sql("SELECT (trigger->'args'->>'id')::int FROM rflow.workflow_runs ORDER BY seq")
    assert ids == [(number,) for number in range(2400)]


async def test_old_logs_that_are_long_in_coming_hold_up_no_workflow_at_the_head(
    rig, chain, proxy, monkeypatch
):
    monkeypatch.setattr("rflow_indexer.triggers.old_pages._IN_A_TICK", 0.05)
    chain.order(1)
    chain.mine(80)
    asked = []
    may_answer = asyncio.Event()

    async def hold_back(wanted):
        if "fromBlock" in wanted:
            asked.append(wanted)
            await may_answer.wait()
        return await proxy.ask("eth_getLogs", wanted)

    proxy.rules["eth_getLogs"] = hold_back
    old = on_order("{id: note, set: {}}", "old", trigger=FROM_GENESIS)
    await rig.run(old, on_order("{id: note, set: {}}", "new"), "networks: {main: {max_reorg_depth: 5}}")
    await until(lambda: asked)
    chain.order(2)
    await rig.runs_in("completed", workflow="new")
    assert len(asked) == 1 and not rig.services["indexer"].loops.problems
    may_answer.set()
    await rig.runs_in("completed", 2, workflow="old")
