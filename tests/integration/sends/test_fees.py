import pytest

from tests.support.chain import ALICE, BOB, HOT
from tests.support.pools import Pool
from tests.support.projects import PAY, PAYOUT, manual, on_order
from tests.support.sending import age_attempts, in_flight, waiting_for
from tests.support.waiting import until

GWEI = 10**9


def paying(options):
    return on_order(f"{{id: pay, send_transaction: {PAY[:-1]}, {options}}}}}")


@pytest.mark.parametrize(("client", "tip"), [("geth", 0), ("reth", 0), ("reth", 1)])
async def test_every_bump_is_taken_by_the_strictest_pools(rig, chain, proxy, client, tip):
    pool = Pool(proxy, client)
    proxy.rules["eth_maxPriorityFeePerGas"] = lambda: hex(tip)
    await in_flight(rig)
    for _ in range(3):
        before = chain.pool()[0]["hash"]
        await age_attempts(rig)
        await until(lambda: chain.pool()[0]["hash"] != before)  # noqa: B023
    chain.mine()
    await rig.runs_in("completed")
    assert (len({tx.hash for tx in pool.offered}), chain.payments()) == (4, [(ALICE, 1)])


@pytest.mark.parametrize("min_tip", [0, 30 * GWEI])
async def test_a_minimum_tip_comes_from_the_file_or_from_the_refusal(rig, chain, proxy, min_tip):
    pool = Pool(proxy, "geth")
    pool.min_tip, proxy.rules["eth_maxPriorityFeePerGas"] = 25 * GWEI, lambda: hex(GWEI)
    await rig.run(PAYOUT, {"networks": {"main": {"gas": {"min_tip": min_tip, "max_fee": 100 * GWEI}}}})
    chain.order()
    await rig.runs_in("completed")
    assert [(tx.nonce, tx.tip) for tx in pool.offered][1 - bool(min_tip) :] == [(0, max(min_tip, 25 * GWEI))]


async def test_gas_that_moves_after_the_estimate_is_estimated_again_at_the_same_nonce(rig, chain, proxy):
    pool = Pool(proxy, "arbitrum")
    pool.min_gas = 300_000
    proxy.rewrite("eth_estimateGas", lambda gas: hex(300_000) if pool.offered else gas)
    await rig.run(PAYOUT)
    chain.order()
    await rig.runs_in("completed")
    assert ([(tx.nonce, tx.gas > 300_000) for tx in pool.offered], len(chain.payments())) == (
        [(0, False), (0, True)],
        1,
    )


async def test_the_l1_fee_is_reserved_and_counted(rig, chain, proxy):
    fee, pool = 10**16, Pool(proxy, "geth")
    pool.surcharge, proxy.rules["eth_maxPriorityFeePerGas"] = fee, lambda: hex(GWEI)
    chain.rpc(
        "anvil_setCode", "0x420000000000000000000000000000000000000F", f"0x7f{fee:064x}60005260206000f3"
    )
    proxy.rewrite("eth_getTransactionReceipt", lambda receipt: {**receipt, "l1Fee": hex(fee)})
    chain.rpc("anvil_setBalance", HOT, hex(10**18))
    await rig.run(
        manual(
            f"{{id: sweep, send_transaction: {{network: main, signer: hot, to: {BOB}, value: 0.999 ether}}}}"
        )
    )
    await rig.trigger()
    await waiting_for(rig, "top it up")
    assert pool.offered == []
    chain.rpc(
        "anvil_setBalance", HOT, hex(10**18 + 2 * fee)
    )  # this oracle gives the same for the operator's fee
    assert int((await rig.run_in("completed"))["step"]["sweep"]["output"]["fee"]) > fee


async def test_long_extra_data_unknown_fields_and_no_base_fee_give_a_legacy_transaction(rig, chain, proxy):
    proxy.rewrite(
        "eth_getBlockByNumber",
        lambda block: {
            **block,
            "extraData": "0x" + "ab" * 280,
            "baseFeePerGas": None,
            "l1BlockNumber": "0x1",
        },
    )
    await rig.run(PAYOUT)
    chain.order()
    tx_hash = (await rig.run_in("completed"))["step"]["pay"]["output"]["tx_hash"]
    assert chain.web3.eth.get_transaction(tx_hash)["type"] == 0


async def test_a_sends_own_ceiling_holds_until_an_apply_raises_it(rig, chain):
    await in_flight(rig, paying("gas: {max_fee: 1.5 gwei}"), "networks: {main: {gas: {max_fee: 90 gwei}}}")
    await age_attempts(rig)
    await waiting_for(rig, "ceiling")
    await rig.apply(paying("gas: {max_fee: 9 gwei}"))
    await until(lambda: int(chain.pool()[0]["maxFeePerGas"], 16) > 1.5 * GWEI)


@pytest.mark.parametrize("winner", ["no-op", "payload"])
async def test_an_expired_send_is_raced_with_a_no_op_and_the_chain_decides(rig, chain, proxy, winner):
    pool = Pool(proxy, "reth")
    await in_flight(rig, paying("expires_after: 1h"), "networks: {main: {gas: {max_fee: 1.5 gwei}}}")
    if winner == "payload":
        proxy.refuse("eth_sendRawTransaction", "already known")
    await rig.sql("UPDATE rflow.sends SET nonce_taken_at = nonce_taken_at - interval '1 hour'")
    await until(lambda: rig.value("SELECT true FROM rflow.send_attempts WHERE is_noop"))
    await until(lambda: winner == "payload" or chain.pool()[0]["input"] == "0x")
    chain.mine()
    if winner == "payload":
        await rig.runs_in("completed")
        chain.reorg(1)  # and once it has been relied on, it is the payload that goes out again
        await rig.turns()
        proxy.rules.clear()
        await until(chain.pool)
        chain.mine()
    else:
        assert "it expired" in (await rig.run_in("dead_letter"))["error"]["message"]
        assert 1.5 * GWEI < pool.offered[-1].max_fee <= 3 * GWEI
    assert (len(chain.payments()), chain.nonce()) == (winner == "payload", 1)


async def test_a_transaction_that_no_node_takes_gives_its_nonce_to_a_no_op(rig, chain):
    await rig.run(paying("gas_limit: '${{ 40_000_000 if trigger.args.id == 1 else 90_000 }}'"))
    chain.orders(1, 2)
    await rig.runs_in("completed")
    await rig.runs_in("dead_letter")
    assert chain.payments() == [(ALICE, 2)]


async def test_tokens_that_return_nothing_or_false_or_are_not_there(rig, chain):
    odd = chain.deploy("OddToken")
    await rig.run(
        manual(
            "{id: pay, send_transaction: {network: main, signer: hot, contract: Token, function: transfer, to: '${{ trigger.input.at }}', args: ["
            + ALICE
            + ", 5]}}"
        )
    )
    await rig.reaches(await rig.trigger(at=odd.address), "completed")
    assert "no contract" in (await rig.reaches(await rig.trigger(at=BOB), "dead_letter"))["error"]["message"]
    chain.mine_on_demand(False)
    late = await rig.trigger(at=odd.address)
    await until(chain.pool)
    chain.rpc("anvil_setStorageAt", odd.address, "0x0", f"0x{1:064x}")
    chain.mine()
    assert (await rig.reaches(late, "dead_letter"))["error"]["kind"] == "no_effect"
    assert (
        "returned false"
        in (await rig.reaches(await rig.trigger(at=odd.address), "dead_letter"))["error"]["message"]
    )
    chain.rpc("anvil_setStorageAt", odd.address, "0x0", f"0x{0:064x}")
    chain.mine_on_demand(True)
    chain.mine(3)
    await rig.change(f"runs/{late}/retry")
    await rig.reaches(late, "completed")
    assert (chain.payments(odd), chain.nonce()) == ([(ALICE, 5)] * 2, 3)
