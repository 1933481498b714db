import pytest

from rflow.local.anvil import running_anvil
from tests.support.chain import ALICE, Chain
from tests.support.effort import IS_LONG
from tests.support.projects import on_order
from tests.support.providers.profiles import PROFILES
from tests.support.waiting import until

JOB = on_order("""
    - id: hear
      wait_for: {event: {contract: Emitter, name: Message, network: main}, match: {id: "${{ trigger.args.id }}"}}
    - {id: pay, send_transaction: <PAY>}
""")


@pytest.fixture
def chain():
    with running_anvil("--accounts", "3") as url:
        yield Chain(url)


@pytest.mark.soak
@pytest.mark.parametrize("profile", [*list(PROFILES)[:: 1 if IS_LONG else 3], "a WebSocket"])
async def test_an_event_a_wait_a_payment_and_a_reorg_pay_once(rig, chain, proxy, profile):
    if profile in PROFILES:
        proxy.habits = PROFILES[profile]()
    else:
        rig.variables["MAIN_RPC"] = proxy.socket_url
    chain.mine(80)
    await rig.run(JOB, "networks: {main: {poll_interval: 300ms}}")
    chain.order(id=1, amount=7)
    chain.order(id=2, amount=8)
    await rig.runs_in("waiting_event", 2)
    chain.message(id=1)
    await rig.runs_in("completed")
    chain.reorg(1)
    await until(chain.payments)
    chain.message(id=2)
    await rig.runs_in("completed", 2)
    assert (chain.payments(), chain.nonce(), await rig.open_incidents()) == ([(ALICE, 7), (ALICE, 8)], 2, [])
