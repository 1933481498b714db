"""A node that serves another chain than the project names."""

from tests.support.projects import PAYOUT
from tests.support.waiting import until


async def test_a_service_never_acts_on_the_wrong_chain(rig, chain):
    chain.order()
    await rig.apply(
        PAYOUT, "networks: {main: {chain_id: 1}}", "workflows: {payout: {trigger: {event: {from_block: 0}}}}"
    )
    await rig.start("indexer", "executor")
    await until(
        lambda: all("serves chain id 31337" in str(service.reasons()) for service in rig.services.values())
    )
    assert await rig.statuses() == []
