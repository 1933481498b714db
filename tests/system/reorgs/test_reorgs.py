"""A reorg that an operator must answer through rflowctl."""

from tests.support.chain import ALICE, HOT
from tests.support.projects import PAYOUT, manual


async def test_a_reorg_past_the_limit_halts_the_network_until_it_is_resumed(rig, chain):
    await rig.run(
        PAYOUT,
        manual("{id: pay, send_transaction: <PAY_INPUT>}"),
        "{networks: {main: {max_reorg_depth: 3}}, config: {monitoring: {interval: 250ms}}}",
    )
    await rig.start("monitor")
    assert await rig.refusal("networks/main/resume") == "WRONG_STATE"
    chain.message()
    chain.mine(4)
    await rig.indexed()
    chain.reorg(5)
    assert "max_reorg_depth is 3" in await rig.incident("__network:main")
    chain.order(amount=7)
    await rig.reaches(await rig.trigger(), "waiting_tx")
    await rig.turns()
    assert (await rig.statuses(), chain.nonce(HOT)) == (["waiting_tx"], 0)
    (finding,) = (await rig.get("doctor", deep=True))["findings"]
    assert (await rig.command(*finding["hint"].split())).returncode == 0
    await rig.runs_in("completed", 2)
    assert sorted(chain.payments()) == [(ALICE, 1), (ALICE, 7)]
