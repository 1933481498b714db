import pytest

from tests.integration.providers.test_main_job import JOB
from tests.support.chain import ALICE
from tests.support.effort import IS_LONG
from tests.support.hardhat import running_hardhat
from tests.support.waiting import until

pytestmark = [pytest.mark.soak, pytest.mark.skipif(not IS_LONG, reason="it installs Hardhat")]


@pytest.fixture
def chain():
    with running_hardhat() as chain:
        yield chain


async def test_an_event_a_wait_a_payment_and_a_reorg_pay_once_on_hardhat(rig, chain):
    await rig.run(JOB)
    chain.order(id=1, amount=7)
    chain.order(id=2, amount=8)
    await rig.runs_in("waiting_event", 2)
    # Hardhat calls its head finalized, so only a block that awaits confirmations may be replaced.
    await rig.apply(JOB, "networks: {main: {confirmations: 1}}")
    chain.message(id=1)
    chain.mine_on_demand(False)
    chain.mine()
    chain.mark()
    await until(lambda: chain.web3.eth.get_block("pending")["transactions"])
    chain.mine()
    assert chain.payments() == [(ALICE, 7)]
    chain.replace_blocks_since_mark()
    chain.message(id=2)
    await until(lambda: chain.mine() or _are_completed(rig))
    assert (chain.payments(), chain.nonce(), await rig.open_incidents()) == ([(ALICE, 7), (ALICE, 8)], 2, [])


async def _are_completed(rig):
    return await rig.statuses() == ["completed"] * 2
