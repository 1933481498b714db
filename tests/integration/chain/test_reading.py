"""Fetching logs from nodes that lag, omit and limit."""

import pytest

from rflow_chain import logs as fetching
from rflow_chain.errors import ChainError, WrongChain
from rflow_chain.log_filters import Wanted
from rflow_chain.logs import LogReader
from rflow_chain.wide_logs import read_wide
from rflow_project.models.project import Project
from rflow_runtime.nodes import Nodes
from rflow_runtime.settings import Settings
from tests.support.node_errors import ERRORS, TOO_MUCH
from tests.support.proxy import Refusal, proxying


class Reading:
    def __init__(self, chain, nodes, proxy, backup):
        self.chain, self.proxy, self.backup, self._nodes = chain, proxy, backup, nodes

    def node(self, *proxies, chain_id=31337):
        network = {
            "chain_id": chain_id,
            "rpc": [each.url for each in proxies or [self.proxy]],
            "confirmations": 0,
        }
        return self._nodes.get(Project.model_validate({"name": "", "networks": {"main": network}}), "main")

    async def all(self, *proxies):
        """The identity of every order, asking again after an error as the indexer does."""
        node, reader, found, block = self.node(*proxies), LogReader(), [], 0
        wanted, head = (
            Wanted({self.chain.emitter.address}, {self.chain.emitter.events.Order.topic}),
            self.chain.head,
        )

        async def headers(numbers):
            return list((await node.headers(numbers)).values())

        for _ in range(300):
            try:
                page = await reader.read(fetching.Reading(node, headers, head), [wanted], block + 1, head)
            except ChainError as error:
                failure = error
                continue
            found, block = found + [identity for identity, _ in page.logs], page.last_block
            if block == head:
                return found
        raise failure


@pytest.fixture
async def reading(chain):
    """Over a chain with 123 orders that are far from its head, and 3 that are near."""
    for count in (120, 1, 2):
        chain.orders(1, count)
    chain.mine(70)
    chain.order()
    chain.orders(1, 2)
    nodes = Nodes(Settings({}))
    async with proxying(chain.url) as proxy, proxying(chain.url) as backup:
        yield Reading(chain, nodes, proxy, backup)
    await nodes.close()


def span(log_filter):
    return int(log_filter.get("toBlock", "0x0"), 16) - int(log_filter.get("fromBlock", "0x0"), 16) + 1


async def test_no_wording_of_a_range_limit_skips_a_block(reading):
    whole = await reading.all()
    assert len(set(whole)) == 126
    made_up = [{"message": "no idea"}, {"message": "this block range should work: [0xff, 0x1]"}]
    for error in [*(error for error in ERRORS if error["meaning"] in TOO_MUCH), *made_up]:

        async def limited(log_filter, error=error):
            if span(log_filter) > 3:
                raise Refusal(error.get("message"), error.get("code"), status=error.get("http_status", 200))
            return [] if "blockHash" in log_filter else await reading.proxy.ask("eth_getLogs", log_filter)

        reading.proxy.rules["eth_getLogs"] = limited
        assert await reading.all() == whole, error


@pytest.mark.parametrize(
    "habit", ["clamps", "cuts at 100", "is switched off", "numbers logs by transaction", "takes no batches"]
)
async def test_a_node_with_a_bad_habit_gives_the_same_logs(reading, chain, habit):
    whole, proxy = await reading.all(), reading.proxy
    if habit == "clamps":
        lagging = chain.head - 20
        proxy.rewrite(
            "eth_getLogs", lambda logs: [log for log in logs if int(log["blockNumber"], 16) <= lagging]
        )
    elif habit == "cuts at 100":
        proxy.rewrite("eth_getLogs", lambda logs: logs[:100])
    elif habit == "is switched off":
        proxy.refuse("eth_getLogs", "limit exceeded", -32005)
    elif habit == "numbers logs by transaction":
        proxy.rewrite(
            "eth_getLogs",
            lambda logs: [
                {
                    **log,
                    "logIndex": hex(
                        sum(other["transactionHash"] == log["transactionHash"] for other in logs[:n])
                    ),
                }
                for n, log in enumerate(logs)
            ],
        )
    else:
        proxy.takes_batches = False
    assert await reading.all() == whole


@pytest.mark.parametrize(
    "reply",
    [
        {"message": "history has been pruned"},
        {"message": "limit exceeded"},
        {"message": "slow down", "status": 429},
        {"message": "down", "status": 503},
    ],
)
async def test_what_one_endpoint_cannot_answer_goes_to_the_next(reading, reply, monkeypatch):
    monkeypatch.setattr("rflow_chain.rpc.client._PATIENCE", 0)
    for method in ("eth_getLogs", "eth_getBlockReceipts"):
        reading.proxy.refuse(method, **reply)
    assert len(await reading.all(reading.proxy, reading.backup)) == 126
    with pytest.raises(ChainError):
        await reading.node().rpc.call("eth_getLogs", {})


async def test_an_endpoint_that_limits_the_rate_is_rested(reading):
    reading.proxy.refuse(
        "eth_blockNumber", "project ID request rate exceeded", -32005, {"backoff_seconds": 0}, status=429
    )
    node = reading.node(reading.proxy, reading.backup)
    for _ in range(20):
        await node.rpc.call("eth_blockNumber")
    assert (reading.proxy.calls["eth_blockNumber"], reading.backup.calls["eth_blockNumber"]) == (1, 20)


async def test_an_endpoint_that_lags_or_serves_another_chain_is_left(reading, chain, monkeypatch):
    monkeypatch.setattr("rflow_chain.rpc.client._COMPARE_EVERY", 0)
    reading.proxy.rules["eth_blockNumber"] = lambda: "0x1"
    reading.proxy.rules["eth_getBlockByNumber"] = lambda *_: reading.proxy.ask(
        "eth_getBlockByNumber", "0x1", False
    )
    node = reading.node(reading.proxy, reading.backup)
    assert [(await node.head()).number for _ in range(2)][-1] == chain.head
    with pytest.raises(WrongChain):
        await reading.node(chain_id=5).head()


async def test_a_crowded_stretch_does_not_make_a_long_range_cost_more_calls(reading, chain):
    first = chain.head + 1
    for _ in range(2):
        chain.orders(1, 50)  # a round count in all, which may be a node's silent limit
    chain.mine(200)
    wanted = Wanted({chain.emitter.address}, {chain.emitter.events.Order.topic})
    assert len(await read_wide(reading.node(), wanted, first, chain.head, chain.head)) == 100
    assert reading.proxy.calls["eth_getLogs"] < 30
