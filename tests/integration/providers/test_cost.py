"""What is fetched follows our work, and not the chain's."""

import pytest

from rflow.local.anvil import running_anvil
from tests.support.chain import ALICE, Chain
from tests.support.projects import PAYOUT, manual, on_order
from tests.support.providers.nodes import FullBlooms
from tests.support.sending import assert_each_paid_once
from tests.support.waiting import until


@pytest.fixture
def chain():
    with running_anvil("--accounts", "3") as url:
        yield Chain(url)


def filtering(where, name):
    trigger = f'{{event: {{contract: Emitter, name: Order, network: main, where: "${{{{ {where} }}}}"}}}}'
    return on_order("{id: note, set: {}}", name, trigger=trigger)


def filters_seen(proxy):
    seen = []
    proxy.rules["eth_getLogs"] = lambda wanted: seen.append(wanted) or proxy.ask("eth_getLogs", wanted)
    return seen


@pytest.mark.parametrize("blocks_later", [0, 70])
async def test_a_filter_on_an_indexed_argument_changes_no_trigger_key(rig, chain, proxy, blocks_later):
    seen = filters_seen(proxy)
    project = (
        filtering("trigger.args.id in vars.ids and trigger.args.amount > 3", "job"),
        {"vars": {"ids": [3, "5"]}},
    )
    await rig.run(*project)
    await rig.stop("indexer")
    tx_hash = chain.orders(1, 9)["transactionHash"].to_0x_hex()
    chain.mine(blocks_later)
    await rig.start("indexer")
    await rig.indexed()
    ((key,),) = await rig.sql("SELECT trigger_key FROM rflow.workflow_runs")
    assert (key.split(":")[1], key.split(":")[-1]) == (tx_hash, "4")
    assert {tuple(wanted["topics"][1]) for wanted in seen if "topics" in wanted} == {
        (f"0x{3:064x}", f"0x{5:064x}")
    }


async def test_waits_ask_only_for_the_values_that_they_match(rig, chain, proxy):
    seen = filters_seen(proxy)
    await rig.run(manual("{id: hear, wait_for: <WAIT>}"))
    runs = [await rig.trigger(id=number) for number in (1, 2)]
    await until(lambda: rig.value("SELECT count(*) = 2 FROM rflow.waits WHERE joined"))
    for number, run_id in enumerate(runs, start=1):
        chain.message(id=9)
        chain.message(id=number)
        await rig.reaches(run_id, "completed")
    assert {value for wanted in seen for value in wanted["topics"][1]} == {f"0x{1:064x}", f"0x{2:064x}"}


async def test_a_full_bloom_costs_no_receipts(rig, chain, proxy):
    proxy.habits = [FullBlooms()]
    await rig.run(PAYOUT)
    chain.mine(10)
    await rig.indexed()
    assert proxy.calls["eth_getBlockReceipts"] == 0


async def test_a_fast_chain_is_read_by_ranges_and_a_reorg_is_still_caught(rig, chain, proxy):
    chain.mine(300)
    await rig.run(
        on_order("[{id: nap, delay: 1h}, {id: pay, send_transaction: <PAY>}]"),
        "networks: {main: {poll_interval: 400ms}}",
    )
    proxy.calls.clear()
    chain.mine(20)
    chain.order(amount=7)
    chain.mine(20)
    (run_id,) = await rig.runs_in("waiting_delay")
    assert proxy.calls["eth_getLogs"] <= 2
    chain.reorg(25)
    await rig.reaches(run_id, "orphaned")
    assert await rig.value("SELECT halted FROM rflow.networks") is None


async def test_paid_sends_await_finality_without_a_call_until_a_reorg(rig, chain, proxy):
    await rig.run(PAYOUT, "networks: {main: {poll_interval: 1s}}")
    chain.order(amount=7)
    await rig.runs_in("completed")
    await rig.turns("indexer", "chain")
    await rig.turns()
    calls = rig.services["executor"].metrics.get_sample_value
    before = calls("rflow_rpc_requests_total", {"network": "main"})
    chain.mine(3)
    await rig.turns(count=10)
    assert calls("rflow_rpc_requests_total", {"network": "main"}) - before <= 1  # a balance
    chain.reorg(4)
    await until(chain.payments)
    assert chain.payments() == [(ALICE, 7)]


async def test_a_crowd_of_payments_shares_its_simulation_and_its_receipts(rig, chain, proxy):
    await rig.run(PAYOUT)
    await rig.change("signers/hot/freeze")
    chain.orders(1, 60)
    await rig.runs_in("waiting_tx", 60)
    chain.mine_on_demand(False)
    await rig.change("signers/hot/unfreeze")
    await until(lambda: len(chain.pool()) == 60)
    proxy.calls["eth_getTransactionReceipt"] = 0
    chain.mine()
    await rig.runs_in("completed", 60)
    assert_each_paid_once(chain, 60)
    assert proxy.calls["eth_call"] <= 2  # the ledger reads the token's decimals and symbol
    assert proxy.calls["eth_getTransactionReceipt"] < 10
