"""Ways in which a provider could make rflow lose a log, or hear one twice."""

import pytest

from rflow.local.anvil import running_anvil
from tests.support.chain import ALICE, Chain
from tests.support.projects import PAYOUT, on_order
from tests.support.providers.nodes import Balancer, Pruned
from tests.support.providers.provider import Habit
from tests.support.proxy import Refusal

NOTE = "{id: note, set: {}}"
FROM_1 = "{event: {contract: Emitter, name: Order, network: main, from_block: 1}}"
BOTH = {"networks": {"main": {"rpc": ["${MAIN_RPC}", "${ARCHIVE}"]}}}
RUNS = "SELECT count(*) FROM rflow.workflow_runs"


@pytest.fixture
def chain():
    with running_anvil("--accounts", "3") as url:
        yield Chain(url)


async def test_a_narrowed_neighbour_does_not_double_a_payment_when_receipts_number_logs_otherwise(
    rig, chain, proxy
):
    def numbered_by_transaction(receipt):
        return {**receipt, "logs": [{**log, "logIndex": hex(n)} for n, log in enumerate(receipt["logs"])]}

    proxy.rewrite("eth_getTransactionReceipt", numbered_by_transaction)
    vip = '{event: {contract: Emitter, name: Order, network: main, where: "${{ trigger.args.id == 2 }}"}}'
    await rig.run(PAYOUT, on_order(NOTE, "vip", trigger=vip))
    chain.mine_on_demand(False)
    chain.order(id=1, amount=1)
    chain.order(id=2, amount=2)
    chain.mine()
    chain.mine_on_demand(True)
    await rig.indexed()
    await rig.runs_in("completed", len(await rig.statuses()))
    assert sorted(chain.payments()) == [(ALICE, 1), (ALICE, 2)]


class WantsAnAddress(Habit):
    async def on_call(self, method, params, go_on):
        if method == "eth_getLogs" and "address" not in params[0]:
            raise Refusal("Please specify an address in your request", -32701)
        return await go_on(method, params)


@pytest.mark.parametrize("habits", [[], [WantsAnAddress()]])
async def test_a_block_of_100_logs_below_the_line_is_read_from_the_archive(rig, chain, proxy, habits):
    chain.orders(1, 100)
    chain.mine(5)
    proxy.habits = [Pruned(chain.head), *habits]
    chain.mine(70)
    rig.variables["ARCHIVE"] = chain.url
    await rig.apply(on_order(NOTE, trigger=FROM_1), BOTH)
    await rig.start("indexer")
    await rig.indexed()
    assert (await rig.value(RUNS), await rig.open_incidents()) == (100, [])


async def test_a_node_that_is_pruned_after_it_has_shown_old_logs_is_not_believed(
    rig, chain, proxy, monkeypatch
):
    chain.mine(100)
    await rig.run(on_order(NOTE, trigger=FROM_1))
    await rig.indexed()
    await rig.change("workflows/payout/pause")
    chain.order()
    chain.mine(2)
    proxy.habits = [Pruned(chain.head)]
    chain.mine(70)
    monkeypatch.setattr("rflow_chain.history._PROOF_HOLDS_FOR", 0)
    await rig.change("workflows/payout/resume")
    assert "Add an archive node" in await rig.incident("__history:main")


async def test_an_empty_reply_that_the_bloom_contradicts_is_asked_of_the_next_endpoint(rig, chain, proxy):
    rig.variables["ARCHIVE"] = chain.url
    await rig.run(on_order(NOTE), BOTH)
    proxy.habits = [Pruned(chain.head + 2)]
    chain.order()
    await rig.indexed()
    assert await rig.value(RUNS) == 1


class LoneRangesLag(Habit):
    """A balancer that routes each request by itself. A lone eth_getLogs meets a backend that is 5 blocks behind."""

    def __init__(self):
        self._lagging = Balancer(5)

    async def on_request(self, payload, go_on):
        if (
            isinstance(payload, dict)
            and payload["method"] == "eth_getLogs"
            and "fromBlock" in payload["params"][0]
        ):
            return await self._lagging.on_request(payload, go_on)
        self._lagging._lag.set(0)
        return await go_on(payload)

    async def on_call(self, method, params, go_on):
        return await self._lagging.on_call(method, params, go_on)


async def test_a_fast_chain_behind_a_balancer_without_batches_loses_nothing(rig, chain, proxy):
    proxy.takes_batches = False
    proxy.habits = [LoneRangesLag()]
    chain.mine(300)
    await rig.run(on_order(NOTE), "networks: {main: {poll_interval: 500ms}}")
    await rig.indexed()
    indexer = rig.services["indexer"]
    (endpoint,) = indexer.nodes.get(indexer.revision.project, "main").rpc.endpoints
    chain.mine(5)
    chain.order()
    endpoint._set_batch_size(2)  # as it creeps back up
    await rig.indexed()
    assert await rig.value(RUNS) == 1


async def test_a_stale_receipt_does_not_hide_a_reorg_between_checkpoints(rig, chain, proxy):
    await rig.run(on_order("[{id: nap, delay: 1h}, {id: pay, send_transaction: <PAY>}]"))
    await rig.stop("indexer")
    chain.mine(3)
    tx_hash = chain.order()["transactionHash"].to_0x_hex()
    chain.mine(2)
    await rig.start("indexer")
    (run_id,) = await rig.runs_in("waiting_delay")
    stale = await proxy.ask("eth_getTransactionReceipt", tx_hash)
    proxy.rules["eth_getTransactionReceipt"] = lambda _: stale
    await rig.stop("indexer")
    chain.reorg(4)
    chain.mine(80)
    await rig.start("indexer")
    await rig.reaches(run_id, "orphaned")
