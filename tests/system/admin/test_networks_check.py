from tests.support.projects import PAYOUT
from tests.support.providers.limits import Forbids, NarrowRanges, SmallBatches
from tests.support.providers.nodes import Pruned


async def test_networks_check_says_what_each_endpoint_offers_and_sends_nothing(rig, chain, proxy):
    for _ in range(20):
        chain.order()
    proxy.habits = [SmallBatches(), NarrowRanges(), Forbids("eth_simulateV1"), Pruned(12)]
    rig.write(PAYOUT)
    done = await rig.command("rflow", "networks", "check")
    for said in (
        "from block 12 on",
        "10 block(s) or more",
        "3 calls or more",
        "eth_simulateV1, old state",
        "calls a month",
    ):
        assert said in done.stdout, done
    assert (done.returncode, proxy.url in done.stdout, proxy.calls["eth_sendRawTransaction"]) == (0, False, 0)

    rig.write(PAYOUT, "networks: {main: {chain_id: 5}}")
    done = await rig.command("rflow", "networks", "check", "main")
    assert (done.returncode, "serves chain id 31337" in done.stdout) == (1, True)
