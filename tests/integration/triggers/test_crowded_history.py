"""A backfill that fetches and decodes ahead of its commits."""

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
