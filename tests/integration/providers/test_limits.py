"""Learning what an endpoint allows."""

from functools import partial

import pytest
from aiohttp import web

from rflow_chain.errors import ChainError
from rflow_chain.probing import probe
from rflow_project.models.project import Project
from rflow_runtime.nodes import Nodes
from rflow_runtime.settings import Settings
from tests.support.projects import PAYOUT
from tests.support.providers.limits import LimitByBatch, LimitByCall, SmallBatches
from tests.support.providers.provider import Habit, Provider
from tests.support.proxy import Refusal, proxying
from tests.support.sink import serving
from tests.support.waiting import until


@pytest.fixture
async def provider(chain):
    chain.mine(60)
    nodes = Nodes(Settings({"KEY": "a-secret-key"}))
    async with proxying(chain.url, Provider) as provider:

        def node(**entry):
            network = {"chain_id": chain.chain_id, "rpc": {"url": provider.url, **entry}, "confirmations": 0}
            return nodes.get(Project.model_validate({"name": "", "networks": {"main": network}}), "main")

        provider.node = node
        yield provider
        await nodes.close()


@pytest.mark.parametrize("habit", [LimitByCall(40), LimitByBatch(40), SmallBatches(), SmallBatches(5, "no")])
async def test_each_call_is_answered_once_whatever_the_limit(provider, habit):
    provider.habits = [habit]
    assert list(await provider.node().headers(range(60))) == list(range(60))
    assert provider.served <= 60 + 1 + 5  # the chain's id, and a single call for each size that was in doubt


async def test_an_entry_can_give_its_batch_size_and_headers(provider):
    provider.habits = [SmallBatches(4)]
    await provider.node(max_batch=4, headers={"X-Key": "${KEY}"}).headers(range(20))
    assert (provider.calls["eth_getBlockByNumber"], provider.headers["X-Key"]) == (20, "a-secret-key")


async def test_throttling_is_named_and_nothing_else_is_blamed(rig, chain, proxy):
    await rig.run(PAYOUT)
    await rig.start("monitor")
    proxy.habits = [LimitByCall(1)]

    async def throttled_by():
        return (await rig.get("status"))["networks"][0]["throttled_by"]

    assert await until(throttled_by) == ["${MAIN_RPC}"]
    assert [found["kind"] for found in (await rig.get("doctor"))["findings"]] == ["throttled"]
    assert rig.services["indexer"].metrics.get_sample_value("rflow_rpc_throttled_total", {"network": "main"})


async def test_the_services_divide_a_declared_limit(rig):
    await rig.run(PAYOUT, {"networks": {"main": {"rpc": {"url": "${MAIN_RPC}", "rate_limit": 400}}}})
    project = rig.services["indexer"].revision.project
    (endpoint,) = rig.services["indexer"].nodes.get(project, "main").rpc.endpoints
    await until(lambda: 350 < endpoint.pacer.share <= 400)


async def test_heads_come_by_the_socket_and_by_polling_when_that_goes_quiet(rig, chain, proxy):
    rig.variables["MAIN_RPC"] = proxy.socket_url
    chain.mine(100)  # from which the indexer learns that blocks come far more often than its polls
    await rig.run(PAYOUT, "networks: {main: {poll_interval: 1h}}")

    async def is_past(number):
        chain.mine()  # again and again, since a block may come before the subscription does
        return await rig.value("SELECT head > :number FROM rflow.networks", number=number)

    for _ in range(3):  # only the first could be seen by the poll at the start
        await until(partial(is_past, chain.head), "a head to be heard")
    proxy.announces = False
    await rig.apply(PAYOUT)
    chain.order()
    await rig.runs_in("completed")


async def test_safe_is_refused_by_name_on_a_node_without_it(rig, proxy):
    proxy.rules["eth_getBlockByNumber"] = lambda block, full: (
        None if block == "safe" else proxy.ask("eth_getBlockByNumber", block, full)
    )
    await rig.run(PAYOUT, "networks: {main: {confirmations: safe}}")
    assert "which `confirmations: safe` needs" in await until(
        lambda: rig.value("SELECT error FROM rflow.networks")
    )


class Expired(Habit):
    """As geth and reth under EIP-4444, which refuse old blocks as well as their logs."""

    async def on_call(self, method, params, go_on):
        block = params[0].get("fromBlock") if method == "eth_getLogs" else None
        block = params[0] if method == "eth_getBlockByNumber" else block
        if block and block.startswith("0x") and int(block, 16) < 180:
            raise Refusal("pruned history unavailable", 4444)
        return await go_on(method, params)


async def test_the_check_finds_the_line_of_a_node_with_history_expiry(provider, chain):
    chain.mine(115)
    chain.order()
    chain.mine(120)
    provider.habits = [Expired()]
    assert (await probe(provider.node())).logs_from == 180


class NoBatches(Habit):
    async def on_request(self, payload, go_on):
        if isinstance(payload, list):
            return Refusal("Batch request limit exceeded", -32600).reply(None)
        return await go_on(payload)


async def test_any_refusal_of_a_batch_shrinks_it(provider):
    provider.habits = [NoBatches()]
    assert list(await provider.node().headers(range(4))) == [0, 1, 2, 3]


async def test_the_key_in_a_url_is_not_stored_when_the_node_quotes_it(rig, proxy):
    key = "k3y0123456789abcdef0123456789abc"
    rig.variables["MAIN_RPC"] = f"{proxy.url}/v2/{key}"
    proxy.refuse("*", f"API key {key} is not allowed to access this network", -32052, status=403)
    await rig.apply(PAYOUT)
    await rig.start("indexer", wait=False)
    assert key not in await until(lambda: rig.value("SELECT error FROM rflow.networks"))


async def test_a_socket_does_not_take_its_headers_to_where_it_is_redirected(provider):
    async def redirect(_):
        raise web.HTTPTemporaryRedirect(provider.url)

    async with serving(redirect) as url:
        with pytest.raises(ChainError):
            await provider.node(url=url.replace("http", "ws"), headers={"X-Api-Key": "${KEY}"}).head()
    assert "X-Api-Key" not in provider.headers


async def test_a_limit_in_unknown_words_is_learned_from_a_batch_of_headers(provider):
    provider.habits = [LimitByCall(40, "limit exceeded", -32005)]
    assert list(await provider.node().headers(range(50))) == list(range(50))
