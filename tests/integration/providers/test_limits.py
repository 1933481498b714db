"""Learning what an endpoint allows."""

import pytest

from rflow_project.models.project import Project
from rflow_runtime.nodes import Nodes
from rflow_runtime.settings import Settings
from tests.support.projects import PAYOUT
from tests.support.providers.limits import LimitByBatch, LimitByCall, SmallBatches
from tests.support.providers.provider import Provider
from tests.support.proxy import proxying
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
    await rig.run(PAYOUT, "networks: {main: {poll_interval: 1h}}")

    async def is_heard():
        chain.mine()
        return await rig.value("SELECT head >= :head FROM rflow.networks", head=chain.head - 1)

    await until(is_heard)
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
