"""Nodes that hold few transactions, cap their fees, or keep a reserve."""

from tests.support.chain import BOB, HOT
from tests.support.projects import PAYOUT, calling, declared, manual
from tests.support.providers.sending import FeeCap, GasCap, SmallPool
from tests.support.proxy import Refusal
from tests.support.sending import age_attempts, assert_each_paid_once, waiting_for
from tests.support.waiting import until

GWEI = 10**9


async def test_a_full_pool_narrows_the_window_and_reprices_nothing(rig, chain, proxy):
    proxy.habits = [SmallPool(4)]
    await rig.run(PAYOUT)
    chain.orders(1, 20)
    chain.mine_on_demand(False)
    await waiting_for(rig, "pool is full")
    await rig.turns()
    await rig.sql("""
        UPDATE rflow.send_attempts SET created_at = created_at - interval '1 hour'
        WHERE send_id IN (SELECT id FROM rflow.sends WHERE nonce >= 4)
    """)
    for _ in range(5):
        await until(lambda: len(chain.pool()) == 4)
        chain.mine()
    await rig.runs_in("completed", 20)
    assert_each_paid_once(chain, 20)
    assert await rig.value("SELECT count(*) FROM rflow.send_attempts") == 20
    assert proxy.calls["eth_sendRawTransaction"] <= 60


async def test_a_bid_comes_down_to_the_nodes_fee_cap_and_stops_there(rig, chain, proxy):
    proxy.habits = [FeeCap()]
    proxy.rules["eth_maxPriorityFeePerGas"] = lambda: hex(10**6 * GWEI)
    await rig.run(PAYOUT)
    chain.order()
    chain.mine_on_demand(False)
    (sent,) = (await until(chain.pool)).values()
    assert 0.99 * 10**18 < int(sent["maxFeePerGas"], 16) * int(sent["gas"], 16) <= 10**18
    await age_attempts(rig)
    await waiting_for(rig, "the cap that the node puts")
    chain.mine()
    await rig.runs_in("completed")


async def test_the_margin_stops_at_the_gas_cap_that_the_file_gives(rig, chain, proxy):
    proxy.habits = [GasCap(2_000_000)]
    thirsty = chain.deploy("Thirsty")
    job = manual(f"{{id: burn, {calling('Thirsty', 'burn', 1_800_000)}}}")
    await rig.run(declared(Thirsty=thirsty), job, "networks: {main: {max_tx_gas: 2000000}}")
    await rig.reaches(await rig.trigger(), "completed")
    assert (len(thirsty.events.Acted.get_logs(from_block=0)), chain.nonce()) == (1, 1)


async def test_a_send_of_native_coin_leaves_the_reserve(rig, chain):
    chain.rpc("anvil_setBalance", HOT, hex(11 * 10**18))
    send = f"{{id: pay, send_transaction: {{network: main, signer: hot, to: {BOB}, value: 2 ether}}}}"
    await rig.run(manual(send), "networks: {main: {reserve: 10 ether}}")
    run_id = await rig.trigger()
    await waiting_for(rig, "top it up")
    chain.rpc("anvil_setBalance", HOT, hex(13 * 10**18))
    await rig.reaches(run_id, "completed")
    assert chain.web3.eth.get_balance(HOT) >= 10 * 10**18


async def _pay_with_mining_off(rig, chain):
    await rig.run(PAYOUT)
    await rig.change("signers/hot/freeze")
    chain.order()
    await rig.runs_in("waiting_tx")
    chain.mine_on_demand(False)
    await rig.change("signers/hot/unfreeze")


async def test_an_endpoint_with_a_higher_fee_cap_ends_the_stall_as_the_advice_says(rig, chain, proxy):
    proxy.habits = [FeeCap()]
    proxy.rules["eth_maxPriorityFeePerGas"] = lambda: hex(10**15)
    await _pay_with_mining_off(rig, chain)
    (first,) = (await until(chain.pool)).values()
    await age_attempts(rig)
    await waiting_for(rig, "use an endpoint with a higher one")
    await rig.apply(PAYOUT, {"networks": {"main": {"rpc": chain.url, "gas": {"max_fee": 10**16}}}})
    await age_attempts(rig)
    await until(lambda: chain.pool()[0]["hash"] != first["hash"], "a higher bid")


class UnnamedFeeCap(FeeCap):
    """As Besu."""

    async def check(self, sent, go_on):
        if sent.max_fee * sent.gas > self._wei:
            raise Refusal("Transaction fee cap exceeded")


async def test_a_bid_comes_down_to_a_cap_that_the_node_does_not_name(rig, chain, proxy):
    proxy.habits = [UnnamedFeeCap(10**17)]
    proxy.rules["eth_maxPriorityFeePerGas"] = lambda: hex(5 * 10**12)
    await _pay_with_mining_off(rig, chain)
    (sent,) = (await until(chain.pool)).values()
    assert int(sent["maxFeePerGas"], 16) * int(sent["gas"], 16) <= 10**17
